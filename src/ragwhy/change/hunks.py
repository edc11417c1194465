"""Hunks, and the files that result when some of them are undone."""

import io
import os
import stat
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, cached_property
from itertools import groupby
from pathlib import Path
from typing import Literal

from msgspec import Struct

from ragwhy.change import pins
from ragwhy.change.diffs import LARGEST_TEXT, SMALLEST_HUNKS, Authors, Block, FileDiff, authors_of_lines, readable
from ragwhy.change.patch import File
from ragwhy.change.repository import fields, git, git_lines

Action = Literal["edited", "added", "deleted", "moved"]


class Hunk(Struct, frozen=True):
    """The smallest part of a change that can be undone. A move, a new mode and a binary edit have no lines."""

    number: int
    file: str  # From the repository's root: the head's path, or the old path of a deleted file.
    start: int
    end: int
    removed: tuple[str, ...]
    added: tuple[str, ...]
    action: Action
    old_file: str
    commit: str | None = None  # The commit that wrote most of it; None if it is uncommitted or unknown.
    above: tuple[str, ...] = ()  # The head's lines just above it, which may name a secret that it holds.

    def __hash__(self) -> int:
        return self.number  # Hashing the lines would make sets of large hunks slow.


_Part = Block | Literal["path", "mode", "content"]  # What a hunk changes in its file.


class GitChange:
    """Everything between a base commit and a head: another commit, or the working tree if `head` is None."""

    def __init__(self, root: Path, base: str, head: str | None, diffs: Iterable[FileDiff], files: Iterable[str]):
        self.root, self.base, self.head = root, base, head
        self.hunks: list[Hunk] = []
        self._files = dict.fromkeys(sorted(files))
        self._parts: dict[Hunk, tuple[FileDiff, _Part]] = {}
        self._texts: dict[str, str | None] = {}
        self._lines: dict[str, list[str]] = {}
        self._blob = cache(lambda name: git(root, "cat-file", "blob", name))
        commits = git(root, "rev-list", "--no-merges", f"{base}..{head or 'HEAD'}")
        authors = authors_of_lines(git_lines(root, "diff-tree", "--stdin", *SMALLEST_HUNKS, feed=commits))
        self._diffs = {diff.path: diff for diff in diffs}
        # The changed files are read now, so that a later edit of the checkout changes no run and no patch.
        self.changed = {path: self._read(path) for diff in self._diffs.values() for path in (diff.old_path, diff.path)}
        for diff in self._diffs.values():
            diff.opaque |= self._is_lock(diff)  # A lock file is undone whole, since versions need their hashes.
            for action, part in _parts_of(diff, authors):
                block = part if isinstance(part, Block) else Block(0, 0, 0, 0, [], [])
                start = max(block.new_at + bool(block.new_count), 1)
                end = max(block.new_at + block.new_count, start)
                lines = readable(block.removed), readable(block.added)
                commit = _main_author(authors, diff, *lines)
                if action == "edited" and part == "content" and self._is_lock(diff):
                    start = end = diff.blocks[0].new_at + 1
                    lines = pins.changed(self.old_text(diff.path), self.text(diff.path) or "")
                above = tuple(self.lines(diff.path)[max(block.new_at - 10, 0) : block.new_at]) if block.new_at else ()
                hunk = Hunk(len(self.hunks) + 1, diff.path, start, end, *lines, action, diff.old_path, commit, above)
                self.hunks.append(hunk)
                self._parts[hunk] = diff, part if action == "edited" or part == "path" else "content"

    def files(self) -> list[str]:
        """The head's tracked and new files."""
        return list(self._files)

    def file(self, path: str) -> File | None:
        """One of the head's files. A link's content is where it points."""
        return self.changed[path] if path in self.changed else self._read(path)

    def old_text(self, path: str) -> str:
        """A changed file's text at the base."""
        diff = self._diffs[path]
        return self._blob(diff.old_blob).decode(errors="replace") if diff.old_mode else ""

    def _is_lock(self, diff: FileDiff) -> bool:
        return bool(diff.blocks and diff.old_mode) and pins.is_lock(diff.path, self.text(diff.path) or "")

    def _read(self, path: str) -> File | None:
        if path not in self._files:
            return None
        if self.head:
            mode, _, blob = self._tree[path][:3]
            return File(git(self.root, "cat-file", "blob", blob), int(mode, 8))
        place = self.root / path
        if place.is_symlink():
            return File(os.readlink(bytes(place)), stat.S_IFLNK)  # noqa: PTH115 - a Path drops a final slash
        return File(place.read_bytes(), stat.S_IFREG | (0o755 if place.stat().st_mode & stat.S_IXUSR else 0o644))

    def text(self, file: str) -> str | None:
        """The head's text of a tracked or new file; None for a link and for a binary or huge file."""
        if file in self._files and file not in self._texts:
            head_file = None
            with suppress(OSError):  # The file may have been deleted since.
                head_file = self.file(file) if self._size(file) <= LARGEST_TEXT else None
            is_text = head_file and stat.S_ISREG(head_file.mode) and b"\0" not in head_file.content
            self._texts[file] = head_file.content.decode(errors="replace") if head_file and is_text else None
        return self._texts.get(file)

    def lines(self, file: str) -> list[str]:
        """The same text as lines, counted as git counts them."""
        if file not in self._lines:
            text = self.text(file)
            self._lines[file] = text.removesuffix("\n").split("\n") if text else []
        return self._lines[file]

    def surroundings(self, hunk: Hunk, lines: int) -> str:
        """The hunk as a diff with that many of the head's lines on each side."""
        head = self.lines(hunk.file) if lines and hunk.action == "edited" else []
        _, part = self._parts[hunk]
        first, last = (part.new_at, part.new_at + part.new_count) if isinstance(part, Block) else (0, -lines)
        diff_lines = [f"moved from {hunk.old_file}"] if hunk.action == "moved" else []
        diff_lines += [f" {line}" for line in head[max(first - lines, 0) : first]]
        diff_lines += [f"-{line}" for line in hunk.removed] + [f"+{line}" for line in hunk.added]
        diff_lines += [f" {line}" for line in head[last : last + lines]]
        return "\n".join(line.removesuffix("\r") for line in diff_lines)

    def undone(self, hunks: Iterable[Hunk]) -> dict[str, File | None]:
        """The files that differ from the head's once these hunks are undone; None deletes one."""
        chosen: defaultdict[FileDiff, list[_Part]] = defaultdict(list)
        for hunk in sorted(set(hunks), key=lambda hunk: hunk.number):
            diff, part = self._parts[hunk]
            chosen[diff].append(part)
        result: dict[str, File | None] = {diff.path: None for diff in chosen if diff.new_mode}
        for diff, parts in chosen.items():
            if diff.old_mode:
                result[diff.old_path if "path" in parts else diff.path] = self._without(diff, parts)
        return result

    def is_unsaved(self, hunk: Hunk) -> bool:
        """Whether undoing it deletes a file of which no commit has a copy."""
        return hunk.action == "added" and hunk.file not in self._tree

    @cached_property
    def _tree(self) -> dict[str, list[str]]:
        """The mode, type, object and size of each file in the head commit."""
        listing = fields(git(self.root, "ls-tree", "-r", "-l", "-z", self.head or "HEAD"))
        return {path: about.split() for about, path in (entry.split("\t", 1) for entry in listing)}

    def _size(self, path: str) -> int:
        return int(self._tree[path][3]) if self.head else (self.root / path).lstat().st_size

    def _without(self, diff: FileDiff, parts: list[_Part]) -> File:
        """The head's file with these parts of its change undone."""
        head = self.file(diff.path)
        retyped = "content" in parts and stat.S_IFMT(diff.old_mode ^ diff.new_mode)
        mode = diff.old_mode if head is None or retyped or "mode" in parts else head.mode
        if head is None or "content" in parts:
            checked_out = not self.head and stat.S_ISREG(mode)
            form = ("--filters", f"--path={diff.old_path}") if checked_out else ("blob",)
            return File(git(self.root, "cat-file", *form, diff.old_blob), mode)
        blocks = [part for part in parts if isinstance(part, Block)]
        if not blocks:
            return File(head.content, mode)
        old = self._blob(diff.old_blob)
        # CRLF that neither the base nor the diff shows was put there by the checkout.
        if b"\r\n" in head.content and b"\r\n" not in old and not any(block.adds_crlf for block in diff.blocks):
            old = old.replace(b"\n", b"\r\n")
        old_lines, lines = io.BytesIO(old).readlines(), io.BytesIO(head.content).readlines()
        for block in reversed(blocks):
            restored = old_lines[block.old_at : block.old_at + block.old_count]
            lines[block.new_at : block.new_at + block.new_count] = restored
        return File(b"".join(lines), mode)


