"""Phoenix's experiments, as JSON or CSV, and the tables of its `evaluate_dataframe`."""

import re

from ragwhy.formats import labels
from ragwhy.formats.source import Document, Record, Source
from ragwhy.formats.tools.cells import Cells, each, items, members, number, text
from ragwhy.formats.tools.scores import Score, directed_name, plain_name, score_cells

_ANNOTATION = re.compile(
    r"annotation_(.+)_(label|score|explanation|metadata|annotator_kind|trace_id|error|start_time|end_time)"
)
_BOOKKEEPING = {"annotations", "repetition_number", "start_time", "end_time", "trace_id"}


def translate(source: Source, records: list[Record]) -> Document:
    records = each(source.path, records, _gathered)
    # A name such as `hallucination` has been used for scores of either direction.
    directions = {
        name: higher
        for _, record in records
        for name, result in record["scores"].items()
        if (higher := _higher_is_better(result)) is not None
    }
    names = {name: directed_name(plain_name(name), higher) for name, higher in directions.items()}
    for _, record in records:
        record |= score_cells(_score(names.get(n) or plain_name(n), result) for n, result in record["scores"].items())
    return Document(records)


def _gathered(record: Cells) -> Cells:
    """The row, with each evaluator's whole result under `scores`."""
    results = {str(found.get("name")): found for found in map(members, items(record.get("annotations")))}
    row = {}
    for column, cell in record.items():
        if found := _ANNOTATION.fullmatch(column):
            results.setdefault(found[1], {})[found[2]] = cell
        elif column.endswith("_score") and (result := members(cell)):
            results[column.removesuffix("_score")] = result
        elif column.endswith("_score") and f"{column.removesuffix('_score')}_execution_details" in record:
            results[column.removesuffix("_score")] = {"score": cell}
        elif column not in _BOOKKEEPING and not column.endswith("_execution_details"):
            row[column] = cell
    return row | {"scores": {name: result | {"score": number(result.get("score"))} for name, result in results.items()}}


def _higher_is_better(result: Cells) -> bool | None:
    if result.get("direction") in ("maximize", "minimize"):
        return bool(result["direction"] == "maximize")
    label, score = labels.read(result.get("label")), result["score"]
    return label.value == score if label and label.is_verdict and label.value != 0.5 and score in (0, 1) else None


def _score(name: str, result: Cells) -> Score:
    error = text(result.get("error"))
    return Score(name, None if error else result["score"], error or text(result.get("explanation")))
