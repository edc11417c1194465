"""Long tables, which give a question one line for each metric or for each passage."""

import re
from collections import Counter
from collections.abc import Callable, Collection
from functools import cache, partial
from itertools import pairwise
from typing import Any

from ragwhy.core.errors import InputError
from ragwhy.core.text import fold
from ragwhy.formats import scalars
from ragwhy.formats.columns import score_name
from ragwhy.formats.headings import METRIC, REPEAT, VALUE, guess, is_parameter, key
from ragwhy.formats.sample import Sample, text_of, texts_of
from ragwhy.formats.source import Cells, Document, Record, located

_PASSAGE = r"(retrieved|source|result)?(passage|chunk|context|doc|document|node|snippet|hit)"
_TEXT = re.compile(rf"{_PASSAGE}(text|content|preview)?|(retrieved|page)?(text|content)")
_ID = re.compile(rf"{_PASSAGE}(id|no)|retrievedid|pid|source|filename")
_RANK = re.compile(rf"({_PASSAGE}|retrieval|retrieved|result)?(rank|position)")
_SIMILARITY = re.compile(rf"({_PASSAGE}|retrieval|similarity|rerank|bm25)?score|similarity|distance")
_GRADE = re.compile(r"(is)?relevant|rel|relevance(grade|label)?|grade|label")
_ANY_NAME = re.compile(r"name|key|variable")
_REASON = re.compile(r"reason|reasoning|explanation|comment|rationale|feedback|justification")

Lines = list[Record]


def gatherer(sample: Sample) -> Callable[[Lines], Document] | None:
    """A function that gives each question one row, or None if the columns are not those of a long table."""
    metrics = [name for name in (*sample.named(METRIC), *sample.named(_ANY_NAME)) if sample.holds_names(name)]
    values = sorted(sample.named(VALUE), key=lambda name: "score" not in key(name))
    rank = next((name for name in sample.named(_RANK) if any(map(_is_first_rank, sample.values[name]))), "")
    if metrics and values and not rank:
        return partial(_by_metric, sample, metrics[0], values[0])
    text = next((name for name in sample.named(_TEXT) if sample.fields[name] in (None, "contexts")), "")
    id = next((name for name in sample.named(_ID) if sample.fields[name] in (None, "context_ids")), "")
    if not (text or id) or set(sample.holding("contexts", "context_ids")) - {text, id}:
        return None
    # If each question has only one line, `rank` does not order passages: it says where the right one was found.
    if rank and sample.variety(rank) > 1:
        rank = rank if max(map(sample.variety, sample.question_columns())) < len(sample.values[rank]) else ""
    is_long = text or rank or sample.named(_SIMILARITY) or sample.named(_GRADE)
    return partial(_by_passage, sample, text, id, rank) if is_long else None


def _by_metric(sample: Sample, metric: str, value: str, table: Lines) -> Document:
    groups = _by_question(sample, table, metric)
    if _ANY_NAME.fullmatch(key(metric)) and 2 * len(groups) > len(table):  # The column names tests, and not metrics.
        return Document(table)
    errors = sample.holding("error")
    reasons = [*errors, *sample.named(_REASON)]
    filled = dict.fromkeys(name for _, cells in table for name in cells if not scalars.is_blank(cells[name]))
    # Only known columns are copied to the question's row. Another, such as `passed`, may describe one metric even if
    # it has the same value on all of the question's lines.
    kept = {name for name in filled if (guess(name) or name.startswith("inputs.")) and not _varies(groups, name)}
    kept = (kept | {name for name, field in sample.fields.items() if field}) - {metric, value, *reasons}
    others = [name for name in filled if name not in (*kept, metric, value, *reasons)]
    rows, name_of = [], cache(lambda text: score_name(fold(text)))
    for lines in groups:
        row = _shared(sample, lines, lambda name: name in kept)
        row["scores"], row["reasons"] = {}, {}
        for _, cells in lines:
            if name := name_of(text_of(cells.get(metric))):
                row["scores"][name] = None if scalars.error(_first(cells, errors)) else cells.get(value)
                row["reasons"][name] = _first(cells, reasons)
        if all(scalars.error(_first(cells, errors)) for _, cells in lines):
            row["error"] = _first(lines[0][1], errors)
        rows.append((lines[0][0], row))
    unread = [name for name in others if not is_parameter(name) and not REPEAT.fullmatch(key(name))]
    return Document(rows, unread=unread, origins={"scores": value, "reasons": " and ".join(reasons)})


