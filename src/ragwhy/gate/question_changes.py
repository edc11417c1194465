"""Lists the single questions that got better or worse."""

from collections.abc import Sequence

import numpy as np

from ragwhy.core.conversation import caption
from ragwhy.core.errors import SettingsError
from ragwhy.gate.comparison import Comparison
from ragwhy.gate.results import Diff, MetricChange, QuestionChange
from ragwhy.gate.statistics import Array


def decisive_metrics(metrics: Sequence[MetricChange], slices: Sequence[MetricChange]) -> list[str]:
    """The metrics by which a question counts as worse or better: those that failed, or else all that are gated."""
    failed = [change.name for change in (*metrics, *slices) if change.status == "fail"]
    return list(dict.fromkeys(failed or [change.name for change in metrics if change.gated]))


def _gains(comparison: Comparison, names: Sequence[str]) -> Array:
    """Each question's gain on each metric. Missing scores and changes too small to matter are zero."""
    gains = np.nan_to_num([comparison.gain(name) for name in names]).reshape(len(names), len(comparison.questions))
    steps = np.array([comparison.metrics[name].step for name in names])
    return np.where(np.abs(gains) >= steps[:, None], gains, 0).T


def changed_questions(comparison: Comparison, names: Sequence[str], direction: int) -> dict[int, QuestionChange]:
    """The questions that got worse (-1) or better (1) in sum, the largest change first, keyed by their position."""
    gains = _gains(comparison, names)
    total = gains.sum(axis=1) * direction
    changed = {}
    for i in np.argsort(-total, kind="stable")[: np.count_nonzero(total > 0)].tolist():
        row = comparison.questions[i]
        ranked = sorted((-gain * direction, j) for j, gain in enumerate(gains[i].tolist()) if gain)
        changes = {
            names[j]: (float(comparison.before[names[j]][i]), float(comparison.after[names[j]][i])) for _, j in ranked
        }
        inputs = caption(row.inputs) if row.inputs else ""
        changed[i] = QuestionChange(row.id or row.question, row.question, changes, row.tags, inputs=inputs)
    return changed


def diff(comparison: Comparison, metric: str | None = None) -> Diff:
    measured = comparison.measured()
    if metric is not None and metric not in (known := [m.name for m in measured]):
        raise SettingsError(f"These runs have no metric '{metric}'. They have: {', '.join(known)}.")
    names = [metric] if metric else [m.name for m in measured if m.gated]
    hurt, helped = (list(changed_questions(comparison, names, direction).values()) for direction in (-1, 1))
    return Diff(
        metrics=names,
        regressed=len(hurt),
        improved=len(helped),
        unchanged=len(comparison.questions) - len(hurt) - len(helped),
        hurt=hurt,
        helped=helped,
        notices=comparison.notices(),
    )
