"""The scores that a tool gave, who gave them, and which way they run."""

import re
from enum import IntEnum
from typing import Any, NamedTuple

from ragwhy.core.score_names import meaning_of
from ragwhy.formats import scalars
from ragwhy.formats.headings import CAMEL_CASE
from ragwhy.formats.scalars import optional_text
from ragwhy.formats.source import Cells


class Better(IntEnum):
    """A row's evidence of which direction is better for a score, weakest first. The strongest in any row wins."""

    AS_NAMED = 0
    PASSED_UNLESS_NAMED = 1
    LIKELY_HIGHER = 2
    LIKELY_LOWER = 3
    HIGHER = 4
    LOWER = 5
    PASSED = 6  # The score is a verdict, so it is gated whatever its name.


class Score(NamedTuple):
    name: str
    value: float | None  # This is None if the metric failed.
    reason: str | None = None
    judge: str | None = None
    better: Better = Better.AS_NAMED
    is_text: bool = False  # The cell names a category, and is no grade.


def score(name: str, cell: Any, reason: Any = None, judge: Any = None, better: Better = Better.AS_NAMED) -> Score:
    """The score in a cell that holds a number, a flag or a verdict in words."""
    try:
        value = scalars.score(cell)
    except scalars.NotANumber:
        if not (label := scalars.label(cell)):
            return Score(name, None, optional_text(reason), optional_text(judge), better, is_text=True)
        value = label.score(better > Better.PASSED_UNLESS_NAMED or meaning_of(name).higher_is_better)
        better = max(better, Better(label.is_verdict))
    return Score(name, value, optional_text(reason), optional_text(judge), better)


def plain_name(name: Any) -> str:
    """`Correctness [GEval]` is `correctness_geval`, which is easier to type after a flag."""
    return re.sub(r"[^\w@]+", "_", scalars.text(name).lower()).strip("_")


def snake_name(name: Any) -> str:
    """`ContextRelevance` is `context_relevance`, and `LLMJudge` is `llm_judge`."""
    return plain_name(CAMEL_CASE.sub("_", scalars.text(name)))


def directed_name(name: str, better: Better) -> str:
    """A name that carries the direction which the tool states, since only the name records it."""
    meaning = meaning_of(name)
    if better in (Better.LOWER, Better.LIKELY_LOWER):
        return f"{name}_penalty" if meaning.higher_is_better else name
    if better > Better.PASSED_UNLESS_NAMED and not meaning.higher_is_better:
        return f"no_{name}"
    return f"{name}_passed" if better in (Better.PASSED, Better.PASSED_UNLESS_NAMED) and not meaning.gated else name


def settle(rows: list[Cells]) -> tuple[dict[str, set[str]], list[str]]:
    """Turns each row's list of scores into its `scores` and `reasons`. Scores of one name are averaged.

    Returns the judges of each score, and the names that are left out because they mostly hold text.
    """
    columns: dict[str, dict[int, list[Score]]] = {}
    for number, row in enumerate(rows):
        for grade in row.pop("scores", ()):
            columns.setdefault(grade.name, {}).setdefault(number, []).append(grade)
    judges, unread = {}, []
    for original, groups in columns.items():
        column = [grade for group in groups.values() for grade in group]
        if sum(grade.is_text for grade in column) > sum(grade.value is not None for grade in column):
            unread.append(original)
            continue
        name = directed_name(scalars.text(original), max(grade.better for grade in column))
        judges[name] = {grade.judge for grade in column if grade.judge}
        for number, group in groups.items():
            values = [grade.value for grade in group if grade.value is not None]
            mean = sum(values) / len(values) if len(values) == len(group) else None
            rows[number].setdefault("scores", {})[name] = mean
            if reason := "\n".join(dict.fromkeys(grade.reason for grade in group if grade.reason)):
                rows[number].setdefault("reasons", {})[name] = reason
    return judges, unread
