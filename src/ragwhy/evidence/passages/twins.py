"""Finds, for each passage that only the head has, the baseline passage that it is a version of.

The match is tolerant, since damaged text must not pass for a missing document.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain, islice

from msgspec import Struct

from ragwhy.core.text import squash
from ragwhy.evidence.passages.edits import ANCHOR, Edit, compare
from ragwhy.evidence.passages.repair import skeleton

STRIDE = ANCHOR // 2  # Indexed pieces overlap, so that shared text of twice their length holds two of them.
COMMON = 8  # A piece of text in more passages than this is a heading or a footer.
COMPARED = 4000  # Only so many characters of a passage are compared, since aligning is quadratic.
SYLLABLE = 4  # Pieces of so few bytes recur throughout a language.
LEAST_KNOWN, MOST_KNOWN = 20, 300  # The fewest and the most passages from which to learn a language's syllables.
LEGIBLE = 0.25  # Any real text has a greater share of letters, and of familiar syllables.


class Twin(Struct):
    old: str
    edit: Edit
    replaced: bool  # The old version is no longer retrieved for any question.


def find_twins(lists: Sequence[tuple[list[str], list[str]]], old_pool: set[str], new_pool: set[str]) -> dict[str, Twin]:
    """Twins for the head passages of these lists that the baseline does not have."""
    searched = set(old_pool)
    index = _Index(list(dict.fromkeys(passage for old, _ in lists for passage in old)))
    tidy = {squash(passage): passage for passage in index.passages}
    twins: dict[str, Twin] = {}
    for old, new in lists:
        for rank, passage in enumerate(new):
            if passage in searched:
                continue
            searched.add(passage)
            same_place = [old[rank]] if rank < len(old) and old[rank] not in new else []
            exact = tidy.get(squash(passage))
            candidates = [exact] if exact else index.candidates(passage, same_place)
            edits = ((other, compare(other[:COMPARED], passage[:COMPARED])) for other in candidates)
            match = next(((other, edit) for other, edit in edits if edit), None)
            if not match and same_place and same_place[0] not in new_pool and index.unreadable(passage):
                match = same_place[0], Edit("damaged", "unreadable or empty")
            if match:
                twins[passage] = Twin(*match, replaced=match[0] not in new_pool)
    return twins


class _Index:
    def __init__(self, passages: list[str]) -> None:
        self.passages = passages

    @cached_property
    def _postings(self) -> dict[bytes, list[int]]:
        postings = defaultdict(list)
        for i, passage in enumerate(self.passages):
            for piece in set(_pieces(passage, ANCHOR, STRIDE)):
                postings[piece].append(i)
        return {piece: holders for piece, holders in postings.items() if len(holders) <= COMMON}

    @cached_property
    def _familiar(self) -> set[bytes]:
        return {piece for passage in islice(self.passages, MOST_KNOWN) for piece in _pieces(passage, SYLLABLE)}

    def candidates(self, passage: str, same_place: list[str]) -> Iterator[str]:
        """Possible twins, likeliest first. A baseline passage at the same rank that contains this one leads."""
        yield from (other for other in same_place if passage in other)
        if len(passage.encode()) < 3 * ANCHOR:  # It is too short to hold two indexed pieces.
            yield from (other for other in self.passages if passage.strip() in other)
        votes = Counter(chain.from_iterable(filter(None, map(self._postings.get, _pieces(passage, ANCHOR)))))
        yield from dict.fromkeys([*(self.passages[i] for i, count in votes.most_common(2) if count > 1), *same_place])

    def unreadable(self, passage: str) -> bool:
        """Whether it has next to no letters, or letters in combinations that the baseline never had."""
        pieces = _pieces(passage, SYLLABLE)
        if len(skeleton(passage[:COMPARED])) <= LEGIBLE * len(passage[:COMPARED]):
            return True
        familiar = sum(piece in self._familiar for piece in pieces)
        return len(self.passages) >= LEAST_KNOWN and len(pieces) >= ANCHOR and familiar < LEGIBLE * len(pieces)


def _pieces(passage: str, size: int, stride: int = 1) -> list[bytes]:
    letters = skeleton(passage[:COMPARED]).encode()
    return [letters[i : i + size] for i in range(0, len(letters) - size + 1, stride)]
