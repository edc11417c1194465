"""Reads a run's answers: which sentences are claims, which are its boilerplate, and which answers decline."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import compress

import numpy as np

from ragwhy.core.index import TextIndex
from ragwhy.core.overlap import Array, Bag, Mask, distinct, firsts, ratio
from ragwhy.core.run import Row
from ragwhy.core.text import STOPS, fold, sentences
from ragwhy.core.tokens import GRAM, KIND_SHIFT, Places, keys
from ragwhy.metrics.overlaps import Fields, Overlaps
from ragwhy.metrics.refusal_cues import cue, is_the_subject

_ASIDE = tuple("!?:！？：")  # A greeting, an offer of more help or a lead-in ends with one of these.
_QUESTION_MARKS = tuple("?？؟\u037e")
_QUOTE = re.compile('["“„«「]')
_COLONS = (":", "：")
SHORT_SENTENCE = 14  # In terms.
LABEL = 6  # A sentence of at most this many terms is a label or a phrase, which may recur by chance.
WORD = 1.0  # The weight of one rare word.
GIVES_REFERENCE = 0.6  # An answer that holds this share of the reference is no refusal.
NULLS = frozenset(("None", "null", "undefined", "NaN", "nan", "[]", "{}"))


class Answers:
    """Each attribute is an array with one item for each row, for each sentence of the answers, or for each term.

    Stock sentences and words are boilerplate, which the app repeats whatever it is asked. An aside is a greeting or a
    lead-in. Every other sentence is a claim, which the passages should support.
    """

    def __init__(self, rows: Sequence[Row], index: TextIndex, fields: Fields, overlaps: Overlaps) -> None:
        self._rows, self._index, self._fields = rows, index, fields
        self.overlaps, self.terms, self.sentences = overlaps, overlaps.terms, overlaps.sentences
        self.row_of = np.repeat(np.arange(len(rows)), overlaps.rows.sentences)  # One for each sentence.
        owner = np.repeat(np.arange(len(self.row_of)), self.sentences.terms)
        self.bag = bag = Bag(owner, self.terms.term, self.terms.weight, self.row_of)
        self._lengths = np.diff(index.sentence_starts)[self.sentences.sentence]
        self._weight, self._unsourced = bag.total(), bag.total(self.terms.unsourced)
        self._invents_figure = bag.count(self.terms.unsourced & bag.figures) > 0
        self.grounded = fields.has_passages & (self.per_row(self._unsourced) == 0)  # Every term has a source.

        texts = self.wording(np.arange(len(self.row_of)))
        self._asks = np.array([text.rstrip("*_ \n\0").endswith(_QUESTION_MARKS) for text in texts], bool)
        # A question in quotation marks is only mentioned.
        self._asks[self._asks] = [not _QUOTE.search(text) for text in compress(texts, self._asks)]
        self._stock_sentence, is_label = self._stock_sentences()
        self._stock_word = self._stock_words()
        self._aside = self._asides()
        listed = self._source_lists(is_label)
        kept = ~(self._stock_sentence | listed)
        self.is_claim = kept & ~(self._aside & (self.per_row(kept & ~self._aside) > 0)[self.row_of])
        # A question is no fault if it is boilerplate, or is quoted from a passage or the reference.
        stray = self._asks & kept & ~self.sentences.restates & (bag.count(~self.terms.referenced) > 0)
        self.only_asks = (self.per_row(stray) > 0) & (self.per_row(kept & ~self._asks) == 0)
        self.runs_on = self._runs_on(self._asks & ~self.sentences.restates)
        self.counted = self.is_claim[owner] & ~self._stock_word  # Only these terms are scored.
        last = np.diff(self.row_of, append=-1) != 0
        self.signed_off = self.per_row(last & ~kept) > 0  # It ends in boilerplate, so it was not cut off.
        self.refused = self._refusals() & ~self.only_asks
        for i in np.flatnonzero(self.signed_off | self.refused).tolist():
            if (rows[i].answer or "").rstrip().endswith(_COLONS):  # It announces something and then stops.
                self.signed_off[i] = self.refused[i] = False
        for i, row in enumerate(rows):
            if row.abstained is not None:
                self.refused[i] = row.abstained

    def per_row(self, values: Array | Mask | Places) -> Array:
        """The sum over each row's sentences."""
        return np.bincount(self.row_of, values, len(self._rows)).astype(float)

    def wording(self, which: Places) -> list[str]:
        return self._index.wording(self.sentences.sentence[which])

    def _count_questions(self, group: Places, rows: Places) -> Places:
        """For each group, the number of different questions in whose answers it occurs."""
        return np.bincount(distinct(group << 32 | self._fields.question[rows]) >> 32)

    def _stock_sentences(self) -> tuple[Mask, Mask]:
        """Marks the sentences that recur across questions and come from no passage, and the short frequent labels."""
        mixed = keys(self.bag.term).astype(np.uint64) ** 3
        signature = np.add.reduceat(mixed, np.flatnonzero(firsts(self.bag.owner))) if len(mixed) else mixed
        _, group = np.unique(signature, return_inverse=True)
        questions, size = self._count_questions(group, self.row_of)[group], len(distinct(self._fields.question))
        unsourced = np.bincount(group, 4 * self._unsourced - self._weight) > 0
        # A sentence that once came from a passage or the reference is content everywhere.
        content = ((self._unsourced == 0) & (self._lengths >= LABEL)) | (self.bag.count(~self.terms.referenced) == 0)
        # So is a sentence with an invented number, unless most answers have it, as with a support phone number.
        is_content = np.bincount(group, content | (self._invents_figure & (2 * questions <= size))) > 0
        # Two long answers may be alike because one was served twice, as by a cache.
        least = np.maximum(size / 100, np.where(self._lengths > SHORT_SENTENCE, 3, 2))
        return (unsourced & ~is_content)[group] & (questions >= least), (self._lengths <= LABEL) & (
            questions >= max(3, size / 4)
        )

    def _stock_words(self) -> Mask:
        """Words that many answers add to their passages: the model's habits of speech."""
        rows = self.row_of[self.bag.owner]
        added = self.terms.unsourced & self._fields.has_passages[rows] & ~self.bag.figures
        stems, group = np.unique(keys(self.bag.term[added]), return_inverse=True)
        stock = stems[self._count_questions(group, rows[added]) >= max(3, len(distinct(self._fields.question)) / 30)]
        return np.asarray(np.isin(keys(self.bag.term), stock) & ~self.terms.referenced)

    def _asides(self) -> Mask:
        aside = (self._lengths <= SHORT_SENTENCE) & (3 * self._unsourced >= self._weight) & ~self._invents_figure
        aside[aside] = [text.rstrip("*_ ").endswith(_ASIDE) for text in self.wording(np.flatnonzero(aside))]
        return np.asarray(aside)

    def _source_lists(self, is_label: Mask) -> Mask:
        """A closing list of sources: a short label that many answers have, with no whole statement after it."""
        listed, ends = np.zeros(len(self.row_of), bool), np.cumsum(self.overlaps.rows.sentences)
        candidates = np.flatnonzero(is_label & ~firsts(self.row_of))
        for at, label in zip(candidates.tolist(), self.wording(candidates), strict=True):
            if not label.strip("*_ \n\0").endswith(_COLONS):
                continue
            rest = np.arange(at, ends[self.row_of[at]])
            items = (text.strip("*_ \n\0") for text in self.wording(rest[1:]))
            titles = all(
                size <= LABEL or item[-1] not in STOPS
                for item, size in zip(items, self._lengths[rest[1:]], strict=True)
            )
            # A label may also introduce the answer itself, so a list of sources must have words that no passage has.
            if titles and self._unsourced[rest[1:]].any() and not self._asks[[at - 1, *rest]].any():
                listed[rest] = True
        return listed

    def _runs_on(self, questions: Mask) -> Mask:
        """Answers that make a claim, then put a question of their own, and answer that one too."""

        def after(marked: Mask) -> Mask:
            earlier: Places = np.cumsum(marked) - marked
            return np.asarray(earlier > earlier[np.searchsorted(self.row_of, self.row_of)])

        facts = self.is_claim & ~self._asks & ((2 * self._unsourced < self._weight) | self._invents_figure)
        # This rules out a repeat of the user's question, and a short one such as "Why?"
        new_questions = questions & (self.bag.count(~self.terms.asked) >= LABEL / 2)
        return self.per_row(facts & after(new_questions & after(facts))) > 0

    def _refusals(self) -> Mask:
        refused = self._only_stock()
        unsure = ~refused & ~self.grounded
        for sentence, text in self._openings(unsure):
            row = self._rows[self.row_of[sentence]]
            refused[self.row_of[sentence]] = (row.answer or "").strip(" .\n") in NULLS or self._declines(sentence, text)
        recalled = ratio(self.overlaps.rows.shared, self.overlaps.rows.expected)
        for i in np.flatnonzero(refused & (recalled >= GIVES_REFERENCE)).tolist():
            refused[i] = reference_declines(self._rows[i])  # Otherwise it was a disclaimer before the answer.
        return refused

    def _only_stock(self) -> Mask:
        """The answers that decline in boilerplate: they hold almost nothing else but the words of the question."""
        bag, rows = self.bag, self.row_of[self.bag.owner]
        stock = self._stock_sentence[bag.owner] | self._stock_word
        informative = self.counted & ~self.terms.asked
        # Where a script has no spaces, a repeated question brings a few new n-grams at its edges.
        edges = self.terms.unsourced & (bag.term >> KIND_SHIFT == GRAM)
        substance = self.per_row(bag.total(informative & ~edges)) + (
            self.per_row(bag.total(informative & edges)) - WORD
        ).clip(0)
        bare = substance < WORD / 2
        # Boilerplate words that mostly occur in real answers are pleasantries. The rest are this app's refusal wording.
        used = distinct(rows[stock] << 32 | keys(bag.term[stock]))
        _, word = np.unique(used & 0xFFFFFFFF, return_inverse=True)
        declining = (np.bincount(word, np.where(bare[used >> 32], 1, -1)) > 0)[word]
        return np.asarray(bare & (np.bincount(used >> 32, declining, len(bare)) >= 2))

    def _openings(self, rows: Mask) -> list[tuple[int, str]]:
        """Each answer's first sentence that is no aside or fragment, or else its last. Quoted ones are dropped."""
        last = np.diff(self.row_of, append=-1) != 0
        real = np.flatnonzero(rows[self.row_of] & ((~self._aside & (self._lengths > 2)) | last))
        opening = real[firsts(self.row_of[real])]
        quoted = (self._unsourced == 0) | (self.sentences.restates & (self._lengths > 3))
        opening = opening[~(quoted[opening] & self._fields.has_passages[self.row_of[opening]])]
        self._from_passages = self.bag.total(~self.terms.unsourced & ~self.terms.asked)
        return list(zip(opening.tolist(), self.wording(opening), strict=True))

    def _declines(self, sentence: int, text: str) -> bool:
        """Whether the sentence has a refusal phrase that no passage has, and does not go on to answer."""
        words, passages = cue(text), self._rows[self.row_of[sentence]].contexts or ()
        if not words or any(words in fold(passage) for passage in passages):
            return False
        return bool(self._from_passages[sentence] < 5 * WORD)


def reference_declines(row: Row, passages: Sequence[str] | None = None) -> bool:
    """Whether the reference says that there is no answer. "Guests cannot edit documents" only sounds like that."""
    words = _refusal_cue(row.reference or "")
    if words is None:
        return False
    if len(words) == len(row.reference or ""):
        return True
    quoted = any(words in fold(passage) for passage in ((row.contexts or ()) if passages is None else passages))
    return not (quoted or is_the_subject(words, row.question))


@lru_cache(maxsize=2**17)
def _refusal_cue(reference: str) -> str | None:
    words = cue(reference) if len(reference) < 160 else None
    return words if words and len(words) * 4 > len(reference) and len(sentences(reference)) == 1 else None
