"""Tests whether the loss under each finding's mask is more than chance, and picks the finding that explains it."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from ragwhy.core.overlap import Array, Mask
from ragwhy.evidence.case import Case
from ragwhy.evidence.finding import Finding, Probe, Specificity, share
from ragwhy.gate.rule import LEAST_DROP
from ragwhy.gate.statistics import max_t

PLAIN = 0.75  # A finding that fits its kind this well outranks a less specific one.
FAINT = 0.55  # A finding that fits its kind this well is worth naming as a runner-up.
MOST = 0.5  # A finding must explain this share of a loss to replace a wider one, to rival it, or for high confidence.

Candidate = tuple[Probe, Finding]


class Weighed(Struct, eq=False):
    probe: Probe
    finding: Finding
    loss: Array  # Each pair's loss under the mask, and zero elsewhere.
    explained: float  # The sum of that loss.
    mean_loss: float  # Its mean over the pairs that could show the finding.
    share: float  # Its share of the stage's loss.
    p_value: float = 1.0

    @property
    def plain(self) -> bool:
        return self.finding.plainness >= PLAIN

    @property
    def specificity(self) -> Specificity:
        return self.finding.specificity or self.probe.specificity

    @property
    def rank(self) -> float:
        """A finding that fits its kind badly comes after even the least specific kind."""
        return self.specificity if self.plain else self.finding.plainness - 1


def weigh(case: Case, candidates: list[Candidate], columns: list[Array], eligible: list[Mask]) -> list[Weighed]:
    """Test each candidate, among its eligible pairs, on every column of losses. The first is the whole stage's."""
    tests, owners, weighed = [], [], []
    for number, ((probe, finding), allowed) in enumerate(zip(candidates, eligible, strict=True)):
        losses = np.nan_to_num(finding.losses or columns) * allowed
        for column in losses:
            by_question = case.comparison.head.mean(column * finding.mask)
            if by_question.sum() >= LEAST_DROP * max(case.questions(allowed), 1):
                tests.append(by_question / np.sqrt((by_question**2).sum()))
                owners.append(number)
        loss = losses[0] * finding.mask
        mean_loss, part = share(loss.sum(), allowed.sum()), share(loss.sum(), losses[0].sum())
        weighed.append(Weighed(probe, finding, loss, loss.sum(), mean_loss, part))
    for number, p_value in zip(owners, max_t(tests), strict=True):
        weighed[number].p_value = min(weighed[number].p_value, p_value)
    return weighed


def choose(weighed: Sequence[Weighed]) -> Weighed:
    """The finding that explains most loss, or a more specific one that explains most of that same loss."""
    best = max(weighed, key=lambda item: (item.plain, item.explained))
    while within := [
        other
        for other in weighed
        if other.rank > best.rank and other.loss[best.finding.mask].sum() >= MOST * best.explained
    ]:
        best = max(within, key=lambda item: (item.explained, item.rank))
    return best


def runner_up(best: Weighed, weighed: Sequence[Weighed]) -> Weighed | None:
    """A finding of another kind that explains a like amount, and lost only by its fit or covers other questions."""

    def competes(other: Weighed) -> bool:
        if other.probe.kind == best.probe.kind:
            return False
        if other.explained < MOST * best.explained or other.finding.plainness < FAINT:
            return False
        apart = other.loss[~best.finding.mask].sum() >= MOST * best.explained and other.specificity > 0
        return apart or other.specificity > best.specificity or not best.plain

    return max(filter(competes, weighed), key=lambda item: item.explained, default=None)
