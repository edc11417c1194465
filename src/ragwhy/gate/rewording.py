"""Finds the answers whose word overlap fell only because they say the same thing in other words."""

from collections.abc import Callable

import numpy as np

from ragwhy.core.overlap import Array, Mask, firsts
from ragwhy.gate.comparison import Comparison, Side
from ragwhy.metrics import lexical
from ragwhy.metrics.analysis import Analysis
from ragwhy.metrics.language import find_switches

LEAST_LENGTH = 0.7  # An answer that shrank below this share of its length may have left something out.
ADVICE = "may be only a change of wording; a judge would settle it: add --judge-model MODEL"


def rewritten(comparison: Comparison) -> Mask:
    """The questions whose two answers use different terms. Order, case and boilerplate do not count."""

    def fingerprint(side: Side) -> Array:
        answers = side.scored.analysis.answers
        mixed = np.sin(answers.bag.term) * answers.counted  # The sum of the ids' sines is a cheap hash of a set.
        return side.mean(answers.per_row(np.bincount(answers.bag.owner, mixed, len(answers.row_of))))

    return np.asarray(np.abs(fingerprint(comparison.baselines[0]) - fingerprint(comparison.head)) > 1e-9)


def discount_rewording(comparison: Comparison, name: str, gain: Array) -> Array:
    """A metric's gains, with zero for each answer that only changed its words."""
    if name not in (lexical.FAITHFULNESS.name, lexical.CORRECTNESS.name) or not np.nansum(np.abs(gain)):
        return gain
    return gain * ~reworded(comparison, name)


def reworded(comparison: Comparison, name: str) -> Mask:
    """The questions whose lower-scoring answer, in either run, has no fault that the other answer lacks."""
    head_is_lower, sides = comparison.gain(name) < 0, (comparison.baselines[0], comparison.head)

    def both(measure: Callable[[Analysis], Array | Mask]) -> tuple[Array, Array]:
        """The measure of the lower-scoring answer, and that of the other."""
        before, after = (side.mean(np.nan_to_num(measure(side.scored.analysis) * 1.0)) for side in sides)
        return np.where(head_is_lower, after, before), np.where(head_is_lower, before, after)

    invents_more = np.greater(*both(lambda run: run.answers.per_row(lexical.invents(run.answers))))
    denies_more = np.greater(*both(lambda run: run.answers.per_row(run.answers.sentences.denies_reference)))
    broken, _ = both(lambda run: run.silent | (run.defects != "") | (run.answers.per_row(run.answers.is_claim) == 0))
    earlier, later = (np.flatnonzero(firsts(side.question_of)) for side in sides)
    other_language = np.logical_or(*find_switches(sides[0].scored.analysis, earlier, sides[1].scored.analysis, later))
    faultless = ~(invents_more | denies_more | (broken != 0) | other_language)
    if name == lexical.FAITHFULNESS.name:
        return np.asarray(faultless)
    facts, other_facts = both(lambda run: run.overlaps.rows.facts)
    recall, other_recall = both(lexical.recalled)
    length, other_length = both(lambda run: run.index.sizes[run.fields.answer].astype(float))
    new_words, _ = both(lambda run: run.answers.per_row(run.answers.bag.total(run.answers.terms.unsourced)))
    keeps_the_gist = (facts > 0) | ((2 * recall >= other_recall) & (recall > 0))
    paraphrases = (new_words > 0) & keeps_the_gist & (length >= LEAST_LENGTH * other_length)
    return np.asarray(faultless & (facts >= other_facts) & (paraphrases | (recall >= other_recall)))
