"""Reads a fix's diff, to show it and to offer it as a suggested change."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ragwhy.reports.screen import escape_ci_commands, printable

_HUNK = re.compile(r"(?m)^@@ -[\d,]+ \+(\d+)[\d,]* @@.*\n((?:[-+ \\].*\n?)*)")
_EDITED_FILE = re.compile(r"(?:diff --git .*\n)?(?:index .*\n)?--- a/([^\t\n]+)\t?\n\+\+\+ b/\1\t?\n")


class Hunk(NamedTuple):
    start: int  # The number of its first line, once it is applied.
    lines: list[str]  # Each begins with "-", "+" or a space.

    def side(self, signs: str) -> list[str]:
        """The text of the lines that begin with one of these signs."""
        return [line[1:] for line in self.lines if line[0] in signs]


class Suggestion(NamedTuple):
    """Lines `start` to `end` of the pull request's head, and what replaces them."""

    start: int
    end: int
    lines: list[str]


def hunks(diff: str) -> list[Hunk]:
    return [Hunk(int(start), re.findall(r"(?m)^[-+ ].*", body)) for start, body in _HUNK.findall(diff)]


def can_be_quoted(diff: str) -> bool:
    """Whether it is safe to show unaltered. Once escaped, a patch would no longer apply."""
    return bool(diff) and escape_ci_commands(printable(diff)) == diff


def only_file(diff: str) -> str | None:
    """The file's path, if the patch is one hunk in one file and does nothing else."""
    header = _EDITED_FILE.match(diff)
    return header[1] if header and _HUNK.fullmatch(diff, header.end()) else None


def suggestion(diff: str, proposed: str) -> Suggestion | None:
    """Where a patch of one hunk falls in `proposed`, the pull request's diff of the same file.

    The patch is made against a merge commit, whose line numbers may not be the head's, so it is placed by its text.
    """
    (hunk,) = hunks(diff)
    old, new = hunk.side("- "), hunk.side("+ ")
    changed = [number for number, line in enumerate(hunk.lines) if line[0] != " "]
    if not (old and changed):
        return None
    before, after = changed[0], len(hunk.lines) - 1 - changed[-1]
    if before + after == len(old):  # A suggestion must replace a line, so an insertion includes one next to it.
        before, after = (before - 1, after) if before else (before, after - 1)
    replaced = range(before, len(old) - after)
    places = [start for shown in hunks(proposed) for start in _places(old, replaced, shown)]
    if len(places) != 1:
        return None
    return Suggestion(places[0], places[0] + len(replaced) - 1, new[before : len(new) - after])


def _places(old: list[str], replaced: range, shown: Hunk) -> Iterator[int]:
    """The line numbers at which `shown` contains the replaced lines, and agrees with the context around them."""
    lines = shown.side("+ ")
    for first in range(len(lines) - len(replaced) + 1):
        aligned = enumerate(old, first - replaced.start)
        if all(lines[index] == line for index, line in aligned if 0 <= index < len(lines)):
            yield shown.start + first
