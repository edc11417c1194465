"""CSV and TSV, whichever separator they use."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from ragwhy.core.errors import InputError
from ragwhy.formats import table
from ragwhy.formats.columns import Columns
from ragwhy.formats.source import MAX_ROWS, Document, Source, check_row_count
from ragwhy.formats.table import Line

SEPARATORS = ",;\t|"

_COMMA_FRACTION = re.compile(r'[;\n][ "]*+-?[\d.]++,\d++[ "]*+(?:[;\n]|$)')


def read(source: Source, columns: Columns) -> Document:
    csv.field_size_limit(2**31 - 1)  # A cell of passages outgrows the default 128 kB.
    separator, header = _find_header(source, columns)
    if source.text.count("\n") > MAX_ROWS:  # Counting rows is much quicker than building them.
        check_row_count(source.path, sum(number > header[0] for number, _ in _lines(source, separator)))
    # Spreadsheets separate by semicolons where the comma is taken by fractions.
    decimal_comma = separator == ";" and bool(_COMMA_FRACTION.search(source.text))
    return Document(table.records(source.path, "line", header, _lines(source, separator)), decimal_comma=decimal_comma)


def _find_header(source: Source, columns: Columns) -> tuple[str, Line]:
    """The separator that gives the likeliest header, and that header."""
    candidates = {}
    for separator in SEPARATORS:
        top: list[Line] = []
        with suppress(InputError):  # A wrong separator trips on quotes.
            top.extend(islice(_lines(source, separator), table.HEADER_WITHIN))
        if top:
            candidates[separator] = table.likeliest_header(top, columns)
    if not candidates:
        raise source.error(1, "no header row can be read; check its quotes")
    separator = max(candidates, key=lambda separator: candidates[separator][0])
    return separator, candidates[separator][1]


def _lines(source: Source, separator: str) -> Iterator[Line]:
    """The filled rows, each with the line that it starts on."""
    reader = csv.reader(source.lines(), delimiter=separator, skipinitialspace=True, strict=True)
    number = 1
    try:
        for row in reader:
            cells = list(map(str.strip, row))
            if any(cells):
                yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        problem = f'a quoted cell is not closed properly ({error}); write a quote inside a cell as ""'
        raise source.error(number, problem) from None
