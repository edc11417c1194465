"""Turns records, from any file type, into the rows of a run."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import msgspec

from ragwhy.core.errors import InputError
from ragwhy.core.progress import tracked
from ragwhy.core.run import MODEL_COLUMNS, Call, Row, Run, Surroundings
from ragwhy.core.score_names import meaning_of
from ragwhy.core.text import fold
from ragwhy.formats.assignment import Assignment, offer_question_column
from ragwhy.formats.columns import Columns, list_columns, score_name
from ragwhy.formats.fields import PLACES, PROSE, Store, keep_extra, store_for, store_input
from ragwhy.formats.headings import guess, is_setting
from ragwhy.formats.sample import Sample
from ragwhy.formats.scalars import is_blank, is_gap
from ragwhy.formats.scores import Scores
from ragwhy.formats.source import Cells, Document

_CELLS_INSPECTED = 50  # This many cells of each column are used to confirm its field.
_SUMMARY_LABELS = {"total", "totals", "grand total", "sum", "average", "avg", "mean", "overall"}


class _Plan(NamedTuple):
    """How to read the records that have one set of columns."""

    steps: list[tuple[str, Callable[[Any], bool], Store]]  # Each has a column, a test for a cell to skip, and a store.
    blank_so_far: list[str]  # These columns may yet prove to hold a field.


def build_run(path: str, document: Document, columns: Columns, passages: dict[str, str] | None = None) -> Run:
    builder = _Builder(path, document, columns, {} if passages is None else passages)
    for where, record in tracked(f"Reading the rows of {path}", document.records):
        builder.add(where, record)
    if builder.rows or not document.about.get("means"):
        builder.scores.assign(path, builder.rows)
        builder.check_questions()
        builder.record_empty_results()
    merge_tags(builder.rows)
    models = {cell for name in MODEL_COLUMNS for cell in builder.sample.get(name, ()) if isinstance(cell, str)}
    unread = builder.scores.unread + builder.assignment.unread + document.unread
    used: dict[str, str] = {}
    for column, field in builder.assignment.fields:
        if origin := document.origins.get(column, column):
            used[field] = f"{used[field]} and {origin}" if field in used else origin
    return Run(
        builder.rows,
        columns=used,
        columns_guessed=builder.assignment.guessed,
        unread=[document.origins.get(name, name) for name in unread if not (models and name in MODEL_COLUMNS)],
        **{"surroundings": Surroundings(models=sorted(models)) if models else None, **document.about},
    )


def merge_tags(rows: list[Row]) -> None:
    """Tags that differ only in case or Unicode form are one, spelled as it first was."""
    first: dict[str, str] = {}
    spelling = {tag: first.setdefault(fold(tag), tag) for tag in dict.fromkeys(t for row in rows for t in row.tags)}
    if len(first) < len(spelling):
        for row in rows:
            row.tags = list(dict.fromkeys(spelling[tag] for tag in row.tags))


def _has_content(row: Row) -> bool:
    return any((row.answer, row.contexts, row.context_ids, row.reference, row.relevant_ids, row.error))


class _Builder:
    def __init__(self, path: str, document: Document, columns: Columns, passages: dict[str, str]) -> None:
        self.path, self.columns = path, columns
        self.store_for = partial(store_for, decimal_comma=document.decimal_comma, seen=passages)
        self.sample = Sample(path, document, columns).values
        self.assignment = self._assign()
        self.rows: list[Row] = []
        self.plans: dict[tuple[str, ...], _Plan] = {}
        self.scores = Scores(document.decimal_comma)
        self.first_without_question: str | None = None  # This is where a row had neither question nor id.

    def _assign(self) -> Assignment:
        return Assignment(self.path, self.columns, {n: cells[:_CELLS_INSPECTED] for n, cells in self.sample.items()})

    def _reassign(self, where: str, record: Cells) -> None:
        """Handles a column that appears, or is first filled, after the sample."""
        fresh = {n: [] if is_gap(cell) else [cell] for n, cell in record.items() if not self.sample.get(n)}
        self.sample |= fresh
        if not any(guess(name) or name.startswith("inputs.") or self.columns.field_of(name) for name in fresh):
            return
        before, self.assignment = self.assignment, self._assign()
        self.plans.clear()
        for column, field in before.fields:
            if self.sample[column] and column not in fresh and (column, field) not in self.assignment.fields:
                raise InputError(
                    f"{self.path}, {where}: this row puts in doubt that {column!r} is the {field} column; "
                    f"choose with --map {field}=COLUMN"
                )

    def add(self, where: str, record: Cells) -> None:
        row, self.scores.where = Row(""), where
        if isinstance(record.get("calls"), list):
            with suppress(msgspec.ValidationError):  # Anything else under this name is a column like any other.
                row.calls = msgspec.convert(record["calls"], list[Call])
                del record["calls"]
        names = tuple(record)
        plan = self.plans.get(names)
        if plan is None or (plan.blank_so_far and not all(is_gap(record[name]) for name in plan.blank_so_far)):
            self._reassign(where, record)
            plan = self.plans[names] = self._plan(names)
        try:
            for column, is_skipped, store in plan.steps:
                if not is_skipped(value := record[column]):
                    store(row, value)
        except ValueError as error:
            raise InputError(f"{self.path}, {where}, column {column!r}: {error}") from None
        row.question = row.question or row.id or ""
        if not row.question:
            if all(map(is_blank, record.values())):
                return
            self.first_without_question = self.first_without_question or where
        elif row.question.lower() in _SUMMARY_LABELS and not _has_content(row):
            raise InputError(f"{self.path}, {where}: {row.question!r} looks like a summary of the rows; remove it")
        self.rows.append(row)

    def _plan(self, names: tuple[str, ...]) -> _Plan:
        assignment = self.assignment
        plan = _Plan([], [name for name in names if name in assignment.passed_over and not self.sample[name]])
        present = [(column, field) for column, field in assignment.fields if column in names]
        # Pages are added to the ids, and tokens among the scores only fill a gap, so both come after the others.
        for column, field in sorted(present, key=lambda pair: pair[1] in (*PLACES, "scores")):
            store = partial(self.scores.add_object, column) if field == "scores" else self.store_for(field, column)
            plan.steps.append((column, is_blank if field in PROSE else is_gap, store))
        scores: dict[str, str] = {}
        for column in (name for name in names if name not in dict(present)):
            if column in assignment.inputs:
                plan.steps.append((column, is_blank, store_input(column.removeprefix("inputs."))))
            elif column not in assignment.passed_over:
                if (other := scores.setdefault(score_name(column), column)) != column:
                    raise InputError(f"{self.path}: the columns {other!r} and {column!r} have one name; rename one")
                plan.steps.append((column, lambda cell: False, partial(self.scores.add, score_name(column), column)))
            elif is_setting(column):
                plan.steps.append((column, is_gap, partial(keep_extra, column)))
        return plan

    def check_questions(self) -> None:
        if not self.rows:
            raise InputError(f"{self.path}: the file has no rows")
        for field, column in self.columns.chosen.items():
            if self.columns.strict and field not in self.assignment.chosen:
                problem = f"--map {field}={column}: there is no such column"
                raise InputError(f"{self.path}: {problem}; {list_columns(self.sample)}")
        fields = {field for _, field in self.assignment.fields}
        if "question" not in fields and ("id" not in fields or self._is_another_kind_of_table(fields)):
            raise InputError(
                f"{self.path}: no question column; {list_columns(self.sample)}. Rows pair by question or id, "
                "never by position: save one with each row, or name it with --map question=COLUMN"
                + offer_question_column(self.sample, dict(self.assignment.fields))
            )
        if self.first_without_question:
            raise InputError(f"{self.path}, {self.first_without_question}: the row has no question and no id")

    def _is_another_kind_of_table(self, fields: set[str]) -> bool:
        """Any table may have ids, such as one of customers. A run also has results, labels or scores of quality."""
        has_results = fields - {"id", "tags", "cost"} or any(meaning_of(name).gated for name in self.rows[0].scores)
        return bool(self.scores.unread) and not has_results and "id" not in self.assignment.chosen

    def record_empty_results(self) -> None:
        """In a column that the file has, a blank cell is an empty result, unless the call failed."""
        recorded = {field for _, field in self.assignment.fields}
        has_ids = "context_ids" in recorded or any(row.context_ids for row in self.rows)
        # An empty list of `sources` does not show whether it would have held passages or their ids.
        has_ids |= self.assignment.may_be_ids and not any(row.contexts for row in self.rows)
        for row in self.rows:
            if row.error is not None:
                continue
            if row.answer is None and "answer" in recorded:
                row.answer = ""
            # Passages without ids, or ids without passages, show that something was retrieved.
            if not row.contexts and not row.context_ids:
                row.contexts = [] if "contexts" in recorded else None
                row.context_ids = [] if has_ids else None
