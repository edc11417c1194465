from io import BytesIO
from zipfile import ZipFile

import pytest
from openpyxl import Workbook

from ragwhy.core.errors import InputError
from ragwhy.core.run import Row

TABLE = [["Question", "Expected doc", "Expected answer"], ["q", 7, 30], [], ["r", "a; b", 0.5]]
ROWS = [Row("q", reference="30", relevant_ids={"7": 1}), Row("r", reference="0.5", relevant_ids={"a": 1, "b": 1})]


def workbook(edit=lambda book: None, **sheets):
    book = Workbook()  # its first sheet stays empty
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    edit(book)
    book.save(file := BytesIO())
    return file.getvalue()


def test_the_table_is_found_among_notes_titles_and_margins(read):
    table = [["Golden set, May"], [], *([None, *row] for row in TABLE)]
    assert read(workbook(Notes=[["question", "what was asked"]], Set=table), "golden").rows == ROWS


def test_two_tables_are_refused_unless_one_is_hidden(read):
    with pytest.raises(InputError, match="'Old' and 'New' both hold questions"):
        read(workbook(Old=TABLE, New=TABLE))
    hidden = workbook(lambda book: setattr(book["Old"], "sheet_state", "hidden"), Old=TABLE[:2], New=TABLE)
    assert read(hidden).rows == ROWS


def test_a_merged_cell_belongs_to_each_of_its_rows(read):
    table = [["category", "question"], ["billing", "q"], [None, "r"]]
    rows = read(workbook(lambda book: book["Set"].merge_cells("A2:A3"), Set=table)).rows
    assert [row.tags for row in rows] == [["billing"], ["billing"]]


def test_a_bad_cell_is_located(read):
    with pytest.raises(InputError, match="sheet 'Set', row 3, column 'answerable'"):
        read(workbook(Set=[[], ["question", "answerable"], ["q", "maybe"]]))


def test_a_workbook_that_unpacks_past_the_limit_is_refused(read, monkeypatch):
    data = workbook(Set=TABLE)
    monkeypatch.setattr("ragwhy.formats.source.MAX_BYTES", len(data))
    with pytest.raises(InputError, match="unpacked workbook is over the limit"):
        read(data)


def test_a_stray_cell_far_away_is_refused_before_it_fills_the_memory(read):
    with pytest.raises(InputError, match="1,048,576 rows and 16,384 columns"):
        read(workbook(lambda book: book["Set"].cell(1_048_576, 16_384, "x"), Set=TABLE))


def test_a_cut_workbook_or_another_zip_is_refused(read):
    with ZipFile(other := BytesIO(), "w") as archive:
        archive.writestr("run.csv", "question\nq\n")
    for data in (workbook(Set=TABLE)[:-99], other.getvalue()):
        with pytest.raises(InputError, match=r"not a readable xlsx|is a zip archive"):
            read(data)


def test_among_decimal_commas_a_typed_point_is_ambiguous_and_a_stored_number_is_not(read):
    table = [["question", "recall", "latency"], ["q", "0,5", 1.234]]
    assert read(workbook(Set=table)).rows == [Row("q", latency=1.234, scores={"recall": 0.5})]
    with pytest.raises(InputError, match="ambiguous"):
        read(workbook(Set=[*table, ["r", "0,5", "1.250"]]))
