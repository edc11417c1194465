"""What each row's question, reference, answer and passages share, measured in batches of rows."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from ragwhy.core.index import Lists, TextIndex, batches
from ragwhy.core.notation import in_notation_of
from ragwhy.core.overlap import Array, Bag, Haystack, Hits, Mask, Weights, best_of, distinct, largest, ratio
from ragwhy.core.progress import tracked
from ragwhy.core.run import Row
from ragwhy.core.tokens import FIGURE, KIND_SHIFT, MARK, Places, Terms, keys
from ragwhy.metrics import contradiction
from ragwhy.metrics.citations import cited, strip_citations

T = TypeVar("T", bound=tuple[object, ...])

BATCH = 400_000  # Rows are measured in batches of about this many terms.
PARAPHRASE = 0.5  # A claim that shares this much with its passages is a paraphrase of them.
SAME_PASSAGE = 0.7  # Two passages match if the longer holds this share of the shorter.
KEY_WEIGHT = 2  # A reference's numbers and names weigh more, since no rewording may lose them.
LEAST_PART = 12  # A chunk of a labelled passage needs this many terms, so that a stray heading does not match.


class Fields:
    """A run's texts, by their numbers in the index."""

    def __init__(self, index: TextIndex, rows: Sequence[Row]) -> None:
        references = [strip_citations(row.reference) if row.reference else "" for row in rows]
        answers = [strip_citations(row.answer) if row.answer and not row.error else "" for row in rows]
        for i, reference in enumerate(references):
            answers[i] = in_notation_of([*(rows[i].contexts or ()), reference], answers[i])
            if reference is not rows[i].reference and not any(map(str.isalnum, reference)) and rows[i].reference:
                references[i], answers[i] = (
                    rows[i].reference or "",
                    rows[i].answer or "",
                )  # The reference is only a link.
        self.question = index.add([row.question for row in rows])
        self.reference, self.answer = index.add(references), index.add(answers)
        self.passages = index.add_lists([row.contexts or () for row in rows])
        citations = [[*cited(row)] for row in rows]
        self.cited = index.add_lists([[claim for claim, _ in claims] for claims in citations])
        self.cited_ranks = [ranks for claims in citations for _, ranks in claims]
        self.names = index.add([" ".join(row.context_ids) if row.answer and row.context_ids else "" for row in rows])
        self.labelled = index.add_lists(
            [(row.relevant_passages and [*dict.fromkeys(row.relevant_passages)]) or () for row in rows]
        )
        self.alternatives = index.add_lists([row.other_references for row in rows])
        # What the passages should hold: the reference, or else the labelled passages.
        self.evidence = self.reference.copy()
        unreferenced = np.flatnonzero((self.reference == 0) & (self.labelled.sizes > 0))
        self.evidence[unreferenced] = index.add(
            " ".join(rows[i].relevant_passages or ()) for i in unreferenced.tolist()
        )
        self.has_passages = np.array([row.contexts is not None for row in rows], bool)

    def choose_references(self, index: TextIndex, weights: Weights) -> None:
        """Of a row's alternative references, take the one that its answer has most of, and likewise its passages."""
        rows = np.flatnonzero(self.alternatives.sizes)
        others = self.alternatives.take(rows)
        texts, owners = np.append(self.reference[rows], others.texts), np.append(np.arange(len(rows)), others.rows)
        bag = Bag.of(*index.text_terms(texts), owners, weights)
        for chosen, lists in ((self.reference, Lists.of(self.answer[rows])), (self.evidence, self.passages.take(rows))):
            share = np.nan_to_num(bag.share(Haystack(index, lists).find(bag).matched))
            chosen[rows] = texts[best_of(owners, 1 + share, len(rows))]


class RowOverlaps(NamedTuple):
    """One item for each row. A share is of a text's weight, and is NaN where the text is empty."""

    evidence_found: Array  # The share of the reference that the passages hold.
    evidence_ranked: Array  # The best passage's share of it, divided by its rank.
    question_found: Array  # The share of the question that the passages hold.
    question_repeated: Array  # The share of the question that the answer holds.
    question_in_source: Array  # The share of the question that the answer's source passage holds.
    expected: Array  # The weight of what the reference says beyond the question.
    shared: Array  # How much of that weight the answer has.
    facts: Array  # How much of `shared` is numbers and names.
    key_passage: Places  # The rank, from 0, of the most relevant passage; -1 for none.
    sentences: Places  # How many sentences the answer has.


