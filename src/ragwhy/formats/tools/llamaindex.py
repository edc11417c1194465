"""LlamaIndex's evaluation results, saved with `model_dump`, and its datasets for retrieval."""

from typing import Any

from ragwhy.core.errors import InputError
from ragwhy.formats import scalars
from ragwhy.formats.mapping import Via
from ragwhy.formats.scalars import optional_text
from ragwhy.formats.source import Cells, Document, Source, located
from ragwhy.formats.tools.scores import Score, plain_name, score
from ragwhy.formats.tools.tool import At, Tool, items, members

_RENAMED = {"precision": "precision@k", "recall": "recall@k", "ap": "map@k"}


def _unwrap(source: Source, value: Cells) -> Document | None:
    match value:
        case {"queries": dict(queries), "corpus": dict(corpus), "relevant_docs": dict(relevant)}:
            # Node ids are new with each indexing, so the labels are the passages' texts.
            labels = {name: [corpus[id] for id in map(str, items(relevant[name])) if id in corpus] for name in relevant}
            return source.table([{"query": queries[id], "relevant_passages": labels.get(id) or None} for id in queries])
        case {"predictions": [{"response": _, "contexts": _, **rest}, *_]} if not rest:
            raise InputError(
                f"{source.path}: LlamaIndex's predictions hold no questions, and rows never pair by position. "
                "Save each with its example's `query`"
            )
    return _joined(source, value) if value and all(map(_holds_results, value.values())) else None


def _holds_results(rows: Any) -> bool:
    first = rows[0] if isinstance(rows, list) and rows else None
    return isinstance(first, dict) and first.keys() >= {"query", "passing", "feedback", "score"}


def _joined(source: Source, tables: Cells) -> Document:
    """BatchEvalRunner gives each evaluator's results in the order of the questions, which some of them leave out."""
    if len(set(map(len, tables.values()))) > 1:
        raise InputError(
            f"{source.path}: the evaluators have different numbers of results; give each one for every question"
        )
    rows = []
    for number, cells in enumerate(zip(*tables.values(), strict=True), 1):
        with located(source.path, f"row {number}"):
            results = list(map(members, cells))
            if len({optional_text(result.get("query")) for result in results} - {None}) > 1:
                raise ValueError("the evaluators' results are for different questions; save them in one order")
        shared = {name: cell for result in reversed(results) for name, cell in result.items() if cell is not None}
        recognised_by = dict.fromkeys(("query", "passing", "invalid_result"))
        rows.append(recognised_by | shared | {"results": dict(zip(tables, results, strict=True))})
    return source.table(rows)


def _score(name: str, result: Cells) -> Score:
    if scalars.flag(result.get("invalid_result")):
        return score(plain_name(name), None, result.get("invalid_reason"))
    return score(plain_name(name), result.get("score"), result.get("feedback"))


def _answer_scores(record: Cells) -> Cells:
    results = members(record.get("results")) or {"score": record}  # A table of one evaluator does not name it.
    return {"scores": At("score", [_score(name, members(result)) for name, result in results.items()])}


def _retrieval_scores(cell: Any) -> list[Score]:
    return [score(_RENAMED.get(name, name), members(result).get("score")) for name, result in members(cell).items()]


ANSWERS = Tool(
    {"question": "query", "answer": "response", "contexts": "contexts"},
    _answer_scores,
    unwrap=_unwrap,
    ignored="results|passing|feedback|invalid_.+",
)
RETRIEVAL = Tool(
    {
        "question": "query",
        "contexts": "retrieved_texts",
        "context_ids": "retrieved_ids",
        "relevant_ids": "expected_ids",
        "relevant_passages": "expected_texts",
        "scores": Via("metric_dict", _retrieval_scores),
    },
    ignored="mode",
)
