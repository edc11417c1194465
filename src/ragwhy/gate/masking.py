"""Keeps masked credentials from changing a verdict.

Runs are normally scored on their real text. But a saved run has had its secrets masked, so any run that it is compared
with must be masked too.
"""

from collections.abc import Sequence
from itertools import chain
from operator import attrgetter

from msgspec import structs

from ragwhy.core.run import Row, Run
from ragwhy.core.secrets import MASK, public

_lists_of_text = attrgetter("contexts", "context_ids", "relevant_ids", "relevant_passages", "other_references", "tags")


def asks_masked(row: Row) -> bool:
    """Whether a secret may have been masked in the row's question, id or inputs."""
    return MASK in row.question or MASK in (row.id or "") or bool(row.inputs and MASK in str(row.inputs))


def masked_alike(runs: Sequence[Run]) -> Sequence[Run]:
    """The runs as they are, or all masked if one is."""
    if not any(map(_has_mask, runs)):
        return runs
    return [structs.replace(public(structs.replace(run, rows=[])), rows=masked_rows(run.rows)) for run in runs]


def masked_rows(rows: Sequence[Row]) -> Sequence[Row]:
    """Mask all but the id, question and inputs, which a replay must send to the app. Every output masks those too."""
    masked = public(rows)
    if masked is rows:
        return rows
    return [
        row if new is row else structs.replace(new, id=row.id, question=row.question, inputs=row.inputs)
        for new, row in zip(masked, rows, strict=True)
    ]


def with_real_questions(runs: Sequence[Run], keys: Sequence[Sequence[str]]) -> list[Run]:
    """The runs, with each masked question replaced by the real one if another run has it."""
    if not any(asks_masked(row) for run in runs for row in run.rows):
        return list(runs)
    keyed = [list(zip(run_keys, run.rows, strict=True)) for run_keys, run in zip(keys, runs, strict=True)]
    real = {key: row for pairs in keyed for key, row in pairs if not asks_masked(row)}
    return [
        structs.replace(run, rows=[restored(row, real.get(key, row)) for key, row in pairs])
        for run, pairs in zip(runs, keyed, strict=True)
    ]


def restored(row: Row, real: Row) -> Row:
    """The row, with the real row's question and inputs wherever it has only their masked form."""
    if not asks_masked(row):
        return row
    masked = public(real.inputs)
    inputs = {name: real.inputs[name] if name in masked and masked[name] == v else v for name, v in row.inputs.items()}
    question = real.question if public(real.question) == row.question else row.question
    return structs.replace(row, question=question, inputs=inputs)


def _has_mask(run: Run) -> bool:
    texts = [str(run.evaluators)]
    for row in run.rows:
        texts += (row.answer or "", row.reference or "")
        texts += chain.from_iterable(filter(None, _lists_of_text(row)))
    # Searching for one character is many times faster than for three, and rules out most texts.
    return any(MASK in text for text in texts if "*" in text)
