"""One index of every distinct text of a comparison, which metrics, health checks and probes all read."""

import os
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, count, islice, pairwise
from typing import NamedTuple, TypeVar

import numpy as np

from ragwhy.core.progress import tracked
from ragwhy.core.tokens import Places, Terms, keys, tokenise

T = TypeVar("T")

BATCH = 200_000  # With this many characters, a batch's arrays stay in the processor's cache.
_LONG = 128  # Texts of more terms than this are quicker to copy whole than term by term.


class Lists(NamedTuple):
    """One list of texts for each row, flattened: `texts` has their numbers in the index, `sizes` each list's length."""

    texts: Places
    sizes: Places

    @property
    def rows(self) -> Places:
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @property
    def starts(self) -> Places:
        return np.cumsum(self.sizes) - self.sizes

    @classmethod
    def of(cls, *columns: Places) -> "Lists":
        """Build the lists in which row i has the i-th text of each column."""
        return cls(np.column_stack(columns).ravel(), np.full(len(columns[0]), len(columns)))

    def split(self, parts: Sequence[slice]) -> list["Lists"]:
        bounds = np.concatenate([[0], np.cumsum(self.sizes)])
        return [Lists(self.texts[bounds[part.start] : bounds[part.stop]], self.sizes[part]) for part in parts]

    def take(self, rows: Places) -> "Lists":
        return Lists(self.texts[ranges(self.starts[rows], self.sizes[rows])], self.sizes[rows])


class TextIndex:
    """Texts are numbered as they are added, and analysed together by `build`."""

    def __init__(self) -> None:
        self._numbers: defaultdict[str, int] = defaultdict(count().__next__)
        self._keys: dict[int, frozenset[int]] = {}
        self.add([""])

    def add(self, texts: Iterable[str]) -> Places:
        return np.fromiter(map(self._numbers.__getitem__, texts), np.intp)

    def add_lists(self, lists: Sequence[Sequence[str]]) -> Lists:
        return Lists(self.add(chain.from_iterable(lists)), np.fromiter(map(len, lists), np.intp, len(lists)))

    def build(self) -> None:
        texts = list(self._numbers)
        self.sizes = np.fromiter(map(len, texts), np.intp, len(texts))
        self.texts: list[str] = []
        # A bytearray grows in place, where joining arrays would need twice the room.
        terms, ends, spans, sentences = bytearray(), bytearray(np.zeros(1, np.intp).data), bytearray(), []
        for tokens in in_threads("Reading the text", lambda part: tokenise(texts[part]), batches(self.sizes, BATCH)):
            self.texts += tokens.texts
            ends += (len(terms) // tokens.terms.itemsize + np.cumsum(tokens.lengths)).data
            terms += tokens.terms.data
            spans += tokens.spans.ravel().data
            sentences.append(tokens.sentences)
        self.terms: Terms = np.frombuffer(terms, np.uint32)
        self._spans = np.frombuffer(spans, np.int32).reshape(-1, 2)
        self.sentence_starts: Places = np.frombuffer(ends, np.intp)  # Offsets into `terms`.
        self.first_sentences: Places = np.cumsum(np.concatenate([[0], *sentences]))  # One for each text.
        self.text_starts: Places = self.sentence_starts[self.first_sentences]

    def sentences_of(self, texts: Places) -> tuple[Places, Places]:
        """The sentences of these texts in order, and how many each has."""
        sizes = self.first_sentences[texts + 1] - self.first_sentences[texts]
        return ranges(self.first_sentences[texts], sizes), sizes

    def text_terms(self, texts: Places) -> tuple[Terms, Places]:
        return self._gather(self.text_starts, texts)

    def sentence_terms(self, sentences: Places) -> tuple[Terms, Places]:
        return self._gather(self.sentence_starts, sentences)

    def text_lengths(self, texts: Places) -> Places:
        """How many terms each text has."""
        return np.asarray(self.text_starts[texts + 1] - self.text_starts[texts])

    def wording(self, sentences: Places) -> list[str]:
        texts = (np.searchsorted(self.first_sentences, sentences, "right") - 1).tolist()
        return [
            self.texts[i][start:end] for i, (start, end) in zip(texts, self._spans[sentences].tolist(), strict=True)
        ]

    def key_set(self, text: str) -> frozenset[int]:
        """One text's distinct terms, for work on a few rows. The text need not be in the index."""
        number = self._numbers[text]
        if number not in self._keys:
            known = number < len(self.texts)
            terms = self.terms[slice(*self.text_starts[number : number + 2])] if known else tokenise([text]).terms
            self._keys[number] = frozenset(keys(terms).tolist())
        return self._keys[number]

    def _gather(self, starts: Places, which: Places) -> tuple[Terms, Places]:
        sizes = starts[which + 1] - starts[which]
        if sizes.sum() <= _LONG * len(sizes):
            return self.terms.take(ranges(starts[which], sizes)), sizes
        terms, bounds = self.terms.data, zip(starts[which].tolist(), starts[which + 1].tolist(), strict=True)
        return np.frombuffer(bytearray().join([terms[start:end] for start, end in bounds]), np.uint32), sizes


def ranges(starts: Places, sizes: Places) -> Places:
    """The ranges of these starts and sizes, one after another."""
    numbers = np.repeat(starts - np.cumsum(sizes) + sizes, sizes)
    numbers += np.arange(len(numbers))
    return numbers


def batches(sizes: Places, limit: int) -> list[slice]:
    """Consecutive items in groups of about this size."""
    group = (np.cumsum(sizes) - sizes) // limit
    return [slice(*bounds) for bounds in pairwise([0, *(np.flatnonzero(np.diff(group)) + 1).tolist(), len(sizes)])]


def in_threads(doing: str, work: Callable[[slice], T], parts: Sequence[slice]) -> Iterator[T]:
    """NumPy lets other threads run while it works, so batches of array operations use every core."""
    # Once glibc has freed a block this large, it reuses smaller ones and stops asking the system for fresh pages.
    np.empty(2**24, np.uint8)
    workers = min(len(parts), os.cpu_count() or 1, 4)
    with ThreadPoolExecutor(workers) as pool:
        started = (pool.submit(work, part) for part in parts)
        # Only a few batches are submitted ahead, so that results do not pile up in memory.
        ahead = deque(islice(started, 2 * workers))
        for _ in tracked(f"{doing}, in batches", parts):
            ahead.extend(islice(started, 1))
            yield ahead.popleft().result()
