"""Turns the records of any file type into flat ones, one for each question of one pipeline."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from ragwhy.formats.columns import Columns
from ragwhy.formats.layouts import long, nested, several, summary
from ragwhy.formats.layouts.sample import Cells, Sample
from ragwhy.formats.source import Document, Record, Source

_SAMPLE = 1000  # records; they decide the layout, so that a plain file is never held whole


def arrange(source: Source, document: Document, columns: Columns) -> Document:
    for plan in (nested.flattener, nested.check_lifter):
        if change := plan([cells for _, cells in document.peek(_SAMPLE)], columns):
            document = replace(document, records=_changed(document.records, change))
    top = document.peek(_SAMPLE)
    sample = Sample(source, top, columns, document.decimal_comma)
    if not sample.identity:
        means = summary.means_table(sample, top) if len(top) < _SAMPLE else None
        return Document([], {**document.about, "means": means}) if means else document
    shape = long.shape_of(sample)
    records = several.one_pipeline(sample, summary.without_closing_rows(sample, document.records), shape is not None)
    if shape:
        return replace(document, records=list(shape.gather(records)), unread=shape.unread)
    return replace(document, records=records)


def _changed(records: Iterable[Record], change: Callable[[Cells], Cells]) -> Iterator[Record]:
    return ((where, change(cells)) for where, cells in records)
