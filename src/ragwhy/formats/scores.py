"""Unrecognised columns, which are scores if the whole file shows them to hold numbers or verdicts."""

import re
from reprlib import repr as brief
from typing import Any

from ragwhy.core.errors import InputError
from ragwhy.core.run import Row
from ragwhy.core.score_names import meaning_of
from ragwhy.formats import failures, lists, scalars
from ragwhy.formats.fields import keep_extra, store_for
from ragwhy.formats.headings import guess, is_parameter
from ragwhy.formats.mapping import opened

_EXPECTED = re.compile(r"(.*?)(?<![^._])(?:expected|expect|should)[._](.+)")
_CHECK = re.compile(r"(?<![^._])(?:checks?|assertions?|passed)(?![^._])")
_PRINTED_RESULT = re.compile(r"\w*Result\((.*)\)", re.DOTALL)  # ragas prints MetricResult(value=1.0).
_OUTCOMES = ("actual", "predicted", "observed", "did", "got")


class _Column:
    def __init__(self, name: str, heading: str, nested: bool) -> None:
        self.name = name
        self.heading = heading  # This is the name as the file spells it.
        self.nested = nested  # It is inside an object of scores, where text is an error.
        self.numbers: list[tuple[Row, float | None]] = []
        self.texts: list[tuple[Row, str, Any]] = []

    def cells(self) -> list[tuple[Row, Any]]:
        return [*self.numbers, *((row, value) for row, _, value in self.texts)]

    def assign(self, path: str) -> bool:
        """Gives the rows their scores. Returns False, and gives none, if this is a column of text."""
        meaning, name = meaning_of(self.name), self.name
        numbers = [number for _, number in self.numbers if number is not None]
        failed, verdicts, unreadable = [], [], []
        allows_labels = set(numbers) <= {0, 0.5, 1}  # On any other scale, "pass" has no known value.
        for row, where, value in self.texts:
            if failures.describes_failure(value):
                failed.append((row, value))
            elif allows_labels and (label := scalars.label(value)):
                verdicts.append((row, label))
            else:
                unreadable.append((row, where, value))
        if unreadable and (self.nested or any(0 < number < 1 for number in numbers)):
            _, where, value = unreadable[0]
            raise InputError(
                f"{path}, {where}, column {self.heading!r}: {brief(value)} is not a number; correct it or clear it"
            )
        known = len(numbers) + len(verdicts)
        if len(unreadable) > known or (not meaning.gated and ((verdicts and unreadable) or (failed and not known))):
            return False
        is_check = bool(_CHECK.search(name)) and known > 0 and set(numbers) <= {0, 1}
        if not meaning.gated and (is_check or any(label.is_verdict for _, label in verdicts)):
            name = f"{name}_passed"  # A run stores no directions, so the suffix records that higher is better.
        for row, number in self.numbers:
            row.scores.setdefault(name, number)
        for row, label in verdicts:
            row.scores.setdefault(name, label.score(meaning.higher_is_better))
        # Whole numbers may be pages or years, so "12-13" among them is noted and is not an error.
        for row, why in (*failed, *((row, f"not a number: {brief(value)}") for row, _, value in unreadable)):
            row.scores.setdefault(name, None)
            row.reasons.setdefault(name, scalars.text(why))
        return True


