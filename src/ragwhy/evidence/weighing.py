"""Tests whether the loss under each finding's mask is more than chance, and picks the finding that explains it."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from ragwhy.core.overlap import Array, Mask
from ragwhy.evidence.case import Case
from ragwhy.evidence.finding import Finding, Probe, Specificity, share
from ragwhy.gate.rule import LEAST_DROP
from ragwhy.gate.statistics import max_t

GOOD_FIT = 0.75  # A finding with at least this `fit` outranks a less specific finding.
WEAK_FIT = 0.55  # A finding that fits its kind this well is worth naming as a runner-up.
MOST = 0.5  # The share of a loss that a finding must explain to replace or rival another, or to get high confidence.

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
    def fits_kind(self) -> bool:
        return self.finding.fit >= GOOD_FIT

    @property
    def specificity(self) -> Specificity:
        return self.finding.specificity or self.probe.specificity

    @property
    def rank(self) -> float:
        """A finding that fits its kind badly comes after even the least specific kind."""
        return self.specificity if self.fits_kind else self.finding.fit - 1


def weigh(case: Case, candidates: list[Candidate], columns: list[Array], eligible: list[Mask]) -> list[Weighed]:
    """Test each candidate on its eligible pairs against every column of losses. `columns[0]` is the stage's total."""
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
    best = max(weighed, key=lambda item: (item.fits_kind, item.explained))
    while within := [
        other
        for other in weighed
        if other.rank > best.rank and other.loss[best.finding.mask].sum() >= MOST * best.explained
    ]:
        best = max(within, key=lambda item: (item.explained, item.rank))
    return best


def runner_up(best: Weighed, weighed: Sequence[Weighed]) -> Weighed | None:
    """A finding of another kind with a comparable loss that covers other questions, or that could be the real cause."""

    def competes(other: Weighed) -> bool:
        if other.probe.kind == best.probe.kind:
            return False
        if other.explained < MOST * best.explained or other.finding.fit < WEAK_FIT:
            return False
        apart = other.loss[~best.finding.mask].sum() >= MOST * best.explained and other.specificity > 0
        return apart or other.specificity > best.specificity or not best.fits_kind

    return max(filter(competes, weighed), key=lambda item: item.explained, default=None)
