"""Turns a comparison into a pass or a failure, or refuses to when too much is unknown."""

import numpy as np

from ragwhy.errors import CannotCompare
from ragwhy.gate import rule, statistics
from ragwhy.gate.comparison import Comparison
from ragwhy.gate.movers import movers
from ragwhy.gate.results import Gate, MetricChange, RunInfo, State
from ragwhy.gate.statistics import Array
from ragwhy.metrics.health import ERRORS, RETRIEVED
from ragwhy.run import Run
from ragwhy.settings import Settings

LEAST_GAPS = 5  # fewer losses than this are never significant on their own


def decide(comparison: Comparison, settings: Settings) -> Gate:
    gains = {metric.name: comparison.gain(metric.name) for metric in comparison.measured()}
    metrics, slices = rule.assess(comparison, gains, settings)
    _add_intervals(metrics, gains)
    _check_errors(comparison, next(change for change in metrics if change.name == ERRORS.name), settings)
    failed = [change for change in (*metrics, *slices) if change.status == "fail"]
    gaps = _check_gaps(comparison, gains, settings, bool(failed))
    decisive = dict.fromkeys(change.name for change in failed or metrics if change.gated)
    return Gate(
        passed=not failed,
        state=_state(metrics, failed),
        reasons=[_reason(change) for change in failed],
        metrics=metrics,
        slices=slices,
        hurt=list(movers(comparison, list(decisive), -1).values()),
        questions=len(comparison.questions),
        new_questions=comparison.new_questions,
        skipped_questions=comparison.skipped_questions,
        unmeasured={name: m.needs for name, m in comparison.metrics.items() if name not in gains and m.needs},
        notices=[*comparison.notices(), *gaps],
        baselines=[_info(side.run) for side in comparison.baselines],
        head=_info(comparison.head.run),
    )


def _info(run: Run) -> RunInfo:
    return RunInfo(run.source, run.sha256, len(run.rows), run.label, run.commit)


def _reason(change: MetricChange) -> str:
    where = f" within '{change.tag}'" if change.tag is not None else ""
    return f"{change.name}{where} went from {change.baseline:.3f} to {change.head:.3f}: {change.reason}"


def _add_intervals(metrics: list[MetricChange], gains: dict[str, Array]) -> None:
    found = statistics.intervals(np.column_stack([gains[change.name] for change in metrics]))
    for change, (low, high) in zip(metrics, found, strict=True):
        change.low, change.high = (low, high) if change.higher_is_better else (0 - high, 0 - low)
        if change.status == "ok" and low > 0 and -change.drop >= rule.LEAST_DROP:
            change.status = "improved"


def _check_errors(comparison: Comparison, change: MetricChange, settings: Settings) -> None:
    rows = len(comparison.head.question_of)
    # As shares, since the runs may repeat their questions a different number of times.
    before, after = round(change.baseline * rows, 6), round(change.head * rows, 6)
    if after > before + settings.allow_errors:
        rule.fail(change, f"{after:.0f} calls failed, against {before:.0f} in the baseline")


def _check_gaps(comparison: Comparison, gains: dict[str, Array], settings: Settings, failed: bool) -> list[str]:
    """Refuse to pass on missing scores that could have failed the head; return notices for the other gaps."""
    excused = [side.mean(side.scored.excused.astype(float)) == 1 for side in (*comparison.baselines, comparison.head)]
    due = ~np.any(excused, axis=0)
    source, notices, worst_case = comparison.head.run.source, [], {}
    for name, metric in comparison.metrics.items():
        before, after = (~np.isnan(values[name]) & due for values in (comparison.before, comparison.after))
        lost = np.flatnonzero(before & ~after)
        if not metric.gated or not (before | after).any():
            continue
        if not before.any():
            notices.append(f"Only the head has {name}, so it was not compared.")
        elif not after.any():
            raise CannotCompare(f"{source} has no {name}, which the baseline has. Add {metric.needs or 'that score'}.")
        elif metric.imported and 2 * (before & after).sum() < due.sum() and not failed:
            raise CannotCompare(f"Only {(before & after).sum()} of {due.sum()} questions have {name} in both runs.")
        elif len(lost):
            notices.append(f"The head has no {name} for {len(lost)} of the questions; they were left out of it.")
            # A judge that drops a few rows of every run at random flatters neither.
            excess = lost[np.argsort(-comparison.before[name][lost] * metric.sign)][(after & ~before).sum() :]
            if len(excess) >= (LEAST_GAPS if metric.sampled and settings.threshold is None else 1):
                worst_case[name] = comparison.gain(name)
                worst_case[name][excess] = (metric.worst - comparison.before[name][excess]) * metric.sign
    if failed:
        return notices
    if not any(comparison.metrics[name].gated and name not in (ERRORS.name, RETRIEVED.name) for name in gains):
        raise CannotCompare(
            "These runs have nothing to compare: no question has a gated score in both. They need answers, "
            "passages with a reference, or context_ids with relevant_ids (see --golden and --map)."
        )
    if worst_case and any(c.status == "fail" for c in rule.assess(comparison, gains | worst_case, settings)[0]):
        raise CannotCompare(
            f"{source} lacks so many scores for {', '.join(worst_case)} that they could change the verdict. "
            "Score those rows again."
        )
    return notices


def _state(metrics: list[MetricChange], failed: list[MetricChange]) -> State:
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
