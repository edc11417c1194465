"""Measures whether one run's passages still hold the evidence that the other run's passages had."""

import numpy as np

from ragwhy.core.index import Lists, batches, in_threads
from ragwhy.core.overlap import Array, Bag, Haystack, Mask, largest
from ragwhy.core.tokens import Places
from ragwhy.metrics.analysis import Analysis
from ragwhy.metrics.overlaps import BATCH

INTACT = 0.85  # This share of the reference's terms must remain; the rest may have been chance matches.
SOURCE = 0.7  # The same share for the answer's terms is lower, since the answer may use passages that it did not need.


def keeps_evidence(one: Analysis, rows: Places, other: Analysis, other_rows: Places) -> tuple[Mask, Mask]:
    """For each pair of rows, whether the second's passages hold the evidence of the first's, and the reverse."""

    def measure(part: slice) -> tuple[Mask, Mask]:
        sides = [
            (run, at[part], Haystack(run.index, run.fields.passages.take(at[part])))
            for run, at in ((one, rows), (other, other_rows))
        ]
        return _keeps(*sides[0], sides[1][2]), _keeps(*sides[1], sides[0][2])

    sizes = np.bincount(one.fields.passages.rows, one.index.sizes[one.fields.passages.texts], len(one.rows))
    kept, had = zip(
        *in_threads("Following the evidence", measure, batches(sizes[rows].astype(np.intp) + 200, BATCH)), strict=True
    )
    return np.concatenate(kept), np.concatenate(had)


def _keeps(run: Analysis, rows: Places, passages: Haystack, others: Haystack) -> Mask:
    """Whether the other passages keep the terms of the reference and the answer that these passages hold."""
    index, fields, size = run.index, run.fields, len(rows)
    answers = np.where(run.silent[rows], 0, fields.answer[rows])
    texts = Lists.of(fields.evidence[rows], answers, fields.question[rows])
    bag = Bag.of(*index.text_terms(texts.texts), texts.rows, run.weights)
    present = passages.find(bag)
    remains = others.find(bag := bag.where(present.matched))
    reference, source, _ = np.nan_to_num(bag.share(remains.matched), nan=1).reshape(size, 3).T
    # A model finds the evidence by the question's words near it, so both must still occur in a single passage.
    best = [
        largest(side.lists.rows, _by_passage(side, *hits.by_text()), size)
        for side, hits in ((passages, present), (others, remains))
    ]
    return np.asarray((reference >= INTACT) & (source >= SOURCE) & (best[1] >= INTACT * best[0]))


def _by_passage(haystack: Haystack, owner: Places, place: Places, weight: Array) -> Array:
    """The weight of reference and question terms in each passage. Each row owns three texts; the answer is skipped."""
    return np.bincount(place, weight * (owner % 3 != 1), len(haystack.lists.texts)).astype(float)


def claims_supported_by(run: Analysis, rows: Places, other: Analysis, other_rows: Places) -> Mask:
    """A mask of the answers' terms that are missing from their own passages but present in the other run's."""
    bag, supported = run.answers.bag, np.zeros(len(run.answers.bag.term), bool)
    partner = np.full(len(run.rows), -1)
    partner[rows] = other_rows
    unsourced = np.flatnonzero(run.answers.terms.unsourced & (partner[bag.rows[bag.owner]] >= 0))
    for start in range(0, len(unsourced), BATCH // 200):
        entries = unsourced[start : start + BATCH // 200]
        batch_rows, owner = np.unique(bag.rows[bag.owner[entries]], return_inverse=True)
        terms = Bag(owner, bag.term[entries], bag.weight[entries], np.arange(len(batch_rows)))
        supported[entries] = Haystack(other.index, other.fields.passages.take(partner[batch_rows])).find(terms).matched
    return supported
