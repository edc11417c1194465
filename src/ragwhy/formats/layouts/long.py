"""Long tables, which give a question one line for each metric or for each passage."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise
from typing import Any

from ragwhy.core.errors import InputError
from ragwhy.core.text import fold
from ragwhy.formats import scalars
from ragwhy.formats.columns import key, score_name
from ragwhy.formats.headings import METRIC, REPEAT, VALUE, guess, is_parameter
from ragwhy.formats.mapping import Cells
from ragwhy.formats.sample import Sample, text_of, texts_of
from ragwhy.formats.source import Record, located, within_limit

_PASSAGE = r"(retrieved|source|result)?(passage|chunk|context|doc|document|node|snippet|hit)"
_TEXT = re.compile(rf"{_PASSAGE}(text|content|preview)?|(retrieved|page)?(text|content)")
_ID = re.compile(rf"{_PASSAGE}(id|no)|retrievedid|pid|source|filename")
_RANK = re.compile(rf"({_PASSAGE}|retrieval|retrieved|result)?(rank|position)")
_SIMILARITY = re.compile(rf"({_PASSAGE}|retrieval|similarity|rerank|bm25)?score|similarity|distance")
_GRADE = re.compile(r"(is)?relevant|rel|relevance(grade|label)?|grade|label")
_ANY_NAME = re.compile(r"name|key|variable")
_REASON = re.compile(r"reason|reasoning|explanation|comment|rationale|feedback|justification")


@dataclass
class _Long:
    path: str
    sample: Sample
    decimal_comma: bool
    unread: list[str] = field(default_factory=list, init=False)  # The columns that `gather` left out.
    origins: dict[str, str] = field(default_factory=dict, init=False)  # Where its new columns came from.

    def groups(self, records: Iterable[Record], once: str | None) -> list[list[Record]]:
        """The lines of each question. A second line with one value of `once` starts a repeat of the question."""
        names = self.sample.question_columns()
        repeats = self.sample.named(REPEAT)
        groups: dict[tuple[Any, ...], list[Record]] = {}
        seen: Counter[tuple[Any, ...]] = Counter()
        question: tuple[str, ...] = ()
        folded = cache(fold)  # the lines of one question need not be spelled alike
        asks = [self.sample.fields[name] == "question" for name in names]
        for count, (where, cells) in enumerate(records, 1):
            if any(own := texts_of(cells, names)):  # people write the question on its first line only
                own = tuple(folded(part) if is_text else part for part, is_text in zip(own, asks, strict=True))
                question = own + texts_of(cells, repeats)
            line = (question, folded(text_of(cells.get(once))) if once else count)
            groups.setdefault((question, seen[line]), []).append((where, cells))
            seen[line] += 1
        return list(groups.values())

    def shared(self, lines: list[Record], taken: Iterable[str | None]) -> Cells:
        """The cells that belong to the question. Where its lines differ they are kept as a list, which is no score."""
        row: Cells = {}
        for name in dict.fromkeys(name for _, cells in lines for name in cells if name not in taken):
            values = list({text_of(cells.get(name)): cells.get(name) for _, cells in lines}.values())
            filled = [value for value in values if not scalars.is_blank(value)]
            held = self.sample.fields.get(name)
            if len(filled) > 1 and held in ("answer", "reference", "contexts"):
                raise InputError(
                    f"{self.path}, {lines[0][0]}, column {name!r}: the lines of this question differ; "
                    "if they are repeats, number them in a column named `run`"
                )
            if len(filled) < 2 or held != "id":
                row[name] = filled if len(filled) > 1 and not held else next(iter(filled), None)
        return row


@dataclass
class _ByMetric(_Long):
    name: str
    value: str

    def gather(self, records: Iterable[Record]) -> Iterator[Record]:
        table = list(within_limit(self.path, records))
        groups = self.groups(table, self.name)
        if _ANY_NAME.fullmatch(key(self.name)) and 2 * len(groups) > len(table):  # it names the tests
            yield from table
            return
        errors = self.sample.holding("error")
        reasons = [*errors, *self.sample.named(_REASON)]
        taken = {self.name, self.value, *reasons}
        filled = dict.fromkeys(name for _, cells in table for name in cells if not scalars.is_blank(cells[name]))
        others = [name for name in filled if name not in taken and not self._is_about_the_question(name, groups)]
        self.unread = [name for name in others if not is_parameter(name) and not REPEAT.fullmatch(key(name))]
        taken |= {*others, *(name for name, held in self.sample.fields.items() if not held and name not in filled)}
        self.origins = {"scores": self.value, "reasons": " and ".join(reasons)}
        name_of = cache(lambda text: score_name(fold(text)))
        for lines in groups:
            row = self.shared(lines, taken)
            scored = {name_of(text_of(cells.get(self.name))): cells for _, cells in lines}
            scored.pop("", None)
            row["scores"] = {name: cells.get(self.value) for name, cells in scored.items()}
            notes = {name: _first(cells, reasons) for name, cells in scored.items()}
            row["reasons"] = {name: note for name, note in notes.items() if note}
            for name, cells in scored.items():
                if scalars.error(_first(cells, errors)):
                    row["scores"][name] = None
            if errors and all(scalars.error(_first(cells, errors)) for _, cells in lines):
                row["error"] = _first(lines[0][1], errors)
            yield lines[0][0], row

    def _is_about_the_question(self, name: str, groups: list[list[Record]]) -> bool:
        """The name must say so: a column such as `passed` is about one metric, though its lines may happen to agree."""
        if self.sample.fields.get(name):
            return True
        return bool(guess(name) or name.startswith("inputs.")) and not _varies(groups, name)


def _first(cells: Cells, names: list[str]) -> Any:
    return next((cells[name] for name in names if not scalars.is_gap(cells.get(name))), None)


@dataclass
class _ByPassage(_Long):
    text: str | None
    id: str | None
    rank: str | None

    def gather(self, records: Iterable[Record]) -> Iterator[Record]:
        table, sample = list(within_limit(self.path, records)), self.sample
        groups = self.groups(table, self.rank)
        if not (self.rank or self._lists_passages(groups)):
            yield from table
            return
        similarity, grade = (next(iter(sample.named(names)), None) for names in (_SIMILARITY, _GRADE))
        is_run = bool(self.rank or similarity or sample.holding("answer")) or not grade
        taken = {self.text, self.id, self.rank, grade}
        fields = ("contexts", "context_ids") if is_run else ("relevant_passages", "relevant_ids")
        self.origins = {field: name for field, name in zip(fields, (self.text, self.id), strict=True) if name}
        self.unread = [grade] if grade and is_run else []
        if self.rank or _varies(groups, similarity):
            taken.add(similarity)
        for lines in self._ordered(groups, similarity if similarity in taken else None):
            row = self.shared(lines, taken)
            found = [
                cells for _, cells in lines if any(text_of(cells.get(name)) for name in (self.text, self.id) if name)
            ]
            if self.id and not is_run:
                row["relevant_ids"] = {text_of(cells.get(self.id)): _grade(cells.get(grade or "")) for cells in found}
            elif self.id:
                row["context_ids"] = [cells.get(self.id) for cells in found]
            if self.text and is_run:
                row["contexts"] = [text_of(cells.get(self.text)) for cells in found]
            elif self.text:
                row["relevant_passages"] = [cells.get(self.text) for cells in found if _grade(cells.get(grade or ""))]
            yield lines[0][0], row

    def _lists_passages(self, groups: list[list[Record]]) -> bool:
        """Without a rank, lines that repeat a question may be repeats, each with an answer of its own."""
        several = [lines for lines in groups if len(lines) > 1]
        if any(_varies(several, name) for name in self.sample.holding("answer", "reference")):
            return False
        return 2 * sum(_kinds(lines, self.text or self.id) > 1 for lines in several) > len(groups)

    def _ordered(self, groups: list[list[Record]], similarity: str | None) -> list[list[Record]]:
        """By rank, else by score. Lines that are sorted already stay so, since a `score` may be a distance."""
        if not (name := self.rank or similarity):
            return groups
        places = [[self._number(line, name) for line in lines] for lines in groups]
        if not self.rank and key(name) != "distance":
            if all(a <= b for numbers in places for a, b in pairwise(numbers)):
                return groups
            places = [[-number for number in numbers] for numbers in places]
        return [
            [lines[i] for i in sorted(range(len(lines)), key=numbers.__getitem__)]
            for lines, numbers in zip(groups, places, strict=True)
        ]

    def _number(self, line: Record, name: str) -> float:
        with located(self.path, f"{line[0]}, column {name!r}"):
            number = scalars.number(line[1].get(name), self.decimal_comma)
            if number is None and text_of(line[1].get(self.text or self.id or "")):
                raise ValueError("the passage cannot be ordered without it")
        return number or 0


def _varies(groups: list[list[Record]], name: str | None) -> bool:
    return any(_kinds(lines, name) > 1 for lines in groups)


def _kinds(lines: list[Record], name: str | None) -> int:
    return len({text_of(cells.get(name or "")) for _, cells in lines} - {""})


def _grade(cell: Any) -> Any:
    """A flag or a whole number as a grade. Anything else is left for the field to refuse."""
    return int(bool(scalars.flag(cell))) if scalars.is_flag(cell) or scalars.is_gap(cell) else cell


def shape_of(path: str, sample: Sample, decimal_comma: bool) -> _ByMetric | _ByPassage | None:
    """The kind of long table that the columns allow. Its `gather` leaves the records alone if they prove not to be."""
    names = [name for name in (*sample.named(METRIC), *sample.named(_ANY_NAME)) if sample.holds_names(name)]
    values = sorted(sample.named(VALUE), key=lambda name: "score" not in key(name))
    rank = next((name for name in sample.named(_RANK) if _counts_from_the_top(sample.values[name])), None)
    if names and values and not rank:
        return _ByMetric(path, sample, decimal_comma, names[0], values[0])
    text, name = (
        next((name for name in sample.named(pattern) if sample.fields[name] in (None, *fields)), None)
        for pattern, fields in ((_TEXT, ["contexts"]), (_ID, ["context_ids"]))
    )
    lists = set(sample.holding("contexts", "context_ids")) - {text, name}
    if lists or not (text or name):
        return None
    if rank and not _is_ranking(sample, rank):
        rank = None
    if not (text or rank or sample.named(_SIMILARITY) or sample.named(_GRADE)):
        return None
    return _ByPassage(path, sample, decimal_comma, text, name, rank)


def _counts_from_the_top(cells: list[Any]) -> bool:
    return any(re.fullmatch(r"[01]([.,]0*)?", text_of(cell)) for cell in cells)


def _is_ranking(sample: Sample, rank: str) -> bool:
    """With one line for each question, a `rank` that varies is where the right passage was found."""
    return max(map(sample.variety, sample.question_columns())) < len(sample.values[rank]) or sample.variety(rank) == 1
