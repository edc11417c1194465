"""A tool's table may be saved as JSON, where cells keep their types, or as CSV, where all are text."""

from reprlib import repr as brief
from typing import Any, NamedTuple

from ragwhy.formats import scalars
from ragwhy.formats.columns import NAMES, key
from ragwhy.formats.mapping import Cells, opened, search

RETRIEVED = ("contexts", "context_ids")
LABELS = ("reference", "relevant_ids", "relevant_passages", "tags")

_USUAL_NAMES = {field: [key(name) for name in names.split()] for field, names in NAMES.items()}


class At(NamedTuple):
    """A value that a function took from the record, with where it was."""

    path: str
    value: Any


def first_of(record: Cells, *paths: str) -> At:
    """The first of the paths that the record has, even if its value is empty."""
    return next((At(path, value) for path in paths if (value := search(path, record)) is not None), At(paths[0], None))


def members(cell: Any) -> Cells:
    value = opened(cell)
    if isinstance(value, dict):
        return value
    if value == [] or scalars.is_gap(value):  # a printed {} says nothing of its type
        return {}
    raise ValueError(f"expected an object, found {brief(value)}")


def items(cell: Any) -> list[Any]:
    value = opened(cell)
    return value if isinstance(value, list) else [] if scalars.is_gap(value) else [value]


def objects(cell: Any) -> list[Cells]:
    return list(map(members, items(cell)))


def text(cell: Any) -> str | None:
    return None if scalars.is_gap(cell) else scalars.output(cell)


def by_usual_names(path: str, cell: Any, *fields: str) -> dict[str, At]:
    """Those of the fields that a user's own object holds under one of their usual names."""
    holder = opened(cell)
    names = {key(name): name for name in holder if holder[name] is not None} if isinstance(holder, dict) else {}
    return {
        field: At(f"{path}.{names[usual]}".lstrip("."), holder[names[usual]])
        for field in (fields if names else ())
        if (usual := next((usual for usual in _USUAL_NAMES[field] if usual in names), None))
    }
