"""Parses the diffs that git prints."""

import codecs
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ragwhy.change.repository import fields

# These go to git's plumbing, which ignores the user's diff tools, prefixes and colours.
CHANGED_FILES = ("-r", "-M", "-l2000", "--ignore-submodules")
SMALLEST_HUNKS = (*CHANGED_FILES, "-p", "-U0")
LARGEST_TEXT = 8 << 20
_KEPT_PER_SIDE = 256 << 10  # So many bytes of a hunk are kept for display and ranking. Undoing reads git's objects.
_RANGES = re.compile(rb"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
_QUOTED = re.compile(rb'"(?:[^"\\]|\\.)*"')

Authors = dict[tuple[str, str], list[str]]


@dataclass
class Block:
    """Lines that replace others. `old_at` and `new_at` count the lines before them."""

    old_at: int
    old_count: int
    new_at: int
    new_count: int
    removed: list[bytes]
    added: list[bytes]
    adds_crlf: bool = False


@dataclass(eq=False)
class FileDiff:
    """One file's change. A mode of 0 means that the file is absent on that side."""

    path: str
    old_path: str
    old_mode: int = 0
    new_mode: int = 0
    old_blob: str = ""
    blocks: list[Block] = field(default_factory=list)
    opaque: bool = False  # The content changed, but not in lines that can be undone one by one.


def file_diffs(raw: bytes, patch: Iterable[bytes]) -> list[FileDiff]:
    """Join a diff's `--raw -z` form, which has the modes, to its patch form, which has the lines."""
    edits = {section.path: section for _, section in _sections(patch)}
    diffs = []
    words = iter(fields(raw))
    for record in words:
        old_mode, new_mode, old_blob, _, status = record[1:].split()
        old_path = next(words)
        path = next(words) if status.startswith("R") else old_path
        if edit := edits.get(path):  # The raw form also lists files that were merely touched.
            modes = int(old_mode, 8), int(new_mode, 8)
            diffs.append(FileDiff(path, old_path, *modes, old_blob, edit.blocks, edit.opaque))
    return sorted(diffs, key=lambda diff: diff.path)


def authors_of_lines(log: Iterable[bytes]) -> Authors:
    """The commits that wrote each line, keyed by path and "+line" or "-line", or "" for a move or a mode change."""
    authors = defaultdict(list)
    for commit, section in _sections(log):
        if section.path != section.old_path or not section.blocks:
            authors[section.path, ""].append(commit)
        for block in section.blocks:
            for sign, lines in ("-", block.removed), ("+", block.added):
                for line in set(readable(lines)):
                    authors[section.path, sign + line].append(commit)
    return authors


def readable(lines: list[bytes]) -> tuple[str, ...]:
    """Lines as text, without their ends."""
    return tuple(line.decode(errors="replace").rstrip("\r\n") for line in lines)


def _sections(patch: Iterable[bytes]) -> list[tuple[str, FileDiff]]:
    sections = []
    commit, section = "", FileDiff("", "")
    lines = iter(patch)
    for line in lines:
        if line.startswith(b"diff --git "):
            # The line holds one path twice (a rename is read later), so halving it works even if the path has spaces.
            names = line.removeprefix(b"diff --git ")[:-1]
            path = _unquoted(names[: len(names) // 2])[2:]
            section = FileDiff(path, path)
            sections.append((commit, section))
        elif line.startswith(b"rename from "):
            section.old_path = _unquoted(line.removeprefix(b"rename from ")[:-1])
        elif line.startswith(b"rename to "):
            section.path = _unquoted(line.removeprefix(b"rename to ")[:-1])
        elif line.startswith(b"Binary files "):
            section.opaque = True
        elif ranges := _RANGES.match(line):
            section.blocks.append(_block(ranges, lines))
        elif re.fullmatch(rb"[0-9a-f]{40,}\n", line):
            commit = line.decode().strip()
    return sections


def _block(ranges: re.Match[bytes], lines: Iterator[bytes]) -> Block:
    old, old_count, new, new_count = map(int, ranges.groups(b"1"))
    block = Block(old - bool(old_count), old_count, new - bool(new_count), new_count, [], [])
    for count, kept in (old_count, block.removed), (new_count, block.added):
        room = _KEPT_PER_SIDE
        for _ in range(count):
            line = next(line for line in lines if not line.startswith(b"\\"))
            block.adds_crlf |= kept is block.added and line.endswith(b"\r\n")
            if room > 0:
                kept.append(line[1 : room + 1])
                room -= len(line)
    return block


def _unquoted(name: bytes) -> str:
    if _QUOTED.fullmatch(name):
        name = codecs.decode(name[1:-1], "unicode_escape").encode("latin-1")
    return os.fsdecode(name)
