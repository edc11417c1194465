"""What describes a tool's file, and how its rows are translated by that description."""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from ragwhy.core.errors import InputError
from ragwhy.formats import mapping, scalars
from ragwhy.formats.columns import key
from ragwhy.formats.mapping import Cells, FieldMap
from ragwhy.formats.source import Document, Record, Source, check_row_count, located
from ragwhy.formats.tools import scores
from ragwhy.formats.tools.cells import At


@dataclass
class Tool:
    fields: FieldMap = field(default_factory=dict)  # `scores` is a list of Score
    own: Callable[[Cells], Cells] = lambda record: {}  # the fields that no path gives; they outrank the others
    rows: str | None = None  # the key of the rows in a file of one JSON value; "@" if that value is a single row
    unwrap: Callable[[Source, Cells], Document | None] = lambda source, value: None  # where no key will do
    arrange: Callable[[Source, list[Record]], Document] = lambda source, records: Document(records)  # one for each row
    finish: Callable[[list[Cells]], None] = lambda rows: None  # changes what only all the rows together show
    ignored: str = ""  # a pattern for the columns that the functions read, and for the tool's bookkeeping
    has_user_columns: bool = False  # whether the other columns are read by their names, as in any table
    evaluator: str | None = None  # the name that its scores carry

    def translate(self, source: Source, document: Document, mapped: Collection[str]) -> Document:
        chosen, records, kept = set(map(key, mapped)), [], {}
        for where, record in document.records:
            kept[where] = {name: record.pop(name) for name in list(record) if chosen and key(name) in chosen}
            records.append((where, record))
            check_row_count(source.path, len(records))
        arranged = self.arrange(source, records)
        records, rows = list(arranged.records), []
        origins = {"reasons": ""} | mapping.origins(self.fields)  # Reasons come with the scores.
        for where, record in records:
            with located(source.path, where):
                row = mapping.apply(self.fields, record) | self.own(record)
            values = ((name, cell.value if isinstance(cell, At) else cell) for name, cell in row.items())
            rows.append({name: value for name, value in values if value is not None})
            origins |= {name: row[name].path for name in rows[-1] if isinstance(row[name], At)}
        self.finish(rows)
        judges, unread = scores.settle(rows)
        others = self._others(records, [*mapping.origins(self.fields).values(), *origins.values()])
        if not self.has_user_columns:
            unread += [name for name in others if any(_holds_text(record.get(name)) for _, record in records)]
            others = {}
        translated = [
            (where, {name: cell for name, cell in record.items() if name in others} | row | kept[where])
            for (where, record), row in zip(records, rows, strict=True)
        ]
        about = arranged.about | ({"evaluators": scores.evaluators(self.evaluator, judges)} if self.evaluator else {})
        origins = {name: path for name, path in origins.items() if name not in mapped} | document.origins
        return replace(
            document, records=translated, about=about | document.about, unread=document.unread + unread, origins=origins
        )

    def _others(self, records: list[Record], paths: Iterable[str]) -> dict[str, None]:
        """The columns that no path starts at, and that are not ignored."""
        used = {start for path in paths for start in (path, path.lstrip("(").partition(".")[0])}
        columns = dict.fromkeys(name for _, record in records for name in record)
        return {name: None for name in columns if name not in used and not re.fullmatch(self.ignored, name, re.DOTALL)}


def table(source: Source, rows: Any, **about: Any) -> Document:
    """A list of rows from inside a JSON value, and what the file says of the run."""
    if not isinstance(rows, list):
        raise InputError(f"{source.path}: the rows must be a list")
    records = [(f"row {number}", row) for number, row in enumerate(rows, 1)]
    if where := next((where for where, row in records if not isinstance(row, dict)), None):
        raise InputError(f"{source.path}, {where}: a row must be an object")
    return Document(records, {name: value for name, value in about.items() if value is not None})


def expanded(source: Source, records: Iterable[Record], parts: Callable[[Cells], Iterable[Cells]]) -> Document:
    """The rows that each record holds."""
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
