"""Splits passages that the app joined into one text, without being told the separator.

Each text is cut into units (lines and sentences) with gaps between them. A gap between two passages is a seam. A
passage is retrieved with different other passages for different questions, so a unit that has different neighbours
in different texts is at a seam.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from itertools import pairwise
from typing import NamedTuple

from msgspec import structs

from ragwhy.core.run import Row

LEAST_TEXTS, LEAST_SHARE = 3, 0.1  # If fewer texts show a seam, they may be passages that quote each other.
MOSTLY = 2 / 3  # Evidence from more than this share of the texts or gaps is taken to hold for all.

# A label such as "[2]" or "Document 2:" changes with the order, so it is no part of a passage.
_RANK = r"\[?(?:[^\W\d]{1,12} ?)?\d\d?(?:\]:?|[:.)]|(?=\n))\s+"
_DIVIDER = r"(?:[-=*_#~|]{3,}+|</?\w++[^<>\n]{0,20}>(?=\n|\Z))"
_BREAK = rf"""\A|\Z|\n|(?<=[.!?])(?=\s)|(?<=[.!?]["”')\]])(?=\s)|(?<=[。\uff01\uff1f])|(?<=\s)(?={_DIVIDER})"""
_GAP = re.compile(rf"((?:{_BREAK})(?:\s|{_DIVIDER})*+)(?:{_RANK})?")
_ATTRIBUTES_AND_SPACES = re.compile(r"(?<=\w) [^<>]*(?=>)|[^\S\n]")


class _Gap(NamedTuple):
    left: str
    separator: str
    right: str


class _Text:
    """A text's units, which are its lines and sentences, and the gaps between them."""

    def __init__(self, text: str) -> None:
        around = [
            (gap, later) for gap, later in pairwise(_GAP.finditer(text)) if text[gap.end() : later.start()].strip()
        ]
        self.text, self.spans = text, [(gap.end(), later.start()) for gap, later in around]
        self.units = [text[start:end].strip() for start, end in self.spans]
        separators = [_ATTRIBUTES_AND_SPACES.sub("", gap[1]) or gap[1][:1] for gap, _ in around[1:]]
        self.gaps = list(map(_Gap, self.units, separators, self.units[1:]))

    def cut(self, seams: set[_Gap]) -> list[str]:
        places = [0, *(i for i, gap in enumerate(self.gaps, 1) if gap in seams), len(self.units)]
        # A short line with no full stop is the heading of what follows, and not a passage of its own.
        headed = {j for i, j, k in zip(places, places[1:], places[2:], strict=False) if self._is_heading(i, j, k)}
        places = [place for place in places if place not in headed]
        return [self.text[self.spans[i][0] : self.spans[j - 1][1]].strip() for i, j in pairwise(places)]

    def _is_heading(self, start: int, end: int, next_end: int) -> bool:
        line, *more = self.units[start:end]
        return not more and line[-1] not in ".。" and 2 * len(line) < sum(map(len, self.units[end:next_end]))


class _Neighbours:
    """The units that follow and precede each unit. The empty string stands for the edge of a text."""

    def __init__(self, texts: Iterable[_Text]) -> None:
        self.after, self.before = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set)
        for text in texts:
            for left, right in pairwise(["", *text.units, ""]):
                self.after[left].add(right)
                self.before[right].add(left)
        self.starts, self.ends = self.after[""], self.before[""]

    def is_separable(self, gap: _Gap) -> bool:
        """Whether each of the gap's two units also occurs beside something else."""
        return len(self.after[gap.left]) > 1 and len(self.before[gap.right]) > 1

    def is_fork(self, gap: _Gap) -> bool:
        """Whether one of the gap's units is at the edge of some text, and has two different neighbours in others.

        That is strong evidence of a seam. One neighbour is not, since overlapping or resized chunks also give that.
        """
        sides = self.after[gap.left], self.before[gap.right]
        return self.is_separable(gap) and any("" in others and len(others) > 2 for others in sides)


def split_joined(runs: list[list[Row]]) -> list[list[Row]]:
    """Each run's rows with their passages split, or the same object if no run has joined them."""
    singles = {text for rows in filter(_may_be_joined, runs) for row in rows for text in row.contexts or ()}
    if not singles:
        return runs
    lists = {tuple(row.contexts) for rows in runs for row in rows if row.contexts and len(row.contexts) > 1}
    texts: dict[tuple[str, ...], _Text] = {(text,): _Text(text) for text in singles}
    listed = [_Text(text) for text in set[str]().union(*lists)]
    neighbours = _Neighbours([*texts.values(), *listed])
    gaps = {gap for text in texts.values() for gap in text.gaps}
    forks = set(filter(neighbours.is_fork, gaps))
    firsts, lasts = ({text.units[edge] for text in listed if text.units} for edge in (0, -1))
    between_listed = {gap for gap in gaps if gap.left in lasts and gap.right in firsts}
    forked, matched = (sum(not kind.isdisjoint(t.gaps) for t in texts.values()) for kind in (forks, between_listed))
    if forked < max(LEAST_TEXTS, LEAST_SHARE * len(texts)) and matched <= MOSTLY * len(texts):
        return runs

    # The app's separator is the one that is most often at a certain seam, and least often anywhere else.
    certain = forks | between_listed
    seam_counts, uses = (Counter(gap.separator for gap in group) for group in (certain, gaps))
    separator = max(sorted(seam_counts), key=lambda name: seam_counts[name] ** 2 / uses[name])
    # Characters are compared, since a passage's own trailing line breaks lengthen the separator.
    seams = {gap for gap in certain if set(gap.separator) == set(separator)}
    # A run with lists is joined and split like the other run, so that a missed seam favours neither.
    texts |= {passages: _Text(separator.join(map(str.strip, passages))) for passages in lists}
    seams |= _seams_at(separator, texts.values(), neighbours)
    pieces = {contexts: text.cut(seams) for contexts, text in texts.items() if text.units}
    return [
        [structs.replace(row, contexts=pieces.get(tuple(row.contexts or ()), row.contexts)) for row in rows]
        for rows in runs
    ]


def _seams_at(separator: str, texts: Collection[_Text], neighbours: _Neighbours) -> set[_Gap]:
    """The gaps with this separator. If it also occurs inside passages, only those at a known edge of a passage."""
    gaps = [gap for text in texts for gap in text.gaps if gap.separator == separator]
    counts = Counter(unit for text in texts for unit in text.units)
    separable = list(filter(neighbours.is_separable, gaps))
    if len(separable) > MOSTLY * sum(counts[gap.left] > 1 and counts[gap.right] > 1 for gap in gaps) > 0:
        return set(gaps)
    ends = neighbours.ends | {gap.left for gap in separable}
    starts = neighbours.starts | {gap.right for gap in separable}
    return {gap for gap in gaps if gap.left in ends or gap.right in starts}


def _may_be_joined(rows: list[Row]) -> bool:
    """Whether no row has a list of passages. A text with exactly one id is taken to be one passage."""
    if any(len(row.contexts or ()) > 1 for row in rows):
        return False
    return any(row.contexts and len(row.context_ids or ()) != 1 for row in rows)
