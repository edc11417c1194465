"""Turns the records of any file type into flat ones, one for each question of one pipeline."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace

from ragwhy.formats import means, scalars
from ragwhy.formats.columns import Columns
from ragwhy.formats.headings import is_summary
from ragwhy.formats.layouts import long, nested, several
from ragwhy.formats.mapping import Cells
from ragwhy.formats.sample import SAMPLE_SIZE, Sample
from ragwhy.formats.source import Document, Record, Source


def arrange(source: Source, document: Document, columns: Columns) -> Document:
    for plan in (nested.flattener, nested.check_lifter):
        if change := plan([cells for _, cells in document.peek(SAMPLE_SIZE)], columns):
            document = document.changed(change)
    top = document.peek(SAMPLE_SIZE)
    sample = Sample(top, columns)
    if not sample.holding("question", "id"):
        averages = means.of_table(source, sample, top, document.decimal_comma) if len(top) < SAMPLE_SIZE else None
        return Document([], {**document.about, "means": averages}) if averages else document
    shape = long.shape_of(source.path, sample, document.decimal_comma)
    records = several.one_pipeline(source, sample, _without_closing_rows(sample, document.records), shape is not None)
    if shape:
        return replace(document, records=list(shape.gather(records)), unread=shape.unread, origins=shape.origins)
    return replace(document, records=records)


def _without_closing_rows(sample: Sample, records: Iterable[Record]) -> Iterator[Record]:
    """Leaves out rows such as `Average` at the end. Among the questions, they go on to be refused."""
    headings = dict.fromkeys([next(iter(sample.values)), *sample.holding("question", "id")])
    texts = sample.holding("question", "answer", "reference", "contexts", "error")

    def closes(cells: Cells) -> bool:
        blank = (scalars.is_gap(cell) or is_summary(cell) or cell in ([], "[]") for cell in map(cells.get, texts))
        return any(map(is_summary, map(cells.get, headings))) and all(blank)

    tail: deque[Record] = deque()
    for record in records:
        tail.append(record)
        if len(tail) > SAMPLE_SIZE:
            yield tail.popleft()
    while tail and closes(tail[-1][1]):
        tail.pop()
    yield from tail
