"""Snapshots written by `rag-eval eval --output`."""

import math
from typing import Any

from msgspec import Struct, field, structs

from ragwhy.core.errors import InputError
from ragwhy.formats.registry import tool
from ragwhy.formats.shapes import parse, parse_rows, without_none
from ragwhy.formats.source import Document, Source


class _Row(Struct):
    question: str
    answer: str | None = None
    contexts: list[Any] | None = field(name="retrieved_contexts", default=None)
    reference: str | None = field(name="ground_truth", default=None)
    error: str | None = None
    scores: dict[str, float | None] = field(name="metrics", default_factory=dict)


class _Snapshot(Struct):
    evaluator: str
    means: dict[str, float]
    status: str = "completed"
    label: str | None = None
    git_sha: str | None = None
    rows: list[Any] = []


@tool
def convert(value: object, source: Source) -> Document | None:
    if not (isinstance(value, dict) and value.keys() >= {"run_id", "evaluator", "means"}):
        return None
    snapshot = parse(value, _Snapshot, source.path)
    if snapshot.status != "completed":
        raise InputError(
            f"{source.path}: the run's status is {snapshot.status!r}; only a completed run can be compared"
        )
    rows = parse_rows(snapshot.rows, _Row, source.path)
    means = {name: mean for name, mean in snapshot.means.items() if math.isfinite(mean)}
    names = [*means, *(name for row in rows.values() for name in row.scores)]
    scored_by = dict.fromkeys(names, f"rag-eval-harness {snapshot.evaluator}")
    about = without_none(label=snapshot.label, commit=snapshot.git_sha, evaluators=scored_by, means=means)
    return Document([(where, _record(row)) for where, row in rows.items()], about)


def _record(row: _Row) -> dict[str, Any]:
    # The only sign of an abstention is that the answer has no score.
    abstained = not row.error and not row.scores.keys() & {"faithfulness", "answer_relevancy"}
    return without_none(**structs.asdict(row), abstained=abstained or None)
