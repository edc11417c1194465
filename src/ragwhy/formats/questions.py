"""A text file of questions, one on each line."""

import re
from itertools import islice

from ragwhy.formats import delimited, table
from ragwhy.formats.columns import Columns
from ragwhy.formats.source import Document, Source

_MARKER = re.compile(r"(?:\d+[.)]|[-*•]|Q\d*[:.])\s+")
_ANSWER = re.compile(r"(?:A|Answer)\s?\d*:\s", re.IGNORECASE)
_SEPARATOR = re.compile(r"[\t|]|[,;](?![\s\d])")  # In a sentence, a space follows a comma.


def holds_questions(source: Source, columns: Columns) -> bool:
    """Whether the lines are sentences, and not a table's."""
    top = [line for _, line in islice(_lines(source), table.HEADER_WITHIN)]
    for line in top:
        cells = re.split(f"[{delimited.SEPARATORS}]", line)
        if len(cells) > 1 and "?" not in line and 2 * columns.count_known(cells) >= len(cells):
            return False
    return not all(map(_SEPARATOR.search, top))


def read(source: Source, columns: Columns) -> Document:
    lines = _lines(source)
    if columns.field_of(lines[0][1]) == "question":  # The first line is a heading.
        del lines[0]
    is_list = all(_MARKER.match(line) for _, line in lines)
    for number, line in lines:
        if _ANSWER.match(line):
            raise source.error(number, "a text file holds only questions; to give answers too, save CSV or JSONL")
    return Document(
        (f"line {number}", {"question": _MARKER.sub("", line, count=1) if is_list else line}) for number, line in lines
    )


def _lines(source: Source) -> list[tuple[int, str]]:
    return [(number, line) for number, line in source.filled_lines() if not re.match(r"#+(\s|$)", line)]
