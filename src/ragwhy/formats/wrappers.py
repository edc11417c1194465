"""Finds the table of rows in a JSON value: under any keys, and in any of the orientations that pandas writes."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from ragwhy.core.errors import InputError
from ragwhy.core.score_names import WRAPPERS
from ragwhy.formats.columns import Columns
from ragwhy.formats.headings import PIPELINE, key
from ragwhy.formats.layouts.nested import MAX_DEPTH, flattener
from ragwhy.formats.sample import text_of
from ragwhy.formats.source import Cells, Source, check_row_count

Keys = tuple[str, ...]  # These lead from the top of the file to a value.


def find(source: Source, value: Any, columns: Columns) -> tuple[list[Any], Cells] | None:
    """The rows of the only table, or of the one that the user named, and the values beside it."""
    tables = dict(_tables(source.path, value, (), columns))
    questions = {keys: _questions(table, columns) for keys, table in tables.items()}
    # Tables with questions are preferred, since a corpus beside them has ids too.
    if not (chosen := [keys for keys in tables if questions[keys]] or list(tables)):
        return None
    sets = [questions[keys] for keys in chosen]
    if len(chosen) == 1:
        source.label = None if source.label in chosen[0] else source.label
    # Tables that share a question are different pipelines. Others are parts of one run.
    elif source.label is not None or not all(sets) or sum(map(len, sets)) > len(set().union(*sets)):
        chosen = [source.pick(dict(zip(_labels(chosen), chosen, strict=True)))]
    other_branches = {keys[:end] for keys in tables for end in range(len(keys))}
    other_branches -= {keys[:end] for keys in chosen for end in range(len(keys))}
    return [row for keys in chosen for row in tables[keys]], values_beside(value, {*tables, *other_branches})


def values_beside(value: Any, skipped: Collection[Keys] = (), keys: Keys = ()) -> Cells:
    """The plain values outside the `skipped` branches, by their dotted paths."""
    if keys in skipped or len(keys) > MAX_DEPTH:
        return {}
    if isinstance(value, list):
        value = {_name(item) or str(item.get("metric", "")): item for item in value if isinstance(item, dict)}
    if not isinstance(value, dict):
        return {".".join(name for name in keys if name not in WRAPPERS): value}
    parts = (values_beside(item, skipped, (*keys, name)) for name, item in value.items() if name)
    return {name: leaf for part in parts for name, leaf in part.items()}


def _tables(path: str, value: Any, keys: Keys, columns: Columns) -> Iterator[tuple[Keys, list[Any]]]:
    if len(keys) > MAX_DEPTH or not value:
        return
    if isinstance(value, dict) and not _is_row(value, columns):
        if (table := _object_as_table(path, value, columns)) is not None:
            yield keys, table
        else:
            for name, part in value.items():
                yield from _tables(path, part, (*keys, name), columns)
    elif isinstance(value, list) and all(isinstance(item, str) for item in value):
        if not keys or columns.field_of(keys[-1]) == "question":
            yield keys, [{"question": item} for item in value]
    elif isinstance(value, list) and isinstance(value[0], dict):
        first = _flat(value[0], columns)
        inner = () if _has_text(first, "question", columns) else _tables(path, value[0], (*keys, ""), columns)
        if any(_questions(table, columns) for _, table in inner):
            for number, item in enumerate(value, 1):
                yield from _tables(path, item, (*keys, _name(item) or str(number)), columns)
        elif columns.count_known(first):
            yield keys, value


def _object_as_table(path: str, frame: Cells, columns: Columns) -> list[Any] | None:
    """The rows, if the object is itself a table. The comments name pandas's `orient` for each shape."""
    match frame:
        case {"schema": {"fields": _}, "data": list(rows)}:  # This is "table".
            return rows
        case {"columns": list(names), "data": list(data)}:  # This is "split".
            rows = [_named(path, number, names, cells) for number, cells in enumerate(data, 1)]
            return _with_index(rows, index, columns) if isinstance(index := frame.get("index"), list) else rows
    # Under `questions` there may be whole rows, and not a column of text.
    if any(columns.field_of(name) == "question" and _holds_objects(part) for name, part in frame.items()):
        return None
    parts = list(frame.values())
    if all(isinstance(part, dict) for part in parts):
        if columns.count_known(frame):  # This is "columns".
            index = list(dict.fromkeys(label for part in parts for label in part))
            check_row_count(path, len(index))
            rows = [{name: part.get(label) for name, part in frame.items()} for label in index]
            return _with_index(rows, index, columns)
        single = (name for name, cell in parts[0].items() if not _is_whole_column(name, cell, columns))
        if columns.count_known(single) or _has_text(_flat(parts[0], columns), "question", columns):  # This is "index".
            return _with_index(parts, list(frame), columns)
    lists = {name: part for name, part in frame.items() if isinstance(part, list)}
    is_table = columns.count_known(lists) or lists.keys() == {"metrics", "score"}  # Haystack names its means so.
    if is_table and (len(lists) == len(frame) or "question" in columns.known(lists)):
        return _from_lists(path, lists)
    return None


