"""Finds fields in a record by a column's name or a JMESPath, for tools' files, `--map` and the paths into a reply."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from ragwhy.formats import literals
from ragwhy.formats.source import Cells


class Via(NamedTuple):
    """A path whose value needs more than renaming. `convert` is not called where the path finds nothing."""

    path: str
    convert: Callable[[Any], Any]


FieldMap = Mapping[str, str | Via]


def apply(mapping: FieldMap, record: Cells) -> Cells:
    """The fields that the record has. One that it lacks is left out, so that it counts as not recorded."""
    fields = {}
    for field, place in mapping.items():
        value = search(place.path if isinstance(place, Via) else place, record)
        fields[field] = place.convert(value) if isinstance(place, Via) and value is not None else value
    return {field: value for field, value in fields.items() if value is not None}


def search(path: str, record: Any) -> Any:
    """The value of a column, or of a JMESPath expression. A bad expression raises ValueError."""
    if isinstance(record, dict):
        if path in record or path.isidentifier():
            return record.get(path)
        record = {name: opened(cell) if name in path else cell for name, cell in record.items()}
        # A column's name may hold spaces and dots, which JMESPath wants in quotes.
        if column := max((name for name in record if path.startswith((f"{name}.", f"{name}["))), key=len, default=""):
            path = json.dumps(column) + path.removeprefix(column)
    import jmespath  # Most files need no path, and so need not wait for this.

    return jmespath.search(path, record)


def opened(cell: Any) -> Any:
    """The list or object that a text spells, or else the cell as it is."""
    if isinstance(cell, str):
        with suppress(ValueError):
            return literals.parse(cell)
    return cell
