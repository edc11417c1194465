"""Measures word overlap for many rows at once, as array operations.

A `Bag` holds the terms to look for, such as those of each question. A `Haystack` holds the texts to look in, such as
each row's passages. `Haystack.find` returns the `Hits`, from which every lexical score is computed.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ragwhy.core.index import Lists, TextIndex, batches, ranges
from ragwhy.core.tokens import FIFTH, FIGURE, KIND_SHIFT, MARK, SIXTH, STEM_SHIFT, WORD, Places, Terms, keys

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]

NEGLIGIBLE = 0.02  # Terms under this share of a text's heaviest are dropped: they cost time and change no score.
COMMON = 100  # A term that occurs more often than this in one row's texts singles out none of their sentences.
_BUCKETS = 2**18
_FILTER_SLOTS = 32  # The Bloom filter's slots per sought term. About one unwanted term in this many passes it.
_ROW_STRIDE = 40_503  # This is odd, so that one term falls into a different bucket in each row.

# A factor for a term's weight, lower for short words and n-grams. It is indexed by the term's kind and its low byte,
# which encodes its length or script.
_WEIGHT_FACTORS = np.ones((4, 256))
_WEIGHT_FACTORS[1] = ((np.arange(256) >> 6) / 4) ** 2
_WEIGHT_FACTORS[3] = np.array([0.5, 0.25, 1, 1])[np.arange(256) >> 1 & 3]


class Weights:
    """Inverse document frequencies from 0 to 1, over the golden set. Short words weigh less."""

    def __init__(self, index: TextIndex, questions: Places, references: Places) -> None:
        pairs = distinct(questions << 32 | references)
        self._counts = np.zeros(2 ** (32 - STEM_SHIFT), np.int32)
        texts = np.column_stack([pairs >> 32, pairs & 0xFFFFFFFF])
        for part in batches(index.sizes[texts].sum(axis=1), 10**6):
            terms, sizes = index.text_terms(texts[part].ravel())
            occurrences = distinct(np.repeat(np.arange(len(sizes)) // 2 << 32, sizes) | terms >> STEM_SHIFT)
            np.add.at(self._counts, occurrences & 0xFFFFFFFF, np.int32(1))
        size = len(pairs) + 1
        self._rarity = (np.log(size / (np.arange(size) + 0.5)) / np.log(size / 0.5)) ** 2

    def of(self, terms: Terms) -> Array:
        rarity = self._rarity.take(self._counts.take(terms >> STEM_SHIFT))
        return np.asarray(rarity * _WEIGHT_FACTORS.take(terms >> KIND_SHIFT << 8 | terms & 255))

    def total(self, terms: Iterable[int]) -> float:
        return float(self.of(np.array(sorted(terms), np.uint32)).sum())


class Bag(NamedTuple):
    """The distinct terms of some texts or sentences, called its owners. An entry is one term of one owner."""

    owner: Places
    term: Terms
    weight: Array
    rows: Places  # The row of each owner. The arrays above have one item for each entry.

    @classmethod
    def of(cls, terms: Terms, sizes: Places, rows: Places, weights: Weights) -> "Bag":
        # A name keeps the bits of its fifth and sixth letters. Any other word is reduced to its stem.
        terms = keys(terms) | terms * (terms & MARK)
        entries = np.repeat(np.arange(len(sizes)) << 32, sizes) | terms
        entries.sort()
        owner, term = entries >> 32, entries.astype(np.uint32)
        first = np.flatnonzero(firsts(owner) | firsts(keys(term)))
        owner, term = owner.take(first), term.take(first)
        weight = weights.of(term)
        return cls(owner, term, weight, rows).where(weight >= NEGLIGIBLE * largest(owner, weight, len(rows))[owner])

    def where(self, kept: Mask) -> "Bag":
        at = np.flatnonzero(kept)
        return Bag(self.owner.take(at), self.term.take(at), self.weight.take(at), self.rows)

    def total(self, counted: Mask | None = None) -> Array:
        weight = self.weight if counted is None else self.weight * counted
        return np.bincount(self.owner, weight, len(self.rows)).astype(float, copy=False)

    def count(self, counted: Mask) -> Places:  # type: ignore[override]
        return np.bincount(self.owner.compress(counted), minlength=len(self.rows))

    def share(self, counted: Mask) -> Array:
        """The share of each owner's weight that is `counted`; NaN for an owner without terms."""
        return ratio(self.total(counted), self.total())

    @property
    def figures(self) -> Mask:
        """The numbers that are written in digits."""
        return np.asarray(self.term & (3 << KIND_SHIFT | MARK) == (FIGURE << KIND_SHIFT | MARK))

    @property
    def capitals(self) -> Mask:
        return np.asarray((self.term & MARK != 0) & (self.term >> KIND_SHIFT < FIGURE))


