"""Adds a golden set's references and labels to a run that lacks them."""

from msgspec import structs

from ragwhy.errors import CannotCompare
from ragwhy.gate import pairing
from ragwhy.run import Row, Run

_LABELS = ("id", "reference", "relevant_ids", "relevant_passages", "answerable")


def with_golden(run: Run, golden: Run) -> Run:
    golden_keys, run_keys = pairing.keys([golden.rows, run.rows])
    labels = dict(zip(golden_keys, golden.rows, strict=True))
    if labels.keys().isdisjoint(run_keys):
        raise CannotCompare(f"The golden set {golden.source} has none of the questions of {run.source}.")
    rows = [_label(row, labels[key]) if key in labels else row for row, key in zip(run.rows, run_keys, strict=True)]
    return structs.replace(run, rows=rows)


def _label(row: Row, label: Row) -> Row:
    added = {name: getattr(label, name) for name in _LABELS if getattr(row, name) is None}
    question = label.question if row.question == row.id else row.question
    return structs.replace(row, question=question, tags=row.tags or label.tags, **added)
