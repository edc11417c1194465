"""RAGChecker's checking inputs, and its outputs, which add scores to them."""

from typing import Any

from msgspec import Struct

from ragwhy.formats.source import Document
from ragwhy.formats.tools.shapes import filled, parse_rows

# These judge the answer here, and retrieval in other tools.
_RENAMED = {
    "precision": "overall_precision",
    "recall": "overall_recall",
    "f1": "overall_f1",
    "context_utilization": "generator_context_utilization",
}


class _Result(Struct):
    query: str
    query_id: str | int | None = None
    gt_answer: str | None = None
    response: str | None = None
    retrieved_context: list[Any] | None = None
    metrics: dict[str, float | None] | None = None


def convert(value: object, path: str) -> Document | None:
    match value:
        case {"results": [{"query": _, "gt_answer": _}, *_] as rows}:
            records = {where: _record(result) for where, result in parse_rows(rows, _Result, path).items()}
            makers = {name: "ragchecker" for record in records.values() for name in record["scores"]}
            return Document(records.items(), {"evaluators": makers})
    return None


def _record(result: _Result) -> dict[str, Any]:
    return filled(
        question=result.query,
        id=result.query_id,
        answer=result.response,
        contexts=result.retrieved_context,
        reference=result.gt_answer,
        scores={_RENAMED.get(name, name): score for name, score in (result.metrics or {}).items()},
    )
