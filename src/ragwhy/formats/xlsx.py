"""Excel workbooks: the one visible sheet that holds questions."""

import re
import zlib
from collections.abc import Iterator
from io import BytesIO
from itertools import islice
from zipfile import BadZipFile, ZipFile

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from ragwhy.core.errors import InputError
from ragwhy.formats import table
from ragwhy.formats.columns import Columns
from ragwhy.formats.source import Document, Source, check_row_count, check_size

MAX_CELLS = 50_000_000

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]{1,3})(\d{1,9})"[^>]*+(?<!/)>(?!</)')
_COMMA_FRACTION = re.compile(r"-?0,\d+")


def read(source: Source, columns: Columns) -> Document:
    headers = {
        sheet: table.likeliest_header(top, columns)[1]
        for sheet in _visible_sheets(source)
        if (top := list(islice(_lines(sheet), table.HEADER_WITHIN)))
    }
    if not headers:
        raise InputError(f"{source.path}: the file is empty")
    known = {sheet: columns.count_known(map(str, names)) for sheet, (_, names) in headers.items()}
    sheet = max(known, key=known.__getitem__)
    # A sheet of notes may mention one column's name. Two real tables may be two runs, so they are not joined.
    tables = [other.name for other, count in known.items() if count > 1 or count == known[sheet] == 1]
    if len(tables) > 1:
        raise InputError(
            f"{source.path}: the sheets {tables[0]!r} and {tables[1]!r} both hold questions; "
            "hide all but one, or copy their rows into one"
        )
    header = headers[sheet]
    check_row_count(source.path, (sheet.end or (0, 0))[0] + 1 - header[0])
    lines = list(_lines(sheet))
    # A fraction with a decimal comma was typed as text.
    decimal_comma = any(_COMMA_FRACTION.fullmatch(str(cell)) for _, cells in lines for cell in cells)
    records = table.records(source.path, f"sheet {sheet.name!r}, row", header, lines)
    return Document(records, decimal_comma=decimal_comma)


def _visible_sheets(source: Source) -> list[CalamineSheet]:
    try:
        _check_limits(source)
        book = CalamineWorkbook.from_filelike(BytesIO(source.data))
        names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        return [book.get_sheet_by_name(name, load_merged_cells=True) for name in names]
    except (BadZipFile, CalamineError, EOFError, OSError, RuntimeError, ValueError, zlib.error) as error:
        raise InputError(f"{source.path}: not a readable xlsx workbook ({error}); save it as xlsx or CSV") from None


def _check_limits(source: Source) -> None:
    """Refuse a workbook that is too large, since the parser aborts the process if memory runs out.

    The parser allocates the whole rectangle around a sheet's cells, so one stray cell can be enough.
    """
    with ZipFile(BytesIO(source.data)) as archive:
        check_size(source.path, sum(member.file_size for member in archive.infolist()), "the unpacked workbook")
        if "xl/workbook.xml" not in archive.namelist():
            raise InputError(f"{source.path}: this is a zip archive; unpack it, and pass the file of results")
        for member in archive.infolist():
            height, letters = 0, set()
            for cell in _FILLED_CELL.finditer(archive.read(member)):  # This fails if the declared size is untrue.
                height = max(height, int(cell[2]))
                letters.add(cell[1])
            width = max(map(_column_number, letters), default=0)
            if height * width > MAX_CELLS:
                raise InputError(
                    f"{source.path}: a sheet spans {height:,} rows and {width:,} columns, "
                    f"over the limit of {MAX_CELLS:,} cells; clear any stray cell far from the table"
                )


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))


def _lines(sheet: CalamineSheet) -> Iterator[table.Line]:
    """The filled rows. A cell merged down several rows, often a category, belongs to each of them."""
    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    for number, row in enumerate(rows, 1):
        cells = [_cell(value) for value in row]
        if any(cells):
            yield number, cells


def _cell(value: object) -> str | float:
    if isinstance(value, float):  # A workbook has no integers: the answer 30 is stored as 30.0.
        return str(int(value)) if value.is_integer() else value
    return str(value).strip()
