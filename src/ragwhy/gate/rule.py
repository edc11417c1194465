"""Gives each metric its status by the default rule, in which a larger drop needs less certainty.

A bare threshold fails on the noise of sampled answers, and a bare significance test passes large drops in a small
golden set. So a drop fails if its p-value is at most BASE_P_VALUE plus the square of the drop.
"""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from ragwhy.core.progress import tracked
from ragwhy.core.settings import Settings
from ragwhy.gate import rewording, statistics
from ragwhy.gate.comparison import Comparison
from ragwhy.gate.limits import apply_limits, limit_for
from ragwhy.gate.results import MetricChange
from ragwhy.gate.statistics import Array
from ragwhy.metrics import Metric
from ragwhy.metrics.health import ERRORS

LEAST_DROP = 0.02  # A smaller drop never fails. Like the other drops here, it is a share of the scale.
TOLERANCE = 0.05  # A larger drop is at least inconclusive.
BASE_P_VALUE = 0.005  # Within a tag nothing is added to this, since small groups often show large drops.
LEAST_CHANGED_IN_TAG = 8  # Fewer changed questions can never reach that p-value.
LARGE_IN_TAG = 0.2  # A larger drop within a tag is reported as inconclusive.
CLEAN_SWEEP = 5  # This many losses and no gain happen by chance once in 32 times.

Members = NDArray[np.intp]


def assess(
    comparison: Comparison, gains: Mapping[str, Array], settings: Settings
) -> tuple[list[MetricChange], list[MetricChange]]:
    """Every metric's change over all questions, and every gated one's within each tag."""
    all_questions = np.arange(len(comparison.questions))
    overall = [_change(comparison, comparison.metrics[name], gain, all_questions) for name, gain in gains.items()]
    tested = [change for change in overall if change.gated and change.name != ERRORS.name]
    tags = _tags(comparison)
    slices = [
        _change(comparison, comparison.metrics[change.name], gains[change.name], members, tag)
        for tag, members in tracked("Comparing the tags", tags.items())
        for change in tested
        if not np.isnan(gains[change.name][members]).all()
    ]
    default_rule = {change.name for change in tested if limit_for(change, settings.threshold) is None}
    # Word overlap falls when a model says the same in other words, which is no evidence of harm.
    harm = {name: gains[name] for name in default_rule}
    if not settings.strict:
        harm = {name: rewording.discount_rewording(comparison, name, gain) for name, gain in harm.items()}
    _test_for_chance([change for change in tested if change.name in default_rule], harm, {None: all_questions})
    moving = [
        change
        for change in slices
        if change.name in default_rule and change.worse + change.better >= LEAST_CHANGED_IN_TAG
    ]
    _test_for_chance(moving, harm, tags)
    for change in slices:
        if change.status == "ok" and change.worse > 1 and change.share > LARGE_IN_TAG:
            change.status, change.reason = "inconclusive", "too few questions in this tag to rule out chance"
    for change in tested:
        if change.name in default_rule and change.status == "ok" and change.share > TOLERANCE + 1e-9:
            _judge_large_drop(comparison, change, gains[change.name], harm[change.name], settings)
    for change in overall:
        apply_limits(change, settings)
        if not comparison.metrics[change.name].direction_known and change.status == "ok":
            _ask_for_direction(change, gains[change.name], settings)
    return overall, slices


def _change(
    comparison: Comparison, metric: Metric, gain: Array, members: Members, tag: str | None = None
) -> MetricChange:
    paired = members[~np.isnan(gain[members])]
    moves, size = gain[paired], len(paired)
    baseline = float(comparison.before[metric.name][paired].sum() / size)
    delta = float(moves.sum() / size) * metric.sign
    return MetricChange(
        name=metric.name,
        stage=metric.stage,
        baseline=round(baseline, 10),
        head=round(baseline + delta, 10) + 0.0,
        delta=round(delta, 10) + 0.0,  # Adding zero turns -0.0 into 0.0.
        gated=metric.gated,
        higher_is_better=metric.higher_is_better,
        questions=size,
        better=int(np.count_nonzero(moves > 0)),
        worse=int(np.count_nonzero(moves < 0)),
        tag=tag,
        scale=metric.scale,
    )


def _tags(comparison: Comparison) -> dict[str | None, Members]:
    members = defaultdict(set)
    for side in (comparison.baselines[0], comparison.head):
        for question, row in zip(side.question_of.tolist(), side.scored.rows, strict=True):
            for tag in row.tags:
                members[tag].add(question)
    return {tag: np.array(sorted(members[tag])) for tag in sorted(members)}


def _test_for_chance(
    changes: list[MetricChange], gains: Mapping[str, Array], groups: Mapping[str | None, Members]
) -> None:
    if not any(change.share >= LEAST_DROP for change in changes):
        return
    drops = {name: -np.nan_to_num(gain) for name, gain in gains.items()}
    spread = {name: float(np.sqrt(np.mean(drop**2))) or 1.0 for name, drop in drops.items()}

    def scaled(change: MetricChange) -> Array:
        # Dividing by the spread over all questions makes one tag's collapse stand out from the other tags' noise.
        members, drop = groups[change.tag], drops[change.name]
        return statistics.pool(drop[members] / spread[change.name] / np.sqrt(len(members)), members, len(drop))

    for change, p_value in zip(changes, statistics.max_t(map(scaled, changes)), strict=True):
        change.p_value = p_value
        drop = -np.nanmean(gains[change.name][groups[change.tag]]) / change.scale
        # The drop is averaged over all questions, so that a score which only a few have does not loosen the test.
        overall = drop * change.questions / len(gains[change.name]) if change.tag is None else 0
        if drop >= LEAST_DROP and p_value <= BASE_P_VALUE + overall**2:
            change.fail("worse than chance explains")


def _judge_large_drop(
    comparison: Comparison, change: MetricChange, gain: Array, harm: Array, settings: Settings
) -> None:
    """Judge a large drop that was not significant: it is inconclusive in a noisy score, and fails in an exact one."""
    baselines = [side.values(change.name) for side in comparison.baselines]
    if comparison.metrics[change.name].sampled or np.nansum(np.ptp(baselines, axis=0)):
        change.status = "fail" if settings.strict else "inconclusive"
        needed = statistics.questions_to_settle(gain[~np.isnan(gain)])
        is_wording = 2 * np.nansum(harm) > np.nansum(gain)
        change.reason = rewording.ADVICE if is_wording else f"could be chance; about {needed} questions would settle it"
    elif change.worse > 1:
        change.fail(f"worse by more than {TOLERANCE * change.scale:.2f}, in a score that owes nothing to chance")


def _ask_for_direction(change: MetricChange, gain: Array, settings: Settings) -> None:
    """Flag a column that clearly changed when we do not know which direction is better, since it may be worse."""
    move = np.nan_to_num(gain) * np.sign(change.delta) / (np.sqrt(np.nansum(gain**2)) or 1)
    if abs(change.share) > TOLERANCE and statistics.max_t([move])[0] <= 2**-CLEAN_SWEEP:
        change.status = "fail" if settings.strict else "inconclusive"
        change.reason = "is not known to be good or bad: name it in --gate, --lower-is-better or --ignore"