class SentenceOverlaps(NamedTuple):
    """One entry for each sentence of each answer."""

    sentence: Places  # Its number in the index.
    quoted: Array  # The share of it that the nearest sentence of the passages holds.
    restates: Mask  # That sentence lacks at most one of its terms.
    denies_passage: Mask
    expected: Array  # How much of its weight the nearest sentence of the reference holds.
    denies_reference: Mask
    terms: Places  # How many distinct terms it has.


class TermOverlaps(NamedTuple):
    """One entry for each distinct term of each sentence of each answer."""

    term: Terms
    weight: Array
    asked: Mask  # It occurs in the question.
    referenced: Mask  # It occurs in the reference.
    unsourced: Mask  # It occurs in neither the passages nor the question.
    key: Mask  # It is a number or a name.


class Overlaps(NamedTuple):
    rows: RowOverlaps
    sentences: SentenceOverlaps
    terms: TermOverlaps
    label_ranks: Places  # For each labelled passage, the rank of the first passage that matches it; 0 for none.


def measure_overlaps(index: TextIndex, weights: Weights, fields: Fields) -> Overlaps:
    sizes = np.bincount(fields.passages.rows, index.text_lengths(fields.passages.texts), len(fields.question))
    parts = batches(sizes.astype(np.intp) + 10 * index.text_lengths(fields.answer) + 100, BATCH)
    slices = zip(parts, fields.passages.split(parts), fields.labelled.split(parts), strict=True)
    measured = (_Batch(index, weights, fields, *batch).measure() for batch in slices)
    rows, sentences, terms, labels = zip(*tracked("Scoring, in batches", measured, len(parts)), strict=True)
    return Overlaps(_joined(rows), _joined(sentences), _joined(terms), np.concatenate(labels))


def _joined(parts: Sequence[T]) -> T:
    return type(parts[0])(*map(np.concatenate, zip(*parts, strict=True)))


def _facts(bag: Bag, opening: Terms) -> Mask:
    """Numbers, and words with a capital that do not open their text."""
    return np.asarray((bag.term >> KIND_SHIFT == FIGURE) | (bag.capitals & (keys(bag.term) != opening[bag.owner])))


