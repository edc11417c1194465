"""The scores that a tool gave, who gave them, and which way they run."""

import re
from enum import IntEnum
from typing import Any, NamedTuple

from ragwhy.core.score_names import meaning_of
from ragwhy.formats import labels, scalars
from ragwhy.formats.mapping import Cells
from ragwhy.formats.tools.cells import text


class Better(IntEnum):
    """What a row shows of a score's direction. The greatest in the file counts."""

    AS_NAMED = 0
    PASSED_UNLESS_NAMED = 1
    LIKELY_HIGHER = 2
    LIKELY_LOWER = 3
    HIGHER = 4
    LOWER = 5
    PASSED = 6  # the score is a verdict, so it is gated whatever its name


class Score(NamedTuple):
    name: str
    value: float | None  # None if the metric failed
    reason: str | None = None
    judge: str | None = None
    better: Better = Better.AS_NAMED
    is_text: bool = False  # the cell names a category, and is no grade


def score(name: str, cell: Any, reason: Any = None, judge: Any = None, better: Better = Better.AS_NAMED) -> Score:
    """From a number, a flag or a verdict in words."""
    try:
        value = float(cell) if isinstance(cell, bool) else scalars.number(cell)
    except scalars.NotANumber:
        if not (label := labels.read(cell)):
            return Score(name, None, text(reason), text(judge), better, is_text=True)
        value = label.score(better > Better.PASSED_UNLESS_NAMED or meaning_of(name).higher_is_better)
        better = max(better, Better(label.is_verdict))
    return Score(name, value, text(reason), text(judge), better)


def plain_name(name: Any) -> str:
    """`Correctness [GEval]` is `correctness_geval`, which is easier to type after a flag."""
    return re.sub(r"[^\w@]+", "_", scalars.text(name).lower()).strip("_")


def snake_name(name: Any) -> str:
    """`ContextRelevance` is `context_relevance`, and `LLMJudge` is `llm_judge`."""
    return plain_name(re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})", "_", scalars.text(name)))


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
        for each in row.pop("scores", ()):
            columns.setdefault(each.name, {}).setdefault(number, []).append(each)
    judges, unread = {}, []
    for original, groups in columns.items():
        column = [each for group in groups.values() for each in group]
        if sum(each.is_text for each in column) > sum(each.value is not None for each in column):
            unread.append(original)
            continue
        name = directed_name(scalars.text(original), max(each.better for each in column))
        judges[name] = {each.judge for each in column if each.judge}
        for number, group in groups.items():
            values = [each.value for each in group if each.value is not None]
            mean = sum(values) / len(values) if len(values) == len(group) else None
            rows[number].setdefault("scores", {})[name] = mean
            if reason := "\n".join(dict.fromkeys(each.reason for each in group if each.reason)):
                rows[number].setdefault("reasons", {})[name] = reason
    return judges, unread


def evaluators(tool: str, judges: dict[str, set[str]]) -> dict[str, str]:
    return {name: f"{tool} with {' and '.join(sorted(its))}" if its else tool for name, its in judges.items()}
