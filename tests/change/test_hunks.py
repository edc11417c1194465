import random
import shutil
from pathlib import Path

import pytest

from ragwhy.change.git import read_change
from ragwhy.change.patch import File
from tests.change.repos import Repo
from tests.support import undoing

LINES = ["", "x = 1", "-- a/b", "++ b/a", "@@ -1 +1 @@", "\\ back", "diff --git a b", "naïve\x0c", "a\rb", "tail  "]


def on_disk(root):
    found = {}
    for path in root.rglob("*"):
        name = path.relative_to(root).as_posix()
        if path.is_symlink():
            found[name] = File(bytes(path.readlink()), 0o120000)
        elif path.is_file() and not name.startswith(".git/"):
            found[name] = File(path.read_bytes(), 0o100755 if path.stat().st_mode & 0o100 else 0o100644)
    return found


def random_change(rng, root, autocrlf):
    pool = [line for line in LINES if not (autocrlf and "\r" in line)]

    def text(lines, end):
        return end.join(lines) + rng.choice([end, ""])

    before, after = {}, {}
    for name in ["a.py", "sub/with space.txt", "sub/知识.md", 'q"uote\t.txt', "moved b/x.py"]:
        lines = [rng.choice([f"{name} line {n}"] * 3 + [rng.choice(pool)]) for n in range(25)]
        end = "\r\n" if autocrlf else rng.choice(["\n", "\r\n"])
        before[name] = text(lines, end)
        for _ in range(rng.randrange(5)):
            at = rng.randrange(len(lines) + 1)
            lines[at : at + rng.randrange(3)] = rng.choices(pool, k=rng.randrange(3))
        after[name] = None
        after[rng.choice([name, name, f"new/{name}"])] = text(lines, end)
    before |= {"gone": "bye", "blob": b"\0old", "link": Path("a.py"), "kind": "file", "run.sh": "go", "dir/f": "f"}
    after |= {"gone": None, "blob": b"\0new", "link": Path("blob"), "kind": Path("blob"), "empty": "", "dir/f": None}
    repo = Repo(root, {})
    repo.git("config", "core.autocrlf", str(autocrlf))
    repo.git("branch", "-f", "main", repo.commit(before))
    base = on_disk(root)
    (root / "run.sh").chmod(0o755)
    rng.choice([repo.write, repo.commit])(after)
    return repo, base


@pytest.mark.parametrize("seed", range(8))
def test_the_patch_gives_what_undone_gives_and_undoing_all_gives_the_base(tmp_path, seed):
    rng = random.Random(seed)
    repo, base = random_change(rng, tmp_path / "repo", autocrlf=seed % 4 == 3)
    change, head, root = read_change("main", repo.root), on_disk(repo.root), repo.root
    for trial, size in enumerate([1, 4, len(change.hunks) // 2, len(change.hunks)]):
        hunks = rng.sample(change.hunks, size)
        expected = {path: file for path, file in (head | change.undone(hunks)).items() if file}
        repo.root = shutil.copytree(root, tmp_path / str(trial), symlinks=True)
        repo.git("apply", feed=undoing(change, hunks))
        assert on_disk(repo.root) == expected
    assert expected == base


def test_a_patch_applies_from_the_folder_of_its_files(tmp_path):
    repo = Repo(tmp_path, {"app/a.py": "1\n2\n3\n"})
    repo.write({"app/a.py": "1\n5\n3\n"})
    change = read_change("main", tmp_path / "app")
    repo.git("-C", "app", "apply", feed=undoing(change, change.hunks))
    assert (tmp_path / "app/a.py").read_text() == "1\n2\n3\n"


def test_surroundings_of_an_edit_and_of_a_deletion(tmp_path):
    Repo(tmp_path, {"a": "1\n2\n3\n4\n5\n6\n"}).write({"a": "one\n2\n3\n5\n6\n"})
    change = read_change("main", tmp_path)
    assert [change.surroundings(hunk, 1) for hunk in change.hunks] == ["-1\n+one\n 2", " 3\n-4\n 5"]


def test_text_is_only_that_of_the_heads_own_text_files(tmp_path):
    (tmp_path / "outside").write_text("private")
    repo = Repo(tmp_path / "repo", {".gitignore": ".env", "link": Path("../outside"), "blob": b"\0"})
    repo.write({".env": "KEY=1", "new": "hello"})
    change = read_change("main", repo.root)
    assert change.files() == [".gitignore", "blob", "link", "new"]
    assert [change.text(name) for name in ("new", ".env", "link", "../outside", "blob")] == ["hello", *[None] * 4]


def test_neighbouring_lines_of_separate_commits_are_undone_separately(tmp_path):
    repo = Repo(tmp_path, {"a.py": "a = 1\nb = 1\nc = 1\nd = 1"})
    first = repo.commit({"a.py": "a = 2\nb = 2\nc = 1\nd = 1"})
    second = repo.commit({"a.py": "a = 2\nb = 2\nc = 2\nd = 1"})
    repo.write({"a.py": "a = 2\nb = 2\nc = 2\nd = 2"})
    change = read_change("main", tmp_path)
    assert [(h.start, h.end, h.commit) for h in change.hunks] == [(1, 2, first), (3, 3, second), (4, 4, None)]
    assert change.undone(change.hunks)["a.py"].content == b"a = 1\nb = 1\nc = 1\nd = 1"
    repo.git("apply", feed=undoing(change, change.hunks[1:2]))
    assert (tmp_path / "a.py").read_text() == "a = 2\nb = 2\nc = 1\nd = 2"


def test_lines_that_commits_did_not_rewrite_in_place_stay_together(tmp_path):
    repo = Repo(tmp_path, {"a.py": "a = 1\nb = 1\n"})
    repo.commit({"a.py": "b = 1\n"})
    repo.commit({"a.py": "b = 2\nc = 2\n"})
    assert [(hunk.start, hunk.end) for hunk in read_change("main", tmp_path).hunks] == [(1, 2)]
