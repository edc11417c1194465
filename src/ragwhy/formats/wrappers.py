"""Finds the rows in a JSON value, under whatever keys they are kept."""

from collections.abc import Iterator
from typing import Any

from ragwhy.core.score_names import WRAPPERS
from ragwhy.formats import frames
from ragwhy.formats.columns import Columns, key
from ragwhy.formats.layouts.nested import flattened
from ragwhy.formats.layouts.sample import Cells, field_of, text_of
from ragwhy.formats.layouts.several import PIPELINE
from ragwhy.formats.source import Source

_MAX_DEPTH = 6

Place = tuple[str, ...]  # the keys that lead to a table


def rows(source: Source, value: Any, columns: Columns) -> list[Any] | None:
    """The one table, or the one that the user named. Tables that share no question are parts of one."""
    found = [(place, table, _questions(table, columns)) for place, table in _tables(source.path, value, (), columns)]
    found = [entry for entry in found if entry[2]] or found  # a corpus beside the questions has ids too
    if len(found) < 2 and (not found or source.label not in found[0][0]):
        return found[0][1] if found else None
    labels = _labels([place for place, _, _ in found], source.label)
    asked = [questions for _, _, questions in found]
    if source.label is None and all(asked) and sum(map(len, asked)) == len(set().union(*asked)):
        return [row for _, table, _ in found for row in table]
    return source.pick({label: table for label, (_, table, _) in zip(labels, found, strict=True)})


def beside(source: Source, value: Any, columns: Columns) -> dict[str, Any]:
    """The values outside every table, by their paths, without those of pipelines that the user did not name."""
    tables, asked = {place for place, _ in _tables(source.path, value, (), columns)}, source.label

    def leaves(part: Any, place: Place) -> Iterator[tuple[str, Any]]:
        within = [table for table in tables if table[: len(place)] == place]
        if (
            place in tables
            or len(place) > _MAX_DEPTH
            or (place and asked and within and all(asked not in t for t in within))
        ):
            return
        if isinstance(part, list):
            part = {_name(item) or str(item.get("metric", "")): item for item in part if isinstance(item, dict)}
        if isinstance(part, dict):
            yield from (leaf for name, item in part.items() if name for leaf in leaves(item, (*place, name)))
        else:
            yield ".".join(name for name in place if name != asked and name not in WRAPPERS), part

    return dict(leaves(value, ()))


def _tables(path: str, value: Any, place: Place, columns: Columns) -> Iterator[tuple[Place, list[Any]]]:
    if len(place) > _MAX_DEPTH or not value:
        return
    if isinstance(value, dict):
        if _is_row(value, columns):
            return
        if (table := frames.rows(path, value, columns)) is not None:
            yield place, table
        elif len(parts := [part for part in value.values() if isinstance(part, dict)]) == len(value) and _asks(
            flattened(parts[0], columns), columns
        ):
            yield place, frames.with_index(parts, list(value), columns)
        else:
            for name, part in value.items():
                yield from _tables(path, part, (*place, name), columns)
    elif isinstance(value, list) and all(isinstance(item, str) for item in value):
        if not place or field_of(place[-1], columns) == "question":
            yield place, [{"question": item} for item in value]
    elif isinstance(value, list) and isinstance(value[0], dict):
        first = flattened(value[0], columns)
        inner = () if _asks(first, columns) else _tables(path, value[0], (*place, ""), columns)
        if any(_questions(table, columns) for _, table in inner):
            names = [_name(item) for item in value]
            for number, (name, item) in enumerate(zip(names, value, strict=True), 1):
                yield from _tables(path, item, (*place, name or str(number)), columns)
        elif columns.count_known(first):
            yield place, value


def _is_row(cells: Cells, columns: Columns) -> bool:
    """A row's passages have ids too, and are no table."""
    return any(
        isinstance(cell, str) and field_of(name, columns) in ("question", "answer") for name, cell in cells.items()
    ) and not any(
        isinstance(part, list) and part and isinstance(part[0], dict) and _asks(part[0], columns)
        for part in cells.values()
    )


def _asks(cells: Cells, columns: Columns) -> bool:
    return any(isinstance(cell, str) and field_of(name, columns) == "question" for name, cell in cells.items())


def _questions(table: list[Any], columns: Columns) -> set[str]:
    if not table or not isinstance(table[0], dict):
        return set()
    names = [name for name in flattened(table[0], columns) if field_of(name, columns) == "question"]
    return {text_of(_at(row, name)) for row in table for name in names[:1]}


def _at(value: Any, path: str) -> Any:
    if not isinstance(value, dict):
        return value
    first, _, rest = path.partition(".")
    return value[path] if path in value else _at(value.get(first), rest)


def _name(group: Any) -> str:
    """What a group of rows calls itself."""
    cells = group.items() if isinstance(group, dict) else ()
    names = (cell for name, cell in cells if key(name) in ("name", "label") or PIPELINE.fullmatch(key(name)))
    return next((cell for cell in names if isinstance(cell, str)), "")


def _labels(places: list[Place], asked: str | None) -> list[str]:
    """Each place without the keys that all share; numbered, if that does not tell them apart."""
    if len(places) == 1:
        return [asked or ""]
    common = set.intersection(*map(set, places))
    labels = ["/".join(name for name in place if name not in common) or "/".join(place) for place in places]
    return labels if len(set(labels)) == len(labels) else [f"{label}/{n}" for n, label in enumerate(labels, 1)]
