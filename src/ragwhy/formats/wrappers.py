"""Finds the rows in a JSON value, under whatever keys they are kept."""

from collections.abc import Collection, Iterator
from typing import Any

from ragwhy.core.score_names import WRAPPERS
from ragwhy.formats import frames
from ragwhy.formats.columns import Columns
from ragwhy.formats.headings import PIPELINE, key
from ragwhy.formats.layouts.nested import flattener
from ragwhy.formats.mapping import Cells
from ragwhy.formats.sample import text_of
from ragwhy.formats.source import Source

_MAX_DEPTH = 6

Place = tuple[str, ...]  # The keys that lead to a table.


def find(source: Source, value: Any, columns: Columns) -> tuple[list[Any], Cells] | None:
    """The one table, or the one that the user named, and the values beside it."""
    tables = dict(_tables(source.path, value, (), columns))
    questions = {place: _questions(table, columns) for place, table in tables.items()}
    places = [place for place in tables if questions[place]] or list(tables)  # A corpus beside them has ids too.
    if not places:
        return None
    sets = [questions[place] for place in places]
    if len(places) == 1:
        source.label = None if source.label in places[0] else source.label
    # Tables that share no question are parts of one.
    elif source.label is not None or not all(sets) or sum(map(len, sets)) > len(set().union(*sets)):
        places = [source.pick(dict(zip(_labels(places), places, strict=True)))]
    others = {place[:end] for place in tables for end in range(len(place))}
    others -= {place[:end] for place in places for end in range(len(place))}
    return [row for place in places for row in tables[place]], values_beside(value, {*tables, *others})


def values_beside(value: Any, skipped: Collection[Place] = (), place: Place = ()) -> Cells:
    """The plain values outside the `skipped` places, by their paths."""
    if place in skipped or len(place) > _MAX_DEPTH:
        return {}
    if isinstance(value, list):
        value = {_name(item) or str(item.get("metric", "")): item for item in value if isinstance(item, dict)}
    if not isinstance(value, dict):
        return {".".join(name for name in place if name not in WRAPPERS): value}
    parts = (values_beside(item, skipped, (*place, name)) for name, item in value.items() if name)
    return {name: leaf for part in parts for name, leaf in part.items()}


def _tables(path: str, value: Any, place: Place, columns: Columns) -> Iterator[tuple[Place, list[Any]]]:
    if len(place) > _MAX_DEPTH or not value:
        return
    if isinstance(value, dict):
        parts = list(value.values())
        if _is_row(value, columns):
            return
        if (table := frames.rows(path, value, columns)) is not None:
            yield place, table
        elif all(isinstance(part, dict) for part in parts) and _asks(_flat(parts[0], columns), columns):
            yield place, frames.with_index(parts, list(value), columns)
        else:
            for name, part in value.items():
                yield from _tables(path, part, (*place, name), columns)
    elif isinstance(value, list) and all(isinstance(item, str) for item in value):
        if not place or columns.field_of(place[-1]) == "question":
            yield place, [{"question": item} for item in value]
    elif isinstance(value, list) and isinstance(value[0], dict):
        first = _flat(value[0], columns)
        inner = () if _asks(first, columns) else _tables(path, value[0], (*place, ""), columns)
        if any(_questions(table, columns) for _, table in inner):
            names = [_name(item) for item in value]
            for number, (name, item) in enumerate(zip(names, value, strict=True), 1):
                yield from _tables(path, item, (*place, name or str(number)), columns)
        elif columns.count_known(first):
            yield place, value


def _flat(cells: Cells, columns: Columns) -> Cells:
    return (flattener([cells], columns) or dict)(cells)


def _is_row(cells: Cells, columns: Columns) -> bool:
    """A row's passages have ids too, and are no table."""
    firsts = (part[0] for part in cells.values() if isinstance(part, list) and part and isinstance(part[0], dict))
    has_text = _asks(cells, columns) or _asks(cells, columns, "answer")
    return has_text and not any(_asks(first, columns) for first in firsts)


def _asks(cells: Cells, columns: Columns, field: str = "question") -> bool:
    return any(isinstance(cell, str) and columns.field_of(name) == field for name, cell in cells.items())


def _questions(table: list[Any], columns: Columns) -> set[str]:
    rows = [row for row in table if isinstance(row, dict)]
    flatten = flattener(rows[:1], columns) or dict
    names = [name for row in rows[:1] for name in flatten(row) if columns.field_of(name) == "question"]
    return {text_of(flatten(row).get(name)) for name in names[:1] for row in rows}


def _name(group: Any) -> str:
    """What a group of rows calls itself."""
    cells = group.items() if isinstance(group, dict) else ()
    names = (cell for name, cell in cells if key(name) in ("name", "label") or PIPELINE.fullmatch(key(name)))
    return next((cell for cell in names if isinstance(cell, str)), "")


def _labels(places: list[Place]) -> list[str]:
    """Each place without the keys that all share; numbered, if that does not tell them apart."""
    common = set.intersection(*map(set, places))
    labels = ["/".join(name for name in place if name not in common) or "/".join(place) for place in places]
    return labels if len(set(labels)) == len(labels) else [f"{label}/{n}" for n, label in enumerate(labels, 1)]
