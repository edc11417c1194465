"""Cuts documents into excerpts, orders them so that any first few cover the corpus, and finds text in them."""

import math
import re
import unicodedata
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from ragwhy.core.text import STOPS, fold, words

T = TypeVar("T")

LONGEST = 2000  # In characters.
# The places at which a text may be cut, the best first: a heading, a paragraph, a sentence, a word.
_BREAKS = [re.compile(source) for source in (r"\n(?=#)", r"\n\s*\n", rf"[{STOPS}]\s|[。！？\n]", r"\s")]
_STEM = 5  # Words are compared by this many first letters, so that their other forms match too.


class Excerpt(NamedTuple):
    document: str
    text: str

    @property
    def folder(self) -> str:
        return self.document.rpartition("/")[0]


def spread(documents: dict[str, str]) -> list[Excerpt]:
    """One excerpt from each folder, then one from each other document, then the rest in proportion to length."""
    folders = defaultdict[str, list[list[Excerpt]]](list)
    for name in sorted(documents, key=_shuffle_key):
        excerpts = [Excerpt(name, text) for text in sorted(_cut(documents[name]), key=_shuffle_key)]
        folders[excerpts[0].folder].append(excerpts)
    return _interleave(_interleave(folders.values()))


def _shuffle_key(text: str) -> int:
    """Gives an order that looks random, is the same on every machine, and stays when a document is added."""
    return zlib.crc32(text.encode())


def _interleave(groups: Iterable[Sequence[T]]) -> list[T]:
    placed = [(rank / len(group), item) for group in groups for rank, item in enumerate(group)]
    return [item for _, item in sorted(placed, key=lambda pair: pair[0])]


def _cut(text: str) -> Iterator[str]:
    start = 0
    while (left := len(text) - start) > LONGEST:
        size = min(LONGEST, left * 2 // 3)  # This keeps the last excerpt from being tiny.
        breaks = (match for kind in _BREAKS for match in [*kind.finditer(text, start + size // 2, start + size)][-1:])
        end = next((match.end() for match in breaks), start + size)
        if piece := text[start:end].strip():
            yield piece
        start = end
    if piece := text[start:].strip():
        yield piece


def locate(quote: str, text: str) -> str | None:
    """The quote as the text spells it. Models change spacing, case, quotation marks and emphasis as they copy."""
    if quote.strip() in text:
        return quote.strip()
    kept = [(place, letter) for place, character in enumerate(text) for letter in _letters(character)]
    wanted = "".join(map(_letters, quote))
    start = "".join(letter for _, letter in kept).find(wanted)
    return text[kept[start][0] : kept[start + len(wanted) - 1][0] + 1] if wanted and start >= 0 else None


def _letters(character: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFD", fold(character)) if unicodedata.category(c)[0] in "LMN")


def stems(text: str) -> set[str]:
    return {word[:_STEM] for word in words(text)}


def nearest(question: str, excerpts: Sequence[Excerpt], count: int) -> list[Excerpt]:
    """The excerpts that hold most of the question's words, where rare words weigh more."""
    wanted, places_by_stem = stems(question), defaultdict[str, list[int]](list)
    for place, excerpt in enumerate(excerpts):
        folded = fold(excerpt.text)
        for stem in (stem for stem in wanted if stem in folded):
            places_by_stem[stem].append(place)
    weights = Counter[int]()
    for places in places_by_stem.values():
        weights.update(dict.fromkeys(places, round(100 * math.log1p(len(excerpts) / len(places)))))
    return [excerpts[place] for place in sorted(weights, key=lambda place: (-weights[place], place))[:count]]
