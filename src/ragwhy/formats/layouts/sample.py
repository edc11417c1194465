"""A file's first records, and what they show about its columns."""

import re
from collections.abc import Iterable
from typing import Any

from ragwhy.formats import scalars
from ragwhy.formats.columns import Columns, key
from ragwhy.formats.source import Record, Source

Cells = dict[str, Any]

REPEAT = re.compile(
    r"(query|question)?(run|trial|repeat|repetition|rep|epoch|seed|attempt|iteration|round)(id|no|num|number|idx|index)?"
)
METRIC = re.compile(
    r"(eval|evaluation)?(metrics?|evaluator|scorer|measure|criteri(on|a))(name)?|(score|feedback)(name|key)"
)
VALUE = re.compile(r"(metric|feedback|mean|avg|average|overall)?(scores?|values?)|result|mean|avg|average")


def field_of(name: str, columns: Columns) -> str | None:
    return next(iter(columns.known([name])), None)


def is_number(cell: Any) -> bool:
    try:
        return scalars.number(cell) is not None
    except ValueError as error:
        return not isinstance(error, scalars.NotANumber)


def text_of(cell: Any) -> str:
    """Any cell as text that can be compared with another's."""
    return "" if scalars.is_blank(cell) else cell.strip() if isinstance(cell, str) else scalars.output(cell)


def identity_of(cells: Cells, names: Iterable[str]) -> tuple[str, ...]:
    return tuple(text_of(cells.get(name)) for name in names)


class Sample:
    def __init__(self, source: Source, records: list[Record], columns: Columns, decimal_comma: bool) -> None:
        self.source, self.path = source, source.path
        self.columns = columns
        self.decimal_comma = decimal_comma
        self.values: dict[str, list[Any]] = {}  # the filled cells of each column
        for _, cells in records:
            for name, cell in cells.items():
                filled = self.values.setdefault(name, [])
                if not scalars.is_blank(cell):
                    filled.append(cell)
        self.fields = {name: field_of(name, columns) for name in self.values}
        self.identity = self.holding("question", "id")

    def holding(self, *fields: str) -> list[str]:
        return [name for name, field in self.fields.items() if field in fields]

    def named(self, pattern: re.Pattern[str]) -> list[str]:
        """The filled columns of such a name that hold single values, and not lists or objects."""
        matching = (name for name in self.values if pattern.fullmatch(key(name)))
        return [name for name in matching if self.values[name] and not any(map(is_compound, self.values[name]))]

    def names_things(self, name: str) -> bool:
        return all(isinstance(cell, str) and len(cell) < 200 and not is_number(cell) for cell in self.values[name])

    def question_columns(self) -> list[str]:
        """What tells one question from another. A bare `id` beside the question may only number the lines."""
        lines = max(len(self.values[name]) for name in self.identity)
        spread = {name: len(set(map(text_of, self.values[name]))) for name in self.identity}
        return [
            name for name in self.identity if self.fields[name] == "question" or spread[name] < lines
        ] or self.identity


_COMPOUND = re.compile(r"""\s*(\[\s*(\]$|['"{]|\w+\()|\{\s*['"])""")


def is_compound(cell: Any) -> bool:
    return isinstance(cell, list | dict) or (isinstance(cell, str) and bool(_COMPOUND.match(cell)))
