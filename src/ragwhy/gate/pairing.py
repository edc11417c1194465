"""Matches the rows of two runs by id, else by question and inputs, and never by position."""

from collections.abc import Sequence
from operator import attrgetter, itemgetter
from typing import Any

from ragwhy.core.conversation import HISTORY, user_turns
from ragwhy.core.files import to_json
from ragwhy.core.run import Row
from ragwhy.core.secrets import public
from ragwhy.core.text import clip, fold, squash
from ragwhy.gate.masking import asks_masked


def keys(runs: Sequence[Sequence[Row]]) -> list[list[str]]:
    """A key for each row of each run. Rows with one key are the same question; the first run is the baseline."""
    if any(asks_masked(row) for rows in runs for row in rows):  # Masked and real questions must get one key.
        runs = public(runs)
    normalised = {question: squash(fold(question)) for question in {row.question for rows in runs for row in rows}}
    wordings = [[normalised[row.question] for row in rows] for rows in runs]
    if all(any(row.inputs for row in rows) for rows in runs):
        wordings = _with_inputs(runs, wordings)
    if not all(row.id is not None for rows in runs for row in rows):
        return _by_wording(runs, wordings)
    by_id = [[str(row.id) for row in rows] for rows in runs]
    baseline_wording = dict(zip(by_id[0], wordings[0], strict=True))
    shared = [
        (baseline_wording[key], question, key)
        for ids, questions in zip(by_id[1:], wordings[1:], strict=True)
        for key, question in zip(ids, questions, strict=True)
        if key in baseline_wording
    ]
    first_id = _first_ids(runs[0], wordings[0])
    # Ids that only number the rows, or are new in each run, pair different questions or none.
    mismatches = sum(before != after and fold(key) not in (before, after) for before, after, key in shared)
    ids_fail_to_pair = mismatches or not all(baseline_wording.keys() <= set(ids) for ids in by_id[1:])
    questions_pair = all(set(wordings[0]) <= set(questions) for questions in wordings[1:])
    wording_is_unique = len(set(wordings[0])) == len(set(first_id.values()))
    if not shared or 2 * mismatches > len(shared) or (ids_fail_to_pair and questions_pair and wording_is_unique):
        return _by_wording(runs, wordings)
    return [[first_id.get(key, key) for key in ids] for ids in by_id]


def _with_inputs(runs: Sequence[Sequence[Row]], wordings: list[list[str]]) -> list[list[str]]:
    """Append each row's inputs to its wording, except inputs that mostly differ between runs, like a session id."""
    shared = set(wordings[0]).intersection(*wordings[1:])
    asked = [
        list(zip(questions, map(_identifying_inputs, rows), strict=True))
        for questions, rows in zip(wordings, runs, strict=True)
    ]

    def is_stable(name: str) -> bool:
        first, *others = ({(q, inputs[name]) for q, inputs in run if name in inputs and q in shared} for run in asked)
        return all(2 * len(first & other) >= min(len(first), len(other)) > 0 for other in others)

    stable = sorted(filter(is_stable, {name for _, inputs in asked[0] for name in inputs}))
    return [[q + "".join(f"\n{n}={inputs[n]}" for n in stable if n in inputs) for q, inputs in run] for run in asked]


def _identifying_inputs(row: Row) -> dict[str, str]:
    """The inputs as text. Only the user's turns of a history count, since the app may have written the others."""
    inputs = {name: value for name, value in row.inputs.items() if value not in (None, "", [], {})}
    return {name: _as_text(user_turns(value) if name == HISTORY else value) for name, value in inputs.items()}


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else to_json(value, order="sorted").decode()


def _by_wording(runs: Sequence[Sequence[Row]], wordings: list[list[str]]) -> list[list[str]]:
    """Keys from the wording. A repeated one, such as "And then?", is told apart by its history or reference."""
    if len(set(wordings[0])) == len(wordings[0]):
        return wordings
    for detail in (
        lambda row: _as_text(row.inputs[HISTORY]) if row.inputs.get(HISTORY) else "",
        attrgetter("reference"),
    ):
        detailed = [
            [f"{wording}\n{detail(row) or ''}" for wording, row in zip(questions, rows, strict=True)]
            for questions, rows in zip(wordings, runs, strict=True)
        ]
        if all(set(detailed[0]) <= set(others) for others in detailed[1:]):
            wordings = detailed
    return wordings


def _first_ids(rows: Sequence[Row], wordings: list[str]) -> dict[str, str]:
    """Map each id to the first id of the same question: one with the same wording, labels and passages."""
    first: dict[object, str] = {}
    first_id: dict[str, str] = {}
    for key, wording, row in sorted(zip((str(row.id) for row in rows), wordings, rows, strict=True), key=itemgetter(0)):
        content = (row.reference, *(row.relevant_ids or ()), *(row.contexts or row.context_ids or ()))
        first_id.setdefault(key, first.setdefault((wording, *content) if any(content) else key, key))
    return first_id


def listing(questions: Sequence[str], limit: int = 10) -> str:
    more = f"\n  and {len(questions) - limit} more" if len(questions) > limit else ""
    return "".join(f"\n  {clip(question, 100)}" for question in questions[:limit]) + more