def _holds_objects(part: Any) -> bool:
    cells = part.values() if isinstance(part, dict) else part if isinstance(part, list) else ()
    return isinstance(next(iter(cells), None), dict)


def _is_whole_column(name: str, cell: Any, columns: Columns) -> bool:
    """Whether the cell holds many questions, ids or answers. A row has one of each, so this is a table's column."""
    return isinstance(cell, list | dict) and columns.field_of(name) in ("question", "id", "answer")


def _named(path: str, number: int, names: list[Any], cells: Any) -> Cells:
    if not isinstance(cells, list) or len(cells) != len(names):
        raise InputError(f"{path}, row {number}: expected a list of {len(names)} cells, one for each column")
    return dict(zip(map(str, names), cells, strict=True))


def _from_lists(path: str, frame: dict[str, list[Any]]) -> list[Cells]:
    (first, height), *others = ((name, len(cells)) for name, cells in frame.items())
    check_row_count(path, height)
    for name, length in others:
        if length != height:
            raise InputError(f"{path}: the column {first!r} has {height} values and {name!r} has {length}")
    return [dict(zip(frame, cells, strict=True)) for cells in zip(*frame.values(), strict=True)]


def _with_index(rows: list[Cells], index: Sequence[Any], columns: Columns) -> list[Cells]:
    """An index of names gives the rows their ids. An index of numbers may only count them, so it is ignored."""
    has_ids = any("id" in columns.known(row) for row in rows[:1])
    if has_ids or len(index) != len(rows) or any(str(label).isdigit() for label in index):
        return rows
    return [{"id": label, **row} for label, row in zip(index, rows, strict=True)]


def _flat(cells: Cells, columns: Columns) -> Cells:
    return (flattener([cells], columns) or dict)(cells)


def _is_row(cells: Cells, columns: Columns) -> bool:
    """Whether the object is one row. Its list of passages has ids too, but is not a table."""
    firsts = (part[0] for part in cells.values() if isinstance(part, list) and _holds_objects(part))
    has_text = _has_text(cells, "question", columns) or _has_text(cells, "answer", columns)
    return has_text and not any(_has_text(first, "question", columns) for first in firsts)


def _has_text(cells: Cells, field: str, columns: Columns) -> bool:
    return any(isinstance(cell, str) and columns.field_of(name) == field for name, cell in cells.items())


def _questions(table: list[Any], columns: Columns) -> set[str]:
    rows = [row for row in table if isinstance(row, dict)]
    flatten = flattener(rows[:1], columns) or dict
    names = [name for row in rows[:1] for name in flatten(row) if columns.field_of(name) == "question"]
    return {text_of(flatten(row).get(name)) for name in names[:1] for row in rows}


def _name(group: Any) -> str:
    """The name that an object gives to the rows within it, or else an empty text."""
    cells = group.items() if isinstance(group, dict) else ()
    names = (cell for name, cell in cells if key(name) in ("name", "label") or PIPELINE.fullmatch(key(name)))
    return next((cell for cell in names if isinstance(cell, str)), "")


def _labels(tables: list[Keys]) -> list[str]:
    """A label for each table: its path without the keys that all paths share, and a number if labels would clash."""
    common = set.intersection(*map(set, tables))
    labels = ["/".join(name for name in keys if name not in common) or "/".join(keys) for keys in tables]
    return labels if len(set(labels)) == len(labels) else [f"{label}/{n}" for n, label in enumerate(labels, 1)]