class _Batch:
    def __init__(
        self, index: TextIndex, weights: Weights, fields: Fields, part: slice, passages: Lists, labelled: Lists
    ) -> None:
        self.index, self.weights, self.labelled = index, weights, labelled
        self.question, self.reference = fields.question[part], fields.reference[part]
        self.answer, evidence = fields.answer[part], fields.evidence[part]
        self.rows = np.arange(len(self.question))
        self.asking = Haystack(index, Lists.of(self.question))
        self.naming = Haystack(index, Lists.of(fields.names[part]))
        self.asked, self.expected = self._bag(self.question, self.rows), self._beyond_question(self.reference)
        self.needed = self.expected if (evidence == self.reference).all() else self._beyond_question(evidence)
        self.sentences, self.counts = index.sentences_of(self.answer)
        self.answer_terms = Bag.of(*index.sentence_terms(self.sentences), np.repeat(self.rows, self.counts), weights)
        self.labels = self._bag(labelled.texts, labelled.rows)
        self.passages = Haystack(index, passages, [self.asked, self.needed, self.answer_terms, self.labels])

    def measure(self) -> Overlaps:
        size, lists = len(self.rows), self.passages.lists
        asked, expected, evidence = self.asked, self.expected, self.needed
        has_asked, has_evidence = self.passages.find(asked), self.passages.find(evidence)
        # These bags have one owner for each row, so `by_text` gives one value per passage, in the order of `lists`.
        asked_by_passage, evidence_by_passage = (
            np.nan_to_num(ratio(hits.by_text()[2], hits.bag.total()[lists.rows])) for hits in (has_asked, has_evidence)
        )
        rank = np.arange(len(lists.texts)) - lists.starts[lists.rows]
        evidence_found = evidence.share(has_evidence.matched)
        sentences, terms, source = self._answers(evidence_found)
        row_of, sourced = self.answer_terms.rows, (sentences.quoted >= PARAPHRASE) & (source >= 0)
        answering = Haystack(self.index, Lists.of(self.answer))
        answered = answering.find(expected).matched
        rows = RowOverlaps(
            evidence_found=evidence_found,
            evidence_ranked=largest(lists.rows, evidence_by_passage / (rank + 1), size) + 0 * evidence_found,
            question_found=asked.share(has_asked.matched),
            question_repeated=asked.share(answering.find(asked).matched),
            question_in_source=largest(
                row_of[sourced], asked_by_passage[self.passages.place_of[source[sourced]]], size
            ),
            expected=expected.total(),
            shared=expected.total(answered),
            facts=expected.total(answered & _facts(expected, self._opening(self.index.text_starts[self.reference]))),
            key_passage=np.append(rank, -1)[best_of(lists.rows, 1 + 2 * evidence_by_passage + asked_by_passage, size)],
            sentences=self.counts,
        )
        return Overlaps(rows, sentences, terms, self._label_ranks(rank))

    def _bag(self, texts: Places, rows: Places) -> Bag:
        return Bag.of(*self.index.text_terms(texts), rows, self.weights)

    def _opening(self, starts: Places) -> Terms:
        return keys(self.index.terms.take(starts, mode="clip")) if len(self.index.terms) else starts.astype(np.uint32)

    def _beyond_question(self, texts: Places) -> Bag:
        bag = self._bag(texts, self.rows)
        new = ~self.asking.find(bag).matched
        bag = bag._replace(weight=bag.weight * np.where(bag.figures | bag.capitals, KEY_WEIGHT, 1))
        return bag.where(new | (bag.count(new) == 0)[bag.owner])

    def _answers(self, evidence_found: Array) -> tuple[SentenceOverlaps, TermOverlaps, Places]:
        sentences, bag = self.sentences, self.answer_terms
        key = _facts(bag, self._opening(self.index.sentence_starts[sentences])) & (bag.term & MARK != 0)
        in_passages = self.passages.find(bag)
        in_reference = Haystack(self.index, Lists.of(self.reference)).find(bag)
        asked = self.asking.find(bag).matched
        # If the passages contain the reference, an answer's words from the reference count as supported by them.
        reworded = in_reference.matched & ~bag.figures & (evidence_found >= PARAPHRASE)[bag.rows[bag.owner]]
        bare = (bag.count(~in_reference.matched | bag.figures) == 0) & (
            np.bincount(bag.owner, minlength=len(sentences)) == 1
        )
        reworded |= bare[bag.owner]  # An answer such as "Yes" needs no passage.
        unsourced = ~(in_passages.matched | asked | reworded | self.naming.find(bag).matched)
        source, quoted, denies_passage = self._align(sentences, in_passages, key)
        _, expected, denies_reference = self._align(sentences, in_reference, key)
        by_sentence = SentenceOverlaps(
            sentence=sentences,
            quoted=np.where(bare, 1, bag.share(quoted)),
            restates=bag.count(~quoted) <= 1,
            denies_passage=denies_passage,
            expected=bag.total(expected),
            denies_reference=denies_reference,
            terms=np.bincount(bag.owner, minlength=len(sentences)),
        )
        return by_sentence, TermOverlaps(bag.term, bag.weight, asked, in_reference.matched, unsourced, key), source

    def _align(self, sentences: Places, hits: Hits, key: Mask) -> tuple[Places, Mask, Mask]:
        """Each sentence's nearest one in the haystack, the terms that they share, and whether it says otherwise."""
        nearest, inside = hits.nearest()
        sources = np.append(hits.haystack.sentences, -1)[nearest]
        return nearest, inside, contradiction.denies(self.index, sentences, sources, hits.bag, inside, key)

    def _label_ranks(self, rank: Places) -> Places:
        """A passage matches a labelled one if either holds most of the other."""
        labelled, lists = self.labelled, self.passages.lists
        if not len(labelled.texts):
            return np.zeros(0, np.intp)
        label, passage, shared = self.passages.find(self.labels).by_text()
        whole = shared >= SAME_PASSAGE * self.labels.total()[label] + 1e-12
        closeness, size = 1 / (rank + 1), len(labelled.texts)
        first = largest(label[whole], closeness[passage[whole]], size)
        # Weighing passages is slow, so only those are weighed that could raise a rank.
        candidates = distinct(passage[closeness[passage] > first[label]])
        candidates = candidates[self.index.text_lengths(lists.texts[candidates]) >= LEAST_PART]
        chunks = self._bag(lists.texts[candidates], lists.rows[candidates])
        chunk, source, shared = Haystack(self.index, labelled).find(chunks).by_text()
        part = shared >= SAME_PASSAGE * chunks.total()[chunk]
        first = np.maximum(first, largest(source[part], closeness[candidates[chunk[part]]], size))
        return np.asarray(np.round(np.nan_to_num(ratio(np.ones(len(first)), first))), np.intp)
