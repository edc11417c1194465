"""Objects inside a record become columns with dotted names, such as `inputs.query`."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from statistics import fmean
from typing import Any

from ragwhy.core.score_names import is_good, is_outcome, words_of
from ragwhy.formats import scalars
from ragwhy.formats.columns import Columns
from ragwhy.formats.headings import key
from ragwhy.formats.mapping import opened
from ragwhy.formats.source import Cells

_ENVELOPE = re.compile(r"(reference|expected)?(in|out)puts?|expected|request")
_TEXT_FIELDS = ("question", "answer", "reference")
MAX_DEPTH = 6
# If a column's objects together have this many times more keys than the largest one, the keys are data, such as ids.
_KEY_VARIETY = 4

Plan = dict[str, "Plan"]  # These are the columns to flatten, each with the plan for the keys inside it.


def flattener(sample: list[Cells], columns: Columns) -> Callable[[Cells], Cells] | None:
    """A function that flattens records like these, or None if they are flat."""
    plan = _plan(sample, "", columns)
    return (lambda cells: _flatten(cells, plan, "", {})) if plan else None


def check_lifter(sample: list[Cells], columns: Columns) -> Callable[[Cells], Cells] | None:
    """A function that adds NAME.passed for each column with verdicts inside, such as a list of checks; or None."""
    counts = Counter(name for cells in sample for name, cell in cells.items() if _may_hold_checks(name, cell, columns))
    names = [name for name, times in counts.items() if 2 * times > len(sample)]
    replaced = {name for name in names if not columns.field_of(name) and not columns.chosen}

    def lift(cells: Cells) -> Cells:
        shares = {f"{name}.passed": fmean(verdicts) for name in names if (verdicts := [*_verdicts(cells.get(name))])}
        return shares | {name: cell for name, cell in cells.items() if name not in replaced}

    return lift if names else None


def _may_hold_checks(name: str, cell: Any, columns: Columns) -> bool:
    is_result = columns.field_of(name) in (None, "answer") and name != "calls" and not name.startswith("inputs.")
    return is_result and next(_verdicts(cell), None) is not None


def _verdicts(cell: Any, depth: int = 0) -> Iterator[float]:
    if depth > MAX_DEPTH:
        return
    cell = opened(cell) if isinstance(cell, str) and cell.startswith("[{") else cell
    if isinstance(cell, list):
        yield from (verdict for item in cell for verdict in _verdicts(item, depth + 1))
    for name, part in cell.items() if isinstance(cell, dict) else ():
        is_flag = isinstance(part, bool) or (scalars.is_flag(part) and is_outcome(str(name)))
        if is_flag and (good := is_good(words_of(str(name)))) is not None:
            yield float(scalars.flag(part) == good)
        elif (label := scalars.label(part)) and label.is_verdict and key(str(name)) not in ("name", "type", "metric"):
            yield label.value
        else:
            yield from _verdicts(part, depth + 1)


def _flatten(cells: Cells, plan: Plan, prefix: str, flat: Cells) -> Cells:
    for name, cell in cells.items():
        if name in plan and (inner := _as_object(cell)) is not None:
            _flatten(inner, plan[name], f"{prefix}{name}.", flat)
        elif name not in plan or not scalars.is_gap(cell):
            flat[f"{prefix}{name}"] = cell
    return flat


def _as_object(cell: Any) -> Cells | None:
    cell = opened(cell) if isinstance(cell, str) and cell.startswith("{") else cell
    return cell if isinstance(cell, dict) else None


def _plan(records: list[Cells], prefix: str, columns: Columns) -> Plan:
    if prefix.count(".") >= MAX_DEPTH:
        return {}
    objects: dict[str, list[Cells]] = {}
    others: Counter[str] = Counter()
    for cells in records:
        for name, cell in cells.items():
            if inner := _as_object(cell):
                objects.setdefault(name, []).append(inner)
            elif not scalars.is_blank(cell):
                others[name] += 1
    beside = columns.known(f"{prefix}{name}" for name in others if name not in objects) if objects else set()
    plan = {}
    for name, inner_records in objects.items():
        path = f"{prefix}{name}"
        is_mapped = any(column.casefold().startswith(f"{path.casefold()}.") for column in columns.chosen.values())
        if is_mapped or (len(inner_records) >= others[name] and _should_flatten(path, inner_records, beside, columns)):
            plan[name] = _plan(inner_records, f"{path}.", columns)
    return plan


def _should_flatten(path: str, objects: list[Cells], beside: set[str], columns: Columns) -> bool:
    """Whether to split the objects into columns. If not, each is one value: grades, scores, a passage or an answer."""
    names = {str(name) for inner in objects for name in inner}
    if path in columns.chosen.values() or len(names) > _KEY_VARIETY * max(map(len, objects)):
        return False
    field, last = columns.field_of(path), key(path.rpartition(".")[2])
    if last == "inputs" and "question" in beside:  # These are the pipeline's further inputs, which stay one object.
        return False
    if field is None or field == "question":
        return True
    if field in (*_TEXT_FIELDS, "contexts") and all(type(cell) is bool for inner in objects for cell in inner.values()):
        return True  # Flags are neither an answer nor a passage.
    inside = (columns.known(names) | columns.known(f"{path}.{name}" for name in names)) - {"id"}
    if _ENVELOPE.fullmatch(last):
        return bool(inside)
    # An object under `response` is flattened to get at its passages, unless another column already has them.
    return field in _TEXT_FIELDS and "contexts" in inside - beside
