"""Reads the change under test from a git checkout, which is never written to."""

import os
import shutil
import stat
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

from ragwhy.change.diffs import CHANGED_FILES, SMALLEST_HUNKS, FileDiff, file_diffs
from ragwhy.change.hunks import GitChange
from ragwhy.change.repository import commit_named, fields, git, git_lines, git_word, merge_base, root_of


def read_change(
    revision: str, folder: Path = Path(), head: str | None = None, leave_out: Iterable[str | Path] = ()
) -> GitChange:
    """The change from the merge base with `revision` to the commit `head`, or else to the working tree.

    `leave_out` names files and folders that are no part of it, such as runs and reports, from `folder`.
    """
    root = root_of(folder)
    base = merge_base(root, revision, head or "HEAD")
    is_output = _outputs(root, [(folder / path).resolve() for path in (*leave_out, tempfile.gettempdir())])
    if head:
        head = commit_named(root, head)
        entries = (entry.split("\t", 1) for entry in fields(git(root, "ls-tree", "-r", "-z", head)))
        files = [path for about, path in entries if " blob " in about]
        diffs = _diffs(root, "diff-tree", [base, head], {})
    else:
        new = [path for path in _listed(root, "--others", "--exclude-standard") if not is_output(path)]
        files = [*_listed(root, "--cached"), *new]
        diffs = _working_diffs(root, base, new)
    return GitChange(root, base, head, [diff for diff in diffs if not is_output(diff.path)], files)


def _outputs(root: Path, paths: list[Path]) -> Callable[[str], bool]:
    inside = tuple(f"{path.relative_to(root).as_posix()}/" for path in paths if path.is_relative_to(root))
    return lambda path: f"{path}/".startswith(inside) or "/.ragwhy/" in f"/{path}"


def _listed(root: Path, *which: str) -> list[str]:
    """The files and links that exist: no submodule, nested repository, deleted file or file behind a link."""
    places = {path: root / path for path in fields(git(root, "ls-files", "-z", *which))}
    real = {
        folder for folder in {place.parent for place in places.values()} if Path(os.path.realpath(folder)) == folder
    }
    return [path for path, place in places.items() if place.parent in real and (place.is_symlink() or place.is_file())]


def _working_diffs(root: Path, base: str, new: list[str]) -> list[FileDiff]:
    """Diff through a copy of the index that also lists the new files, so that git sees moves that are not staged."""
    with tempfile.TemporaryDirectory(prefix="ragwhy-") as scratch:
        env = {"GIT_INDEX_FILE": str(Path(scratch, "index"))}
        index = root / git_word(root, "rev-parse", "--git-path", "index")
        if index.exists():
            shutil.copy2(index, env["GIT_INDEX_FILE"])  # Git needs the index's time to notice recent edits.
        # Git reads the file itself if an index entry has no timestamps, so a fake hash works and no object is written.
        entries = "".join(f"100644 {'1' * len(base)}\t{path}\0" for path in new)
        git(root, "update-index", "--add", "--replace", "-z", "--index-info", feed=os.fsencode(entries), env=env)
        diffs = _diffs(root, "diff-index", [base], env)
    edited = {diff.path: diff for diff in diffs if diff.blocks and stat.S_ISREG(diff.old_mode)}
    paths = os.fsencode("".join(f"{path}\0" for path in edited))
    attributes = fields(git(root, "check-attr", "-z", "--stdin", "filter", "working-tree-encoding", feed=paths))
    for path, value in zip(attributes[::3], attributes[2::3], strict=True):
        # Git's lines of a filtered file, such as an LFS pointer, are not the lines on disk.
        edited[path].opaque |= value not in ("unspecified", "unset")
    return diffs


def _diffs(root: Path, command: str, commits: list[str], env: dict[str, str]) -> list[FileDiff]:
    raw = git(root, command, *CHANGED_FILES, "--raw", "-z", *commits, "--", env=env)
    return file_diffs(raw, git_lines(root, command, *SMALLEST_HUNKS, *commits, "--", env=env))
