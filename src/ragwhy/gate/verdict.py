"""Turns a comparison into a pass or a failure."""

from contextlib import suppress

import numpy as np

from ragwhy.core.errors import CannotCompare
from ragwhy.core.settings import Settings
from ragwhy.gate import rule, statistics
from ragwhy.gate.comparison import Comparison
from ragwhy.gate.gaps import check_coverage, check_gaps, check_ids_match, count_measured
from ragwhy.gate.limits import check_measured
from ragwhy.gate.question_changes import changed_questions, decisive_metrics
from ragwhy.gate.results import Gate, MetricChange, RunInfo, State
from ragwhy.gate.statistics import Array
from ragwhy.metrics.health import ERRORS, LATENCY, figure


def decide(comparison: Comparison, settings: Settings) -> Gate:
    """The head must pass under the baseline's labels, and then under its own."""
    verdict = _decide(comparison, settings)
    if verdict.passed and comparison.own_labels:
        with suppress(CannotCompare):  # The head's labels may leave too little to measure, which is not a failure.
            if not (under_own := _decide(comparison.own_labels, settings)).passed:
                return under_own
    return verdict


def _decide(comparison: Comparison, settings: Settings) -> Gate:
    check_ids_match(comparison)
    gains = {metric.name: comparison.gain(metric.name) for metric in comparison.measured()}
    check_measured(gains, settings)
    metrics, slices = rule.assess(comparison, gains, settings)
    by_name = {change.name: change for change in metrics}
    _add_intervals(metrics, gains)
    _check_errors(comparison, by_name[ERRORS.name], settings)
    if settings.max_latency is not None:
        _check_latency(comparison, by_name[LATENCY.name], settings.max_latency)
    if settings.max_worse is not None:
        _check_single_questions(comparison, metrics, settings.max_worse)
    failed = [change for change in (*metrics, *slices) if change.status == "fail"]
    gaps = check_gaps(comparison, gains, settings, bool(failed))
    measured = count_measured(comparison)
    if not failed:
        check_coverage(comparison, measured, settings)
    decisive = decisive_metrics(metrics, slices)
    return Gate(
        passed=not failed,
        state=state(metrics, failed),
        reasons=reasons(failed),
        metrics=metrics,
        slices=slices,
        hurt=list(changed_questions(comparison, decisive, -1).values()),
        helped=len(changed_questions(comparison, decisive, 1)),
        questions=len(comparison.questions),
        measured=measured,
        new_questions=comparison.new_questions,
        skipped_questions=comparison.skipped_questions,
        unmeasured={name: m.needs for name, m in comparison.metrics.items() if name not in gains and m.needs},
        notices=[*comparison.notices(), *gaps],
        baselines=[RunInfo.of(side.run) for side in comparison.baselines],
        head=RunInfo.of(comparison.head.run),
    )


def reasons(failed: list[MetricChange]) -> list[str]:
    """One line for each rule that was broken, naming its worst metric."""
    groups: dict[tuple[str | None, str, str], list[MetricChange]] = {}
    for change in sorted(failed, key=lambda change: (change.tag is not None, -change.share)):
        groups.setdefault((change.tag, change.stage if change.tag is None else "", change.reason), []).append(change)
    return [
        ("" if worst.tag is None else f"within '{worst.tag}', ")
        + f"{worst.name} went from {figure(worst.name, worst.baseline)} "
        + f"to {figure(worst.name, worst.head)}: {worst.reason}"
        + (f" (and {len(others)} more like it)" if others else "")
        for worst, *others in groups.values()
    ]


def state(metrics: list[MetricChange], failed: list[MetricChange]) -> State:
    stages = {change.stage for change in failed}
    answers = [change for change in metrics if change.gated and change.stage == "generation"]
    if not stages:
        return "stable"
    if "retrieval" not in stages:
        return "generation_only" if "generation" in stages else "pipeline"
    if not answers:
        return "retrieval_only"
    fell = "generation" in stages or any(change.status == "inconclusive" for change in answers)
    return "visible" if fell else "silent"


def _add_intervals(metrics: list[MetricChange], gains: dict[str, Array]) -> None:
    intervals = statistics.intervals(np.column_stack([gains[change.name] for change in metrics]))
    for change, (low, high) in zip(metrics, intervals, strict=True):
        change.low, change.high = (low, high) if change.higher_is_better else (0 - high, 0 - low)
        if change.status == "ok" and low > 0 and -change.share >= rule.LEAST_DROP:
            change.status = "improved"


def _check_errors(comparison: Comparison, change: MetricChange, settings: Settings) -> None:
    rows = len(comparison.head.question_of)
    # Both error rates are scaled to the head's rows, since the runs may repeat their questions unequally often.
    before, after = round(change.baseline * rows, 6), round(change.head * rows, 6)
    if after > before + settings.allow_errors:
        change.fail(f"{after:.0f} calls failed, against {before:.0f} in the baseline")


def _check_latency(comparison: Comparison, change: MetricChange, limit: float) -> None:
    slow = float(np.nanpercentile(comparison.head.scored.values[LATENCY.name], 95))
    if slow > limit:
        change.gated = True
        change.fail(f"its 95th percentile of {slow:.2f} s is over the limit of {limit:g} s")


def _check_single_questions(comparison: Comparison, metrics: list[MetricChange], cap: int) -> None:
    gated = [change for change in metrics if change.gated]
    hurt = changed_questions(comparison, [change.name for change in gated], -1)
    if len(hurt) > cap:
        leading = {next(iter(moved.changes)) for moved in hurt.values()}
        for change in gated:
            if change.name in leading and change.status != "fail":
                change.fail(f"{len(hurt)} questions got worse, where {cap} may")
