"""LlamaIndex's evaluation results, saved with `model_dump`, and its datasets for retrieval."""

from typing import Any

from msgspec import Struct

from ragwhy.core.errors import InputError
from ragwhy.formats import scalars
from ragwhy.formats.registry import tool
from ragwhy.formats.shapes import parse, parse_rows, without_none
from ragwhy.formats.source import Document, Record, Source
from ragwhy.formats.tools.cells import Cells, each, members, number, renamed, text
from ragwhy.formats.tools.scores import Score, plain_name, score_cells

_ANSWERS = {"query": "question", "response": "answer", "contexts": "contexts"}
_RETRIEVAL = {
    "query": "question",
    "retrieved_texts": "contexts",
    "retrieved_ids": "context_ids",
    "expected_ids": "relevant_ids",
    "expected_texts": "relevant_passages",
}
_RENAMED = {"precision": "precision@k", "recall": "recall@k", "ap": "map@k"}


class _Dataset(Struct):
    queries: dict[str, str]
    corpus: dict[str, str]
    relevant_docs: dict[str, list[str]]


@tool
def convert(value: object, source: Source) -> Document | None:
    match value:
        case {"queries": dict(), "corpus": dict(), "relevant_docs": dict()}:
            return _golden(parse(value, _Dataset, source.path))
        case {"predictions": [{"response": _, "contexts": _, **rest}, *_]} if not rest:
            raise InputError(
                f"{source.path}: LlamaIndex's predictions hold no questions, and rows never pair by position. "
                "Save each with its example's `query`"
            )
        case dict() if value and all(map(_holds_results, value.values())):
            return _joined(
                source.path, {name: parse_rows(rows, Cells, f"{source.path}, {name}") for name, rows in value.items()}
            )
    return None


def translate(source: Source, records: list[Record]) -> Document:
    """One evaluator's results, as a table."""
    return Document(
        each(source.path, records, lambda row: _retrieval(row) if "metric_dict" in row else _row({"score": row}))
    )


def _holds_results(rows: Any) -> bool:
    first = rows[0] if isinstance(rows, list) and rows else None
    return isinstance(first, dict) and first.keys() >= {"query", "passing", "feedback", "score"}


def _joined(path: str, tables: dict[str, dict[str, Cells]]) -> Document:
    """BatchEvalRunner gives each evaluator's results in the order of the questions, which some of them leave out."""
    if len({len(rows) for rows in tables.values()}) > 1:
        raise InputError(f"{path}: the evaluators have different numbers of results; give each one for every question")
    places = next(iter(tables.values()))
    return Document(each(path, ((at, {name: rows[at] for name, rows in tables.items()}) for at in places), _row))


def _row(results: Cells) -> Cells:
    if len({text(result.get("query")) for result in results.values()} - {None}) > 1:
        raise ValueError("the evaluators' results are for different questions; save them in one order")
    row: Cells = {}
    for result in results.values():
        row = without_none(**renamed(result, _ANSWERS)) | row
    return row | score_cells(_score(name, result) for name, result in results.items())


def _score(name: str, result: Cells) -> Score:
    if text(result.get("invalid_result")) and scalars.flag(result["invalid_result"]):
        return Score(plain_name(name), None, text(result.get("invalid_reason")))
    score = number(result.get("score"))
    return Score(plain_name(name), score, text(result.get("feedback")))


def _retrieval(record: Cells) -> Cells:
    metrics = members(record["metric_dict"]).items()
    scores = {_RENAMED.get(name, name): members(result).get("score") for name, result in metrics}
    return renamed(record, _RETRIEVAL) | {"scores": scores}


def _golden(dataset: _Dataset) -> Document:
    """Node ids are new with each indexing, so the labels are the passages' texts."""
    records = []
    for name, query in dataset.queries.items():
        passages = [dataset.corpus[id] for id in dataset.relevant_docs.get(name, ()) if id in dataset.corpus]
        records.append((f"query {name}", without_none(question=query, relevant_passages=passages or None)))
    return Document(records)
