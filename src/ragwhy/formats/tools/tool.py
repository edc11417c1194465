"""Describes a tool's file, and translates its rows by that description.

The functions for cells accept JSON values and also their text, since a tool's table may be saved as CSV.
"""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from reprlib import repr as brief
from typing import Any, NamedTuple

from ragwhy.formats import mapping, scalars
from ragwhy.formats.headings import NAMES, key
from ragwhy.formats.mapping import FieldMap, Via, opened, search
from ragwhy.formats.source import Cells, Document, Record, Source, located, within_limit
from ragwhy.formats.tools import scores

RETRIEVED = ("contexts", "context_ids")
LABELS = ("reference", "relevant_ids", "relevant_passages", "tags")

_USUAL_NAMES = {field: [key(name) for name in names.split()] for field, names in NAMES.items()}


class At(NamedTuple):
    """A value that a function took from a record, and its path there, which is shown to the user."""

    path: str
    value: Any


def first_of(record: Cells, *paths: str) -> At:
    """The first of the paths that the record has, even if its value is empty."""
    return next((At(path, value) for path in paths if (value := search(path, record)) is not None), At(paths[0], None))


def members(cell: Any) -> Cells:
    """The object in a cell, which is empty for a gap. Anything else raises ValueError."""
    value = opened(cell)
    if isinstance(value, dict):
        return value
    if value == [] or scalars.is_gap(value):  # The parser of printed literals reads {} as [].
        return {}
    raise ValueError(f"expected an object, found {brief(value)}")


def items(cell: Any) -> list[Any]:
    value = opened(cell)
    return value if isinstance(value, list) else [] if scalars.is_gap(value) else [value]


def objects(cell: Any) -> list[Cells]:
    return list(map(members, items(cell)))


def by_usual_names(path: str, cell: Any, *fields: str) -> dict[str, At]:
    """Those of the fields that a user's own object holds under one of their usual names."""
    holder = opened(cell)
    names = {key(name): name for name in holder if holder[name] is not None} if isinstance(holder, dict) else {}
    return {
        field: At(f"{path}.{names[usual]}".lstrip("."), holder[names[usual]])
        for field in (fields if names else ())
        if (usual := next((usual for usual in _USUAL_NAMES[field] if usual in names), None))
    }


@dataclass
class Tool:
    """One kind of file. Its steps run in this order: `rows` or `unwrap`, `arrange`, `fields`, `derive`, `finish`."""

    fields: FieldMap = field(default_factory=dict)  # The field `scores` is a list of Score.
    derive: Callable[[Cells], Cells] = lambda record: {}  # This gives the fields that need code, and outranks paths.
    rows: str | None = None  # In a file of one JSON value, the rows are under this key. "@" means that it is one row.
    # This finds the rows in a file of one JSON value, if no single key holds them.
    unwrap: Callable[[Source, Cells], Document | None] = lambda source, value: None
    arrange: Callable[[Source, list[Record]], Document] = lambda source, records: Document(records)
    finish: Callable[[list[Cells]], None] = lambda rows: None  # This makes the changes that depend on all the rows.
    ignored: str = ""  # Columns that match this are bookkeeping, or are read by the functions above.
    has_user_columns: bool = False  # The other columns are read by their names, as in any table.
    evaluator: str | None = None  # The scores are recorded as coming from this evaluator.

    def translate(self, source: Source, document: Document, mapped: Collection[str]) -> Document:
        records, chosen = list(within_limit(source.path, document.records)), set(map(key, mapped))
        untouched = {
            where: {name: record.pop(name) for name in list(record) if chosen and key(name) in chosen}
            for where, record in records
        }
        arranged = self.arrange(source, records)
        records, rows = list(arranged.records), []
        paths = {name: place.path if isinstance(place, Via) else place for name, place in self.fields.items()}
        origins = {"reasons": ""} | paths  # Reasons come with the scores, so they need no origin of their own.
        for where, record in records:
            with located(source.path, where):
                row = mapping.apply(self.fields, record) | self.derive(record)
            values = ((name, cell.value if isinstance(cell, At) else cell) for name, cell in row.items())
            rows.append({name: value for name, value in values if value is not None})
            origins |= {name: row[name].path for name in rows[-1] if isinstance(row[name], At)}
        self.finish(rows)
        judges, unread = scores.settle(rows)
        others = self._other_columns(records, [*paths.values(), *origins.values()])
        if not self.has_user_columns:
            unread += [name for name in others if any(_holds_text(record.get(name)) for _, record in records)]
            others = {}
        translated = [
            (where, {name: cell for name, cell in record.items() if name in others} | row | untouched[where])
            for (where, record), row in zip(records, rows, strict=True)
        ]
        if self.evaluator:
            arranged.about["evaluators"] = {
                name: f"{self.evaluator} with {' and '.join(sorted(models))}" if models else self.evaluator
                for name, models in judges.items()
            }
        origins = {name: path for name, path in origins.items() if name not in mapped}
        return Document(translated, arranged.about | document.about, document.decimal_comma, unread, origins)

    def _other_columns(self, records: list[Record], paths: Iterable[str]) -> dict[str, None]:
        """The columns that no path starts at, and that are not ignored."""
        used = {start for path in paths for start in (path, path.lstrip("(").partition(".")[0])}
        columns = dict.fromkeys(name for _, record in records for name in record)
        return {name: None for name in columns if name not in used and not re.fullmatch(self.ignored, name, re.DOTALL)}


def expanded(source: Source, records: Iterable[Record], parts: Callable[[Cells], Iterable[Cells]]) -> Document:
    """The rows of records that each hold several."""
    rows: list[Record] = []
    for where, record in records:
        with located(source.path, where):
            rows += [(where, row) for row in parts(record)]
    return Document(rows)


def _holds_text(cell: Any) -> bool:
    if isinstance(cell, dict | list):
        return any(map(_holds_text, cell.values() if isinstance(cell, dict) else cell))
    is_filled = isinstance(cell, str) and not scalars.is_gap(cell)
    return is_filled and any(map(str.isalpha, cell)) and not cell.startswith("file://")