def _by_passage(sample: Sample, text: str, id: str, rank: str, table: Lines) -> Document:
    """Each of `text`, `id` and `rank` is the name of a column, or empty if there is none."""
    groups = _by_question(sample, table, rank)
    # Without a rank, several lines for one question may be repeated runs of it, and not its passages.
    if not rank and (
        any(_varies(groups, name) for name in sample.holding("answer", "reference"))
        or 2 * sum(_varies([lines], text or id) for lines in groups) <= len(groups)
    ):
        return Document(table)
    similarity, grade = (next(iter(sample.named(names)), "") for names in (_SIMILARITY, _GRADE))
    is_run = rank or similarity or sample.holding("answer") or not grade  # Otherwise it is a graded golden set.
    similarity = similarity if rank or _varies(groups, similarity) else ""
    if rank or similarity:
        groups = _ordered(sample, groups, rank or similarity, text or id)
    fields = ("contexts", "context_ids") if is_run else ("relevant_passages", "relevant_ids")
    origins = {field: name for field, name in zip(fields, (text, id), strict=True) if name}
    rows, taken = [], {text, id, rank, grade, similarity} - {""}
    for lines in groups:
        passages = [cells for _, cells in lines if any(texts_of(cells, origins.values()))]
        lists = {
            "contexts": [text_of(cells.get(text)) for cells in passages],
            "context_ids": [cells.get(id) for cells in passages],
            "relevant_passages": [cells.get(text) for cells in passages if _grade(cells.get(grade))],
            "relevant_ids": {text_of(cells.get(id)): _grade(cells.get(grade)) for cells in passages},
        }
        row = _shared(sample, lines, lambda name: name not in taken)
        rows.append((lines[0][0], row | {field: lists[field] for field in origins}))
    return Document(rows, unread=[grade] if grade and is_run else [], origins=origins)


def _by_question(sample: Sample, table: Lines, unique: str) -> list[Lines]:
    """The lines of each question. A value that comes again in the column `unique` starts a repeat of the question."""
    names, repeats, folded = sample.question_columns(), sample.named(REPEAT), cache(fold)
    groups: dict[tuple[Any, ...], Lines] = {}
    seen: Counter[tuple[Any, ...]] = Counter()
    question: tuple[str, ...] = ()
    for where, cells in table:
        if any(texts := texts_of(cells, names)):  # People may write the question on its first line only.
            pairs = zip(names, texts, strict=True)
            question = tuple(text if sample.fields[name] == "id" else folded(text) for name, text in pairs)
            question += texts_of(cells, repeats)
        line = (question, folded(text_of(cells.get(unique))) if unique else where)
        groups.setdefault((question, seen[line]), []).append((where, cells))
        seen[line] += bool(unique)
    return list(groups.values())


def _shared(sample: Sample, lines: Lines, is_kept: Callable[[str], bool]) -> Cells:
    """The cells that belong to the question. Where its lines differ they become a list, which is never a score."""
    row: Cells = {}
    for name in dict.fromkeys(name for _, cells in lines for name in cells if is_kept(name)):
        values = {text_of(cells.get(name)): cells.get(name) for _, cells in lines}
        filled, field = [value for text, value in values.items() if text], sample.fields.get(name)
        if len(filled) > 1 and field in ("answer", "reference", "contexts"):
            raise InputError(
                f"{sample.path}, {lines[0][0]}, column {name!r}: the lines of this question differ; "
                "if they are repeats, number them in a column named `run`"
            )
        if len(filled) < 2 or field != "id":
            row[name] = filled if len(filled) > 1 and not field else next(iter(filled), None)
    return row


def _ordered(sample: Sample, groups: list[Lines], name: str, passage: str) -> list[Lines]:
    """Sorts by a rank or a score. Lines with rising scores stay as they are, since a `score` may be a distance."""

    def number(line: Record) -> float:
        with located(sample.path, f"{line[0]}, column {name!r}"):
            value = scalars.number(line[1].get(name), sample.decimal_comma)
            if value is None and text_of(line[1].get(passage)):
                raise ValueError("the passage cannot be ordered without it")
        return value or 0

    is_score = not _RANK.fullmatch(key(name)) and key(name) != "distance"
    descending = is_score and any(a > b for lines in groups for a, b in pairwise(map(number, lines)))
    return [sorted(lines, key=number, reverse=descending) for lines in groups]


def _first(cells: Cells, names: Collection[str]) -> Any:
    return next((cells[name] for name in names if not scalars.is_gap(cells.get(name))), None)


def _varies(groups: list[Lines], name: str) -> bool:
    return bool(name) and any(len({text_of(cells.get(name)) for _, cells in lines} - {""}) > 1 for lines in groups)


def _grade(cell: Any) -> Any:
    """A flag as a grade of 1 or 0. Anything else is left for the field to read or refuse."""
    return int(bool(scalars.flag(cell))) if scalars.is_flag(cell) or scalars.is_gap(cell) else cell


def _is_first_rank(cell: Any) -> bool:
    return bool(re.fullmatch(r"[01]([.,]0*)?", text_of(cell)))
