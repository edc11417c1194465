"""MLflow's evaluation tables, where a metric fills columns such as `faithfulness/v1/score` or `safety/value`."""

import re

from ragwhy.formats.source import Document, Record, Source
from ragwhy.formats.tools.cells import Cells, each, text

_METRIC = re.compile(r"(.+?)(?:/v\d+)?/(?:(score|value)|justification|rationale|error_message|error_code)")
_RENAMED = {"request": "inputs", "targets": "reference", "expected_response": "reference"}
_OF_THE_TRACE = {
    *("trace_id", "trace", "client_request_id", "state", "request_time", "trace_metadata", "tags", "spans"),
    "assessments",
}


def translate(source: Source, records: list[Record]) -> Document:
    return Document(each(source.path, records, _row))


def _row(record: Cells) -> Cells:
    row: Cells = {}
    reasons: Cells = {}
    for column, cell in record.items():
        found = _METRIC.fullmatch(column)
        if found and not found[2]:
            reasons[found[1]] = reasons.get(found[1]) or text(cell)
        elif column == "execution_duration":
            row["latency_ms"] = cell
        elif not ("trace_id" in record and column in _OF_THE_TRACE):
            name = found[1] if found else column
            row[_RENAMED.get(name, name)] = cell
    if record.get("state") == "ERROR":
        row["error"] = "the trace ended in an error"
    return row | {"reasons": reasons}
