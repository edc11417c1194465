"""RAGChecker's checking inputs, and its outputs, which add scores to them."""

from typing import Any

from msgspec import Struct, field, structs

from ragwhy.formats.registry import tool
from ragwhy.formats.shapes import parse_rows, without_none
from ragwhy.formats.source import Document, Source

# These judge the answer here, and retrieval in other tools.
_RENAMED = {
    "precision": "overall_precision",
    "recall": "overall_recall",
    "f1": "overall_f1",
    "context_utilization": "generator_context_utilization",
}


class _Result(Struct):
    question: str = field(name="query")
    id: str | int | None = field(name="query_id", default=None)
    answer: str | None = field(name="response", default=None)
    contexts: list[Any] | None = field(name="retrieved_context", default=None)
    reference: str | None = field(name="gt_answer", default=None)
    scores: dict[str, float | None] | None = field(name="metrics", default=None)


@tool
def convert(value: object, source: Source) -> Document | None:
    match value:
        case {"results": [{"query": _, "gt_answer": _}, *_] as rows}:
            records = {where: _record(result) for where, result in parse_rows(rows, _Result, source.path).items()}
            scored_by = {name: "ragchecker" for record in records.values() for name in record["scores"]}
            return Document(records.items(), {"evaluators": scored_by})
    return None


def _record(result: _Result) -> dict[str, Any]:
    scores = {_RENAMED.get(name, name): score for name, score in (result.scores or {}).items()}
    return without_none(**structs.asdict(result)) | {"scores": scores}
