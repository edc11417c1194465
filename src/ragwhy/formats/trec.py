"""TREC runs (`topic Q0 document rank score tag`) and qrels (`topic 0 document grade`)."""

import re
from collections.abc import Iterator
from itertools import islice

from ragwhy.formats import qrels
from ragwhy.formats.columns import Columns
from ragwhy.formats.source import Document, Source, check_row_count

_NUMBER = r"[-+]?(?:(?:\d++\.?\d*+|\.\d++)(?:e[-+]?\d++)?|inf)"
_START = r"(?P<topic>\S++)\s++Q?[\d.]++\s++(?P<document>\S++)\s++"
_RESULT = re.compile(rf"{_START}[\d.]++\s++(?P<value>{_NUMBER})(?:\s.*)?", re.IGNORECASE)
_JUDGMENT = re.compile(rf"{_START}(?P<value>{_NUMBER})", re.IGNORECASE)
_SHAPES = {_RESULT: "topic Q0 document rank score tag", _JUDGMENT: "topic 0 document grade"}


def is_trec(source: Source) -> bool:
    # JSON is ruled out first, since its reader need not turn a large file into text.
    return not source.data.startswith(b'{"') and _shape(source) is not None


def read(source: Source, columns: Columns) -> Document:
    if _shape(source) is _JUDGMENT:
        return qrels.by_topic(source.path, _entries(source, _JUDGMENT))
    topics: dict[str, tuple[str, list[tuple[float, str]]]] = {}
    for where, topic, document, score in _entries(source, _RESULT):
        topics.setdefault(topic, (where, []))[1].append((score, document))
        check_row_count(source.path, len(topics))
    # As in trec_eval, the rank column is ignored, and of two equal scores the later id comes first.
    return Document(
        (where, {"id": topic, "context_ids": [document for _, document in sorted(results, reverse=True)]})
        for topic, (where, results) in topics.items()
    )


def _shape(source: Source) -> re.Pattern[str] | None:
    """One line proves little: "Run 3 May 2025" above a CSV has the shape of a judgment."""
    top = [line for _, line in islice(_lines(source), 20)]
    for shape in _SHAPES:
        if top and 2 * sum(bool(shape.fullmatch(line)) for line in top) >= len(top) and shape.fullmatch(top[0]):
            return shape
    return None


def _lines(source: Source) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(source.lines(), 1):
        line = line.lstrip("\ufeff").strip()  # files joined by `cat` keep their byte order marks
        if line and not line.startswith("#"):
            yield number, line


def _entries(source: Source, shape: re.Pattern[str]) -> Iterator[qrels.Entry]:
    for number, line in _lines(source):
        if not (found := shape.fullmatch(line)):
            raise source.error(number, f"expected the TREC fields '{_SHAPES[shape]}', found {line[:80]!r}")
        yield f"line {number}", found["topic"], found["document"], float(found["value"])
