"""Unrecognised columns, which are scores if the whole file shows them to be numeric."""

from reprlib import repr as brief
from typing import Any

from ragwhy.errors import InputError
from ragwhy.formats import scalars
from ragwhy.run import Row


class ScoreColumn:
    def __init__(self, name: str, decimal_comma: bool) -> None:
        self.name = name
        self.decimal_comma = decimal_comma
        self.cells: list[tuple[Row, float | None]] = []
        self.strays: list[tuple[Row, str, Any]] = []

    def add(self, row: Row, where: str, value: Any) -> None:
        try:
            self.cells.append((row, scalars.number(value, self.decimal_comma)))
        except scalars.NotANumber:
            self.strays.append((row, where, value))

    def settle(self, path: str) -> None:
        """Give the rows their scores, unless this is a column of text."""
        numbers = [number for _, number in self.cells if number is not None]
        if self.strays and any(0 < number < 1 for number in numbers):
            _, where, value = self.strays[0]
            raise InputError(
                f"{path}, {where}, column {self.name!r}: {brief(value)} is not a number; correct it or clear it"
            )
        if len(self.strays) > len(numbers):
            return
        for row, number in self.cells:
            row.scores.setdefault(self.name, number)
        # Whole numbers may be pages or years, so "12-13" among them is noted and does not stop the file.
        for row, _, value in self.strays:
            row.scores.setdefault(self.name, None)
            row.reasons.setdefault(self.name, f"not a number: {brief(value)}")
