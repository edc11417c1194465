import os

import pytest

from ragwhy.change.git import read_change
from ragwhy.core.errors import RagwhyError
from tests.change.repos import Repo
from tests.support import undoing

BODY = "".join(f"line {n}\n" for n in range(20))


def summary(change):
    return [(hunk.file, hunk.action, hunk.start, hunk.removed, hunk.added) for hunk in change.hunks]


def test_every_kind_of_edit_is_read_whatever_the_config_and_nothing_is_written(tmp_path):
    repo = Repo(
        tmp_path, {"a": "1\n2\n3\n", "old": BODY, "sub/gone": "x\n", "same": "s\n", ".gitattributes": "* diff=up"}
    )
    repo.commit({"a": "one\n2\n3\n"})
    repo.write({"a": "one\n2\nthree\n"})
    repo.git("add", "a")
    repo.write({"old": None, "né w": BODY.replace("line 3", "3"), "sub/gone": None, "z": "new"})
    os.utime(tmp_path / "same", (1, 1))
    config = "diff.external=false diff.up.textconv=rev diff.noprefix=1 color.ui=always diff.renames=0 diff.relative=1"
    for pair in [*config.split(), "diff.interHunkContext=9", "core.quotePath=0"]:
        repo.git("config", *pair.split("="))
    before = repo.snapshot()
    change = read_change("main", tmp_path / "sub")
    assert summary(change) == [
        ("a", "edited", 1, ("1",), ("one",)),
        ("a", "edited", 3, ("3",), ("three",)),
        ("né w", "moved", 1, (), ()),
        ("né w", "edited", 4, ("line 3",), ("3",)),
        ("sub/gone", "deleted", 1, ("x",), ()),
        ("z", "added", 1, (), ("new",)),
    ]
    undoing(change, change.hunks)
    assert repo.snapshot() == before


def test_hunks_know_their_commits_and_a_commit_can_be_the_head(tmp_path):
    repo = Repo(tmp_path, {"a": "1\n2\n3\n4\n5\n"})
    first, second = repo.commit({"a": "one\n2\n3\n4\n5\n"}), repo.commit({"a": "one\n2\n4\n5\n"})
    repo.write({"a": "one\n2\n4\nfive\n"})
    assert [hunk.commit for hunk in read_change("main", tmp_path).hunks] == [first, second, None]
    change = read_change("main", tmp_path, head=first)
    assert change.text("a") == "one\n2\n3\n4\n5\n"
    assert change.undone(change.hunks)["a"].content == b"1\n2\n3\n4\n5\n"


def test_outputs_submodules_and_later_work_on_the_target_are_no_hunks(tmp_path):
    repo = Repo(tmp_path, {"a": "1\n"})
    repo.git("checkout", "-q", "main")
    repo.commit({"later": "x"})
    repo.git("checkout", "-q", "work")
    Repo(tmp_path / "module", {"m": "1"})
    repo.commit({"sub/base.jsonl": "{}"})
    Repo(tmp_path / "nested", {"n": "1"})
    repo.write({"sub/.ragwhy/db": "x", "sub/out/run": "x", "sub/outer": "x", "module/m": "2"})
    change = read_change("main", tmp_path / "sub", leave_out=["out", "base.jsonl", tmp_path.parent])
    assert [hunk.file for hunk in change.hunks] == ["sub/outer"]


def test_a_filtered_file_is_undone_whole(tmp_path):
    repo = Repo(tmp_path, {".gitattributes": "a filter=flip"})
    for way in "clean", "smudge":
        repo.git("config", f"filter.flip.{way}", "tr a-zA-Z A-Za-z")
    repo.git("branch", "-f", "main", repo.commit({"a": "a\nb\nc\n"}))
    repo.write({"a": "x\nb\ny\n"})
    change = read_change("main", tmp_path)
    assert change.undone(change.hunks[:1])["a"].content == b"a\nb\nc\n"


def test_only_the_start_of_a_long_hunk_is_kept_but_all_of_it_is_undone(tmp_path):
    Repo(tmp_path, {"data": BODY * 5000}).write({"data": None})
    change = read_change("main", tmp_path)
    assert len(change.hunks[0].removed) < 100_000
    assert change.undone(change.hunks)["data"].content.decode() == BODY * 5000


def test_what_cannot_be_read_gets_one_clear_line(tmp_path, monkeypatch):
    repo = Repo(tmp_path / "repo", {"a": "1"})
    repo.commit({"a": "2"})
    repo.git("clone", "-q", "--depth=1", "--no-single-branch", repo.root.as_uri(), "../shallow")

    def refused(revision, folder, words):
        with pytest.raises(RagwhyError, match=words) as caught:
            read_change(revision, tmp_path / folder)
        assert "\n" not in str(caught.value)

    refused("origin/main", "shallow", "fetch --unshallow")
    refused("mian", "repo", "no revision 'mian'")
    refused("--all", "repo", "not a revision")
    refused("main", ".", "not in a git repository")
    monkeypatch.setenv("PATH", "")
    refused("main", "repo", "needs git")


def test_a_folder_that_became_a_link_is_not_followed(tmp_path):
    repo = Repo(tmp_path / "repo", {"docs/a": "old"})
    (repo.root / "docs").rename(tmp_path / "outside")
    repo.write({"docs": tmp_path / "outside"})
    change = read_change("main", repo.root)
    assert change.files() == ["docs"]
    repo.git("apply", feed=undoing(change, change.hunks))
    assert not (repo.root / "docs").is_symlink()


def test_a_file_in_conflict_is_read_as_it_stands(tmp_path):
    repo = Repo(tmp_path, {"a": "1\n2\n"})
    blob = repo.git("rev-parse", "HEAD:a")
    stages = f"0 {blob}\ta\n100644 {blob} 2\ta\n100644 {blob} 3\ta\n"
    repo.git("update-index", "--index-info", feed=stages.encode())
    repo.write({"a": "1\n5\n"})
    assert summary(read_change("main", tmp_path)) == [("a", "edited", 2, ("2",), ("5",))]
