"""Computes what the templates draw: positions as percentages, and the data for the table of questions."""

from collections.abc import Iterator

from ragwhy.core.tracing import Step
from ragwhy.gate import MetricChange
from ragwhy.reports.details import QUESTIONS, Details, Question
from ragwhy.reports.steps import worth_showing
from ragwhy.reports.trace import Trace

_AXIS_LIMITS = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8)


def axis_limit(metrics: list[MetricChange]) -> float:
    """How far the plot's axis runs on either side of zero."""
    ends = [abs(end) for metric in metrics for end in _ends(metric)]
    return next((size for size in _AXIS_LIMITS if size >= max(ends, default=0)), 1.0)


def interval(metric: MetricChange, axis_limit: float) -> list[float]:
    """The positions of the low end, the change and the high end."""
    return [round(50 + 50 * max(-1, min(1, end / axis_limit)), 2) for end in _ends(metric)]


def rescaled(metrics: list[MetricChange]) -> bool:
    return any(_scale(metric) > 1 for metric in metrics)


def _scale(metric: MetricChange) -> float:
    """Seconds and marks out of ten are plotted as a share of their larger mean, so that one axis serves all."""
    return max(1.0, abs(metric.baseline), abs(metric.head))


def _ends(metric: MetricChange) -> list[float]:
    return [(metric.delta if end is None else end) / _scale(metric) for end in (metric.low, metric.delta, metric.high)]


def timeline(root: Step) -> Iterator[tuple[Step, int, float, float]]:
    """Each step with its depth, start and width."""
    whole = root.seconds or 1.0

    def walk(step: Step, depth: int) -> Iterator[tuple[Step, int, float, float]]:
        if worth_showing(step):
            start = max(0.0, min(100.0, 100 * (step.started - root.started) / whole))
            yield step, depth, round(start, 2), round(min(100 - start, 100 * step.seconds / whole), 2)
        for child in step.steps:
            yield from walk(child, depth + 1)

    return walk(root, 0)


def details(trace: Trace) -> Details:
    """The trace's details or, if it has none, just the questions that got worse."""
    if trace.details:
        return trace.details
    hurt = [moved for moved in trace.result.gate.hurt if moved.question] if trace.result else []
    questions = [
        Question(m.id, m.question, m.tags, "hurt", m.stage, changes=m.changes, inputs=m.inputs)
        for m in hurt[:QUESTIONS]
    ]
    return Details(questions, left_out=["This trace holds only the hurt questions, without answers or passages."])


def table_data(trace: Trace) -> dict[str, object]:
    page, result = details(trace), trace.result
    hurt = {moved.id for moved in result.gate.hurt} if result else set()
    causes = (*result.causes, *result.leads) if result else ()
    return {
        "questions": page.questions,
        "passages": page.passages,
        "scores": page.scores,
        "causes": [[name for name in cause.questions if name in hurt] or cause.questions for cause in causes],
    }