class Haystack:
    """Each row's texts, laid out so that a bag's terms can be looked up in the texts of the same row.

    If `sought` lists the bags that will be looked up, only their terms are kept, so long texts are quick to search.
    """

    def __init__(self, index: TextIndex, lists: Lists, sought: Sequence[Bag] = ()) -> None:
        self.index, self.lists = index, lists
        self.sentences, per_text = index.sentences_of(lists.texts)
        self.place_of = np.repeat(np.arange(len(per_text)), per_text)  # Each sentence's text, within `lists.texts`.
        self.row_of = lists.rows[self.place_of]
        self.lengths = kept = index.sentence_starts[self.sentences + 1] - index.sentence_starts[self.sentences]
        self._terms = index.text_terms(lists.texts)[0]
        if sought:
            places = _sift(self._terms, np.bincount(self.row_of, kept, len(lists.sizes)).astype(np.intp), sought)
            self._terms, kept = self._terms.take(places), np.diff(np.searchsorted(places, np.cumsum(kept)), prepend=0)
        self._sentence_of = np.repeat(np.arange(len(kept), dtype=np.int32), kept)
        self._buckets = _bucket(self._terms, (self.row_of * _ROW_STRIDE).astype(np.uint32).take(self._sentence_of))

    def find(self, bag: Bag) -> "Hits":
        """A hash join on row and stem, whose candidates are then compared in full."""
        if not len(self._terms):
            return Hits(self, bag, np.zeros(0, np.intp), self._sentence_of, np.zeros(0, bool))
        rows = bag.rows.take(bag.owner)
        table = np.sort(_bucket(bag.term, (rows * _ROW_STRIDE).astype(np.uint32)) << 32 | np.arange(len(rows)))
        starts = np.flatnonzero(firsts(table >> 32))
        chains = np.zeros(_BUCKETS, np.uint16 if len(starts) < 2**16 else np.uint32)
        chains[table[starts] >> 32] = np.arange(1, len(starts) + 1)
        chain = chains.take(self._buckets)
        tokens = np.flatnonzero(chain != 0)
        common = np.zeros(len(tokens), bool)
        if np.bincount(chain.take(tokens)).max(initial=0) > COMMON:
            tokens, common = self._thinned(tokens)
        chain = chain.take(tokens).astype(np.intp) - 1
        sizes = np.diff(starts, append=len(table)).take(chain)
        entry, tokens = table.take(ranges(starts.take(chain), sizes)) & 0xFFFFFFFF, np.repeat(tokens, sizes)
        sentence = self._sentence_of.take(tokens)
        same = _same(bag.term.take(entry), self._terms.take(tokens)) & (rows.take(entry) == self.row_of.take(sentence))
        return Hits(self, bag, entry[same], sentence[same], np.repeat(common, sizes)[same])

    def _thinned(self, tokens: Places) -> tuple[Places, Mask]:
        """Limit a very common term to one occurrence in each of its first COMMON texts, so that the join stays linear.

        Returns the tokens that are kept, and a mask of those that belong to such a term.
        """
        row_and_term = self.row_of[self._sentence_of[tokens]] << 32 | self._terms[tokens]
        order = np.argsort(row_and_term, kind="stable")
        tokens, opens_group = tokens[order], firsts(row_and_term[order])
        group = np.cumsum(opens_group) - 1
        common = np.bincount(group)[group] > COMMON
        opens_text = opens_group | firsts(self.place_of[self._sentence_of[tokens]])
        texts_so_far = np.cumsum(opens_text)
        kept = ~common | (opens_text & (texts_so_far - texts_so_far[opens_group][group] < COMMON))
        return tokens[kept], common[kept]

    def holds(self, sentences: Places, terms: Terms) -> Mask:
        """For each i, whether `sentences[i]` contains `terms[i]`."""
        present = np.sort(self._sentence_of.astype(np.intp) << 32 | keys(self._terms))
        wanted = sentences << 32 | keys(terms)
        return np.asarray(present.take(np.searchsorted(present, wanted), mode="clip") == wanted)


