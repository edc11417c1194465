"""Matches the rows of two runs by id, else by question, and never by position."""

from collections.abc import Sequence

from ragwhy.run import Row
from ragwhy.text import clip, fold, squash


def keys(runs: Sequence[Sequence[Row]]) -> list[list[str]]:
    """A key for each row of each run. Rows with one key are the same question; the first run is the baseline."""
    by_question = [[squash(fold(row.question)) for row in rows] for rows in runs]
    if not all(row.id is not None for rows in runs for row in rows):
        return by_question
    by_id = [[str(row.id) for row in rows] for rows in runs]
    asked = dict(zip(by_id[0], by_question[0], strict=True))
    shared = [
        (asked[key], question, key)
        for ids, questions in zip(by_id[1:], by_question[1:], strict=True)
        for key, question in zip(ids, questions, strict=True)
        if key in asked
    ]
    # Some ids only number the rows, or are drawn anew for each run. Then the questions show it.
    clashes = sum(before != after and fold(key) not in (before, after) for before, after, key in shared)
    ids_fall_short = clashes or not all(asked.keys() <= set(ids) for ids in by_id[1:])
    questions_pair = all(set(by_question[0]) <= set(questions) for questions in by_question[1:])
    if not shared or 2 * clashes > len(shared) or (ids_fall_short and questions_pair):
        return by_question
    # Repeats of a question may carry ids of their own.
    first: dict[object, str] = {}
    rows = sorted(zip(by_id[0], by_question[0], runs[0], strict=True), key=lambda item: item[0])
    same = {key: first.setdefault((asks, row.reference, *(row.relevant_ids or ())), key) for key, asks, row in rows}
    return [[same.get(key, key) for key in ids] for ids in by_id]


def listing(questions: Sequence[str], limit: int = 10) -> str:
    more = f"\n  and {len(questions) - limit} more" if len(questions) > limit else ""
    return "".join(f"\n  {clip(question, 100)}" for question in questions[:limit]) + more
