"""MLflow's traces, and its tables of them and of evaluations, where a metric fills columns such as `safety/value`."""

import re
from typing import Any

from ragwhy.formats.mapping import Via, opened, search
from ragwhy.formats.scalars import optional_text
from ragwhy.formats.source import Cells
from ragwhy.formats.spans import otlp, traces
from ragwhy.formats.tools.scores import Better, Score, score
from ragwhy.formats.tools.tool import LABELS, RETRIEVED, At, Tool, by_usual_names, items, members, objects

_METRIC = re.compile(r"(.+?)(?:/v\d+)?/(?:(score|value)|justification|rationale|error_message|error_code)")
_EXPECTED = {"expected_response": "reference", "expected_retrieved_context": "relevant_ids"}


def _table_row(record: Cells) -> Cells:
    # The column `trace` repeats the others as JSON, which is much quicker to read than their printed lists.
    trace = opened(record.get("trace"))
    if not (isinstance(trace, dict) and "info" in trace):
        trace = {"info": record, "data": record}
    row = _trace_row(trace, record.get("request"), record.get("response"))
    values, reasons = {}, dict[str, Any]()
    for column, cell in record.items():
        if (match := _METRIC.fullmatch(column)) and match[2]:
            values[match[1]] = cell
        elif match:
            reasons[match[1]] = reasons.get(match[1]) or optional_text(cell)
    if row["scores"].value:  # The trace's scores are preferred, since a column shows only one assessment of each name.
        return row
    scores = [
        _score(name, cell, reasons.get(name)) for name, cell in values.items() if not name.startswith("expected_")
    ]
    return _labels(values, "{}/value") | row | {"scores": At("NAME/value or NAME/score", scores)}


def _trace_row(trace: Cells, request: Any = None, response: Any = None) -> Cells:
    info, scores, expected = members(trace.get("info")), [], {}
    for assessment in objects(info.get("assessments")):
        name = str(assessment.get("assessment_name") or assessment.get("name"))
        if assessment.get("valid") is False:  # A later assessment overrides it.
            continue
        if assessment.get("expectation"):
            expected[name] = search("expectation.value || expectation.serialized_value.value", assessment)
        elif feedback := members(assessment.get("feedback")):
            reason = members(feedback.get("error")).get("error_message") or assessment.get("rationale")
            scores.append(_score(name, feedback.get("value"), reason))
    spans = [otlp.read_span("", span) for span in objects(members(trace.get("data")).get("spans"))]
    traced, _ = traces.fields([top for tops in traces.joined(spans) for top in tops])
    row: Cells = by_usual_names("response", response, *RETRIEVED) if "answer" in traced else {"response": response}
    row |= {field: At("spans", cell) for field, cell in traced.items()}
    if asked := by_usual_names("request", request, "question"):
        further = {name: cell for name, cell in members(request).items() if cell != asked["question"].value}
        row |= asked | {"inputs": At("request", further or None)}
    elif "question" not in traced and request is not None:
        row["inputs"] = At("request", request)
    if info.get("state") == "ERROR":
        row.setdefault("error", At("state", "the trace ended in an error"))
    return row | _labels(expected, "assessments.{}") | {"scores": At("assessments", scores)}


def _labels(expected: Cells, path: str) -> Cells:
    labels = by_usual_names("assessments", expected, *LABELS)
    if facts := items(expected.get("expected_facts")):
        labels["reference"] = At(path.format("expected_facts"), " ".join(map(str, facts)))
    return labels | {
        field: At(path.format(name), expected[name])
        for name, field in _EXPECTED.items()
        if optional_text(expected.get(name))
    }


def _score(name: str, cell: Any, reason: Any) -> Score:
    """MLflow counts "yes" as a pass."""
    return score(name, cell, reason, better=Better.PASSED_UNLESS_NAMED if cell in ("yes", "no") else Better.AS_NAMED)


TABLE = Tool(
    {"reference": "targets", "latency": Via("execution_duration", lambda cell: optional_text(cell) and f"{cell} ms")},
    _table_row,
    ignored=f"{_METRIC.pattern}|trace|trace_.+|client_request_id|state|request_time|tags|spans|assessments|re(quest|sponse)",
    has_user_columns=True,
)
TRACES = Tool(derive=_trace_row, rows="@", ignored="info|data")