class Hits:
    """Which of a bag's entries occur in which of a haystack's sentences."""

    def __init__(self, haystack: Haystack, bag: Bag, entry: Places, sentence: NDArray[np.int32], common: Mask) -> None:
        self.haystack, self.bag, self._entry, self._sentence, self._common = haystack, bag, entry, sentence, common
        self.matched = np.zeros(len(bag.term), bool)
        self.matched[entry] = True

    def by_text(self) -> tuple[Places, Places, Array]:
        """For each owner and each text of its row: the owner, the text's place in the lists, and the shared weight."""
        pairs, lists = distinct(self._entry << 32 | self.haystack.place_of[self._sentence]), self.haystack.lists
        entry, place = pairs >> 32, pairs & 0xFFFFFFFF
        sizes, starts = lists.sizes[self.bag.rows], lists.starts[self.bag.rows]
        cell = (np.cumsum(sizes) - sizes - starts)[self.bag.owner[entry]] + place
        shared = np.bincount(cell, self.bag.weight[entry], sizes.sum()).astype(float)
        return np.repeat(np.arange(len(sizes)), sizes), ranges(starts, sizes), shared

    def nearest(self) -> tuple[Places, Mask]:
        """For each owner, the sentence that holds most of its weight, or -1; and the entries that this sentence has."""
        bag, haystack = self.bag, self.haystack
        pairs = distinct((self._sentence.astype(np.intp) << 32 | self._entry)[~self._common])
        sentence, entry = pairs >> 32, pairs & 0xFFFFFFFF
        owner = bag.owner[entry]
        starts = np.flatnonzero(firsts(sentence) | firsts(owner))
        # Of two sentences that hold as much, the shorter wins.
        shared = np.add.reduceat(bag.weight[entry], starts) - 1e-6 * haystack.lengths[sentence[starts]]
        best = np.append(sentence[starts], -1)[best_of(owner[starts], shared, len(bag.rows))]
        inside = np.zeros(len(self.matched), bool)
        inside[entry[best[owner] == sentence]] = True
        if len(common := self._entry[self._common]):
            inside[common] |= haystack.holds(best[bag.owner[common]], bag.term[common])
        return best, inside


def _sift(terms: Terms, per_row: Places, bags: Sequence[Bag]) -> Places:
    """The positions of the terms that may be in their row's bags, by a small Bloom filter for each row."""
    width = 1 << (_FILTER_SLOTS * sum(len(bag.term) for bag in bags) // max(1, len(per_row))).bit_length()
    bloom = np.zeros(len(per_row) * width, bool)
    for bag in bags:
        bloom[bag.rows[bag.owner] * width + (bag.term >> STEM_SHIFT & width - 1)] = True
    slots = terms >> STEM_SHIFT
    slots &= width - 1
    slots += np.repeat(np.arange(len(per_row), dtype=np.uint32) * width, per_row)
    return np.flatnonzero(bloom.take(slots))


def _bucket(terms: Terms, offsets: Terms) -> Places:
    offsets += terms >> STEM_SHIFT
    offsets &= _BUCKETS - 1
    return offsets.astype(np.intp)


def _same(wanted: Terms, seen: Terms) -> Mask:
    """Whether each pair matches: words by stem, and names by two more letters, so that Austria is not Australia."""
    differ = wanted ^ seen
    same = differ <= MARK
    near = np.flatnonzero(~same & (differ >> STEM_SHIFT == 0) & (wanted >> KIND_SHIFT == WORD))
    wanted, seen, differ = wanted[near], seen[near], differ[near]
    clash = [(differ & letter != 0) & (wanted & letter != 0) & (seen & letter != 0) for letter in (FIFTH, SIXTH)]
    same[near] = ~(clash[0] | clash[1])
    return np.asarray(same)


def firsts(ordered: NDArray[np.integer]) -> Mask:
    """Where a sorted array takes a new value."""
    first = np.ones(len(ordered), bool)
    first[1:] = ordered[1:] != ordered[:-1]
    return first


def distinct(values: Places) -> Places:
    """As np.unique, which hashes and is several times slower than this sort."""
    values = np.sort(values)
    return values[firsts(values)]


def largest(groups: Places, values: Array, size: int) -> Array:
    """Each group's largest value, and zero for a group without a positive one."""
    maxima = np.zeros(size)
    np.maximum.at(maxima, groups, values)
    return maxima


def best_of(groups: Places, values: Array, size: int) -> Places:
    """The position of each group's largest value (the first, in a tie), or -1 for a group without a positive one."""
    best = np.flatnonzero((values == largest(groups, values, size)[groups]) & (values > 0))[::-1]
    positions = np.full(size, -1)
    positions[groups[best]] = best
    return positions


def ratio(part: Array | Places, whole: Array | Places) -> Array:
    return np.asarray(part / np.where(whole > 0, whole, np.nan))
