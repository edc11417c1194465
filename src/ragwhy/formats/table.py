"""A header and the rows below it, as CSV files and spreadsheets hold them."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from ragwhy.core.errors import InputError
from ragwhy.formats import means
from ragwhy.formats.columns import Columns
from ragwhy.formats.source import Record

HEADER_WITHIN = 20  # The header is among this many filled rows.

_PROMPTFOO = (
    "promptfoo's CSV is read for one provider and prompt, and this one has several; "
    "write `--output run.json` and pick one, as in run.json#LABEL"
)

Line = tuple[int, list[Any]]  # These are a row's number and its cells.


def likeliest_header(top: list[Line], columns: Columns) -> tuple[tuple[int, bool, int, int], Line]:
    """The row that shows the most known names, with its rating. Else a header of means, or the first row."""
    rows = [list(map(str, cells)) for _, cells in top]
    known = [[(place, cell) for place, cell in enumerate(row) if columns.field_of(cell)] for row in rows]

    def rating(index: int) -> tuple[int, bool, int, int]:
        # If another row has the same known names in the same columns, they are values and this is not the header.
        recurs = any(known[index] == names and row != rows[index] for names, row in zip(known, rows, strict=True))
        count = 0 if recurs and known[index] else columns.count_known(rows[index])
        return count, not count and means.is_header(rows[index]), -top[index][0], len(rows[index])

    return max(((rating(index), line) for index, line in enumerate(top)), key=lambda pair: pair[0])


def records(path: str, unit: str, header: Line, lines: Iterable[Line]) -> Iterator[Record]:
    """The rows below the header. `unit` is what their numbers count, such as "line"."""
    header_number, names = header[0], list(map(str, header[1]))
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        problem = f"two columns are named {repeated[0]!r}; rename or remove one"
        raise InputError(f"{path}, {unit} {header_number}: {_PROMPTFOO if 'Grader Reason' in repeated else problem}")
    width = max(position for position, name in enumerate(names, 1) if name)
    for number, cells in lines:
        if number <= header_number or cells == names:  # Files joined by `cat` repeat their header.
            continue
        if len(cells) < width or any(cells[len(names) :]):
            raise InputError(
                f"{path}, {unit} {number}: the header has {width} cells and this row has {len(cells)}; "
                "give every column a cell, and quote cells that hold the separator or a line break"
            )
        yield f"{unit} {number}", dict(zip(names, cells, strict=False))
