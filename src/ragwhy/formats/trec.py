"""TREC runs (`topic Q0 document rank score tag`), and the relevance judgments (qrels) of TREC and BEIR."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from ragwhy.core.errors import InputError
from ragwhy.formats import scalars
from ragwhy.formats.columns import Columns
from ragwhy.formats.headings import key
from ragwhy.formats.source import Document, Source, check_row_count, located

_NUMBER = r"[-+]?(?:(?:\d++\.?\d*+|\.\d++)(?:e[-+]?\d++)?|inf)"
_START = r"(?P<topic>\S++)\s++Q?[\d.]++\s++(?P<document>\S++)\s++"
_RESULT = re.compile(rf"{_START}[\d.]++\s++(?P<value>{_NUMBER})(?:\s.*)?", re.IGNORECASE)
_JUDGMENT = re.compile(rf"{_START}(?P<value>{_NUMBER})", re.IGNORECASE)
_SHAPES = {_RESULT: "topic Q0 document rank score tag", _JUDGMENT: "topic 0 document grade"}

Entry = tuple[str, str, str, float]  # The parts are the line, the topic, the document, and its grade or score.

_BEIR_COLUMNS = ("queryid", "corpusid", "score")


def is_trec(source: Source) -> bool:
    # JSON is ruled out first, since its reader need not turn a large file into text.
    return not source.data.startswith(b'{"') and _shape(source) is not None


def read(source: Source, columns: Columns) -> Document:
    if _shape(source) is _JUDGMENT:
        return _by_topic(source.path, _entries(source, _JUDGMENT))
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
    return ((number, line) for number, line in source.filled_lines() if not line.startswith("#"))


def _entries(source: Source, shape: re.Pattern[str]) -> Iterator[Entry]:
    for number, line in _lines(source):
        if not (match := shape.fullmatch(line)):
            raise source.error(number, f"expected the TREC fields '{_SHAPES[shape]}', found {line[:80]!r}")
        yield f"line {number}", match["topic"], match["document"], float(match["value"])


def _by_topic(path: str, judgments: Iterable[Entry]) -> Document:
    topics: dict[str, tuple[str, dict[str, float]]] = {}
    for where, topic, document, grade in judgments:
        earlier = topics.setdefault(topic, (where, {}))[1].setdefault(document, grade)
        if earlier != grade:
            raise InputError(f"{path}, {where}: {document!r} already has the grade {earlier:g} for topic {topic!r}")
        check_row_count(path, len(topics))
    return Document(
        (where, {"id": topic, "relevant_ids": grades, "answerable": max(grades.values()) > 0})
        for topic, (where, grades) in topics.items()
    )


def regroup_beir(path: str, document: Document) -> Document:
    """A row for each query if the records are BEIR's qrels, in any file type; otherwise the same document."""
    names = {key(name): name for _, record in document.peek() for name in record}
    if not names.keys() >= set(_BEIR_COLUMNS):
        return document
    return _by_topic(path, _beir_judgments(path, document, [names[name] for name in _BEIR_COLUMNS]))


def _beir_judgments(path: str, document: Document, names: list[str]) -> Iterator[Entry]:
    for where, record in document.records:
        query, passage, score = map(record.get, names)
        with located(path, where):
            grade = scalars.number(score, document.decimal_comma)
            if grade is None or scalars.is_blank(query) or scalars.is_blank(passage):
                raise ValueError("a judgment needs a query-id, a corpus-id and a score")
            yield where, scalars.identifier(query), scalars.identifier(passage), grade
