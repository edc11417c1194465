"""CSV and TSV, whichever separator they use."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from ragwhy.errors import InputError
from ragwhy.formats.columns import Columns
from ragwhy.formats.source import MAX_ROWS, Document, Record, Source, check_row_count

SEPARATORS = ",;\t|"
HEADER_WITHIN = 20  # filled rows

_LINE = re.compile(r".*\n|.+")  # str.splitlines would also break at U+2028 and form feeds
_COMMA_FRACTION = re.compile(r'[;\n][ "]*+-?[\d.]++,\d++[ "]*+(?:[;\n]|$)')

Line = tuple[int, list[str]]


def read(source: Source, columns: Columns) -> Document:
    csv.field_size_limit(2**31 - 1)  # a cell of passages outgrows the default 128 kB
    may_be_too_long = source.text.count("\n") > MAX_ROWS
    separator, header = _find_header(source, columns)
    if may_be_too_long:  # counting rows is much quicker than building them
        check_row_count(source.path, sum(number > header[0] for number, _ in _lines(source, separator)))
    # Spreadsheets separate by semicolons where the comma is taken by fractions.
    decimal_comma = separator == ";" and bool(_COMMA_FRACTION.search(source.text))
    return Document(_records(source, separator, header), decimal_comma=decimal_comma)


def _find_header(source: Source, columns: Columns) -> tuple[str, Line]:
    """The separator and the row that show the most known names; failing any, the widest first row."""
    candidates: list[tuple[str, Line]] = []
    for separator in SEPARATORS:
        with suppress(InputError):  # a wrong separator trips on quotes
            for line in islice(_lines(source, separator), HEADER_WITHIN):
                candidates.append((separator, line))
    if not candidates:
        raise source.error(1, "no header row can be read; check its quotes")

    def likelihood(candidate: tuple[str, Line]) -> tuple[int, int, int]:
        number, cells = candidate[1]
        return columns.count_known(cells), -number, len(cells)

    return max(candidates, key=likelihood)


def _lines(source: Source, separator: str) -> Iterator[Line]:
    """The filled rows, each with the line that it starts on."""
    lines = (found[0] for found in _LINE.finditer(source.text))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    number = 1
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells):
                yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        problem = f'a quoted cell is not closed properly ({error}); write a quote inside a cell as ""'
        raise source.error(number, problem) from None


def _records(source: Source, separator: str, header: Line) -> Iterator[Record]:
    header_number, names = header
    seen = set()
    for name in filter(None, names):
        if name in seen:
            raise source.error(header_number, f"two columns are named {name!r}; rename or remove one")
        seen.add(name)
    width = max(position for position, name in enumerate(names, 1) if name)
    for number, cells in _lines(source, separator):
        if number <= header_number or cells == names:  # files joined by `cat` repeat their header
            continue
        if len(cells) < width or any(cells[len(names) :]):
            raise source.error(
                number,
                f"the header has {width} cells and this row has {len(cells)}; "
                f"give every column a cell, and quote cells that hold {separator!r} or a line break",
            )
        yield f"line {number}", dict(zip(names, cells, strict=False))