def _parts_of(diff: FileDiff, authors: Authors) -> list[tuple[Action, _Part]]:
    if not (diff.old_mode and diff.new_mode):
        return [("added" if diff.new_mode else "deleted", diff.blocks[0] if diff.blocks else "content")]
    parts: list[tuple[Action, _Part]] = [("moved", "path")] if diff.path != diff.old_path else []
    if stat.S_IFMT(diff.old_mode ^ diff.new_mode):
        return [*parts, ("edited", "content")]
    if diff.old_mode != diff.new_mode:
        parts.append(("edited", "mode"))
    if diff.opaque:
        return [*parts, ("edited", "content")]
    return parts + [("edited", piece) for block in diff.blocks for piece in _by_commit(block, diff.path, authors)]


def _by_commit(block: Block, path: str, authors: Authors) -> list[Block]:
    """Split a block that git merged from neighbouring lines, if different commits rewrote them line for line."""
    if not 1 < block.old_count == block.new_count == len(block.removed) == len(block.added):
        return [block]
    removers, adders = (
        [authors.get((path, sign + line)) for line in readable(lines)]
        for sign, lines in (("-", block.removed), ("+", block.added))
    )
    if removers != adders:
        return [block]
    pieces, at = [], 0
    for _, lines in groupby(adders):
        count = len(list(lines))
        removed, added = block.removed[at : at + count], block.added[at : at + count]
        pieces.append(Block(block.old_at + at, count, block.new_at + at, count, removed, added))
        at += count
    return pieces


def _main_author(authors: Authors, diff: FileDiff, removed: Iterable[str], added: Iterable[str]) -> str | None:
    lines = [f"+{line}" for line in added] + [f"-{line}" for line in removed] or [""]
    paths = dict.fromkeys((diff.path, diff.old_path))
    votes: defaultdict[str, float] = defaultdict(float)
    for commits in (authors.get((path, line), []) for line in lines for path in paths):
        for commit in commits:
            votes[commit] += 1 / len(commits)  # A line that many commits wrote, such as a blank one, says little.
    return max(votes, key=votes.__getitem__, default=None)
