"""A file's first records, and what they show about its columns."""

import re
from collections.abc import Iterable
from typing import Any

from ragwhy.formats import scalars
from ragwhy.formats.columns import Columns
from ragwhy.formats.headings import key
from ragwhy.formats.source import Cells, Document

SAMPLE_SIZE = 1000  # These records decide how a file is read, so that a plain file is never held whole.

_COMPOUND = re.compile(r"""\s*(\[\s*(\]$|['"{]|\w+\()|\{\s*['"])""")


class Sample:
    def __init__(self, path: str, document: Document, columns: Columns) -> None:
        self.path, self.decimal_comma, self.records = path, document.decimal_comma, document.peek(SAMPLE_SIZE)
        self.values: dict[str, list[Any]] = {}  # These are the filled cells of each column.
        for _, cells in self.records:
            for name, cell in cells.items():
                filled = self.values.setdefault(name, [])
                if not scalars.is_gap(cell):
                    filled.append(cell)
        self.fields = {name: columns.field_of(name) for name in self.values}

    def holding(self, *fields: str) -> list[str]:
        return [name for name, field in self.fields.items() if field in fields]

    def named(self, pattern: re.Pattern[str]) -> list[str]:
        """The filled columns of such a name that hold single values, and not lists or objects."""
        matching = (name for name in self.values if pattern.fullmatch(key(name)))
        return [name for name in matching if self.values[name] and not any(map(is_compound, self.values[name]))]

    def holds_names(self, name: str) -> bool:
        cells = self.values[name]
        return all(isinstance(cell, str) and len(cell) < 200 and not scalars.is_number(cell) for cell in cells)

    def question_columns(self) -> list[str]:
        """The columns that tell questions apart. An id that differs on every line may only number the lines."""
        names = self.holding("question", "id")
        lines = max(len(self.values[name]) for name in names)
        return [name for name in names if self.fields[name] == "question" or self.variety(name) < lines] or names

    def variety(self, name: str) -> int:
        """How many different values the column has."""
        return len(set(map(text_of, self.values[name])))


def is_compound(cell: Any) -> bool:
    return isinstance(cell, list | dict) or (isinstance(cell, str) and bool(_COMPOUND.match(cell)))


def text_of(cell: Any) -> str:
    """Any cell as text that can be compared with another's."""
    return "" if scalars.is_blank(cell) else scalars.output(cell).strip()


def texts_of(cells: Cells, names: Iterable[str]) -> tuple[str, ...]:
    return tuple(text_of(cells.get(name)) for name in names)
