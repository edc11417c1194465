"""FlashRAG's intermediate_data.json."""

from typing import Any

from ragwhy.formats.source import Document, Record, Source
from ragwhy.formats.tools.cells import Cells, each, items, members, renamed

# These judge the answer's words here.
_RENAMED = {"precision": "overall_precision", "recall": "overall_recall", "acc": "accuracy"}


def translate(source: Source, records: list[Record]) -> Document:
    return Document(each(source.path, records, _row))


def _row(record: Cells) -> Cells:
    output = record.get("output")
    if not isinstance(output, dict):  # another tool's answer, to FlashRAG's questions
        return record
    row = renamed(record, {"id": "id", "question": "question", "golden_answers": "reference"})
    row |= renamed(output, {"pred": "answer"})
    if "retrieval_result" in output:
        row["contexts"] = [_passage(found) for found in items(output["retrieval_result"])]
    return row | {"scores": {_RENAMED.get(name, name): n for name, n in members(output.get("metric_score")).items()}}


def _passage(found: Any) -> Any:
    return renamed(found, {"id": "id", "text": "text", "contents": "text"}) if isinstance(found, dict) else found