class Scores:
    """The unrecognised columns of one file."""

    def __init__(self, decimal_comma: bool) -> None:
        self.decimal_comma = decimal_comma
        self.columns: dict[str, _Column] = {}
        self.unread: list[str] = []
        self.where = ""  # This is the record that is being read, for error messages.

    def add(self, name: str, heading: str, row: Row, value: Any, nested: bool = False) -> None:
        if isinstance(value, str) and (printed := _PRINTED_RESULT.fullmatch(value)):
            value = opened(f"{{{printed[1]}}}")
        if isinstance(value, dict) and value.keys() & {"score", "value"}:
            if isinstance(reason := value.get("reason"), str):
                row.reasons[name] = scalars.text(reason)
            value = value.get("score", value.get("value"))
        column = self.columns.get(name) or self.columns.setdefault(name, _Column(name, heading, nested))
        try:
            column.numbers.append((row, scalars.score(value, self.decimal_comma)))
        except scalars.NotANumber:
            column.texts.append((row, self.where, value))

    def add_object(self, heading: str, row: Row, cell: Any) -> None:
        """Reads a cell that holds several scores, perhaps with bookkeeping among them."""
        for name, score in lists.named(cell).items():
            if isinstance(score, dict) and score and not score.keys() & {"score", "value"}:
                # Text beside a nested verdict only explains it.
                parts = (
                    part for part, item in score.items() if not isinstance(item, str | list) or scalars.label(item)
                )
                self.add_object(heading, row, {f"{name}.{part}": score[part] for part in parts})
            elif (guessed := guess(name)) and guessed.field in ("tokens", "cost") and not isinstance(score, dict):
                if getattr(row, guessed.field) is None and not scalars.is_gap(score):
                    store_for(guessed.field, name, self.decimal_comma, {})(row, score)
            elif not is_parameter(name):
                self.add(name, heading, row, score, nested=True)

    def _compare_with_expected(self) -> None:
        """`expected_route` beside `actual_route` is a label. The score is whether the two agree."""
        for name in list(self.columns):
            if not (match := _EXPECTED.fullmatch(name)):
                continue
            start, subject = match.groups()
            others = [f"{start}{word}{joint}{subject}" for word in _OUTCOMES for joint in "_."] + [start + subject]
            outcome = next(filter(None, map(self.columns.get, others)), None)
            if outcome and all(map(_is_choice, (*(expected := self.columns[name].cells()), *outcome.cells()))):
                actual = {id(row): str(value).casefold() for row, value in outcome.cells()}
                del self.columns[name]
                for row, value in expected:
                    if value is not None:
                        self.add(f"{subject}_accuracy", name, row, actual.get(id(row)) == str(value).casefold())

    def _keep_reasons(self, column: _Column, scores: list[str] | None) -> None:
        if not scores and column.texts:
            self.unread.append(column.heading)
        for row, _, reason in column.texts:
            row.reasons |= dict.fromkeys(scores or (), scalars.output(reason))

    def assign(self, path: str, rows: list[Row]) -> None:
        self._compare_with_expected()
        markers = []
        for name, column in self.columns.items():
            if marker := failures.marker(name, (value for _, value in column.cells()), self.columns):
                markers.append((column, marker))
                if marker.kind == "reason":
                    self._keep_reasons(column, marker.about)
            elif not column.assign(path):
                self.unread.append(column.heading)
                for row, value in column.cells():
                    keep_extra(column.heading, row, value)
        meanings = {name: meaning_of(name) for name in {name for row in rows for name in row.scores}}
        judged = [
            name
            for name, meaning in meanings.items()
            if meaning.sampled and (meaning.gated or not meaning.direction_known)
        ]
        for column, marker in markers:
            _clear_failed(column, marker, marker.about or judged)
        for row in rows:
            if row.scores and failures.blames_judge(row.error):
                _clear(row, judged, row.error or "")
                row.error = None
            for name, reason in row.reasons.items():
                if row.scores.get(name) == 0 and failures.describes_failure(reason):
                    row.scores[name] = None


def _is_choice(cell: tuple[Row, Any]) -> bool:
    """Whether a cell is a flag or one word. Figures and sentences may differ and still be right."""
    return cell[1] in (None, 0, 1) or (isinstance(cell[1], str) and " " not in cell[1])


def _clear_failed(column: _Column, marker: failures.Marker, names: list[str]) -> None:
    marked = [(row, value) for row, value in column.cells() if marker.shows_failure(value)]
    if marker.may_be_verdict:  # A placeholder is the same in every marked row, whereas real low scores vary.
        names = [name for name in names if len({row.scores.get(name) for row, _ in marked} - {None}) < 2]
    for row, value in marked:
        _clear(row, names, scalars.text(value) if isinstance(value, str) and " " in value else "the judge failed")


def _clear(row: Row, names: list[str], why: str) -> None:
    for name in row.scores.keys() & names:
        row.scores[name] = None
        row.reasons.setdefault(name, why)
