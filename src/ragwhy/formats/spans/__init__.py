"""Spans, as OTLP JSON or as Phoenix's or Logfire's table of spans. One trace is one row."""

import re
from collections.abc import Collection
from dataclasses import replace

from ragwhy.formats import delimited
from ragwhy.formats.columns import Columns
from ragwhy.formats.source import Document, Source

_OTLP = re.compile(r"resource_?(?:spans|logs|metrics)", re.IGNORECASE)
_CSV_HEADER = re.compile(rb"(?![{[])(?=[^\n]{0,4000}?\bcontext\.trace_id\b)[^\n]{0,4000}?\battributes\.input\.value\b")
_REPEATED_INDEX = re.compile(rb"\Acontext\.span_id(?=,[^\n]*context\.span_id)")


def is_phoenix_csv(source: Source) -> bool:
    return bool(_CSV_HEADER.match(source.data))


def read(source: Source, columns: Columns) -> Document:
    """Phoenix's CSV. Its header shows none of the usual names, and pandas writes the span's id twice."""
    header = Columns({"id": "context.trace_id", "question": "attributes.input.value", "tags": "span_kind"})
    return delimited.read(replace(source, data=_REPEATED_INDEX.sub(b"", source.data, 1)), header)


def regroup(path: str, document: Document) -> Document:
    """A row for each trace if the records are spans, in any file type; otherwise the same document."""
    names = [name for _, record in document.peek() for name in record]
    is_otlp = any(map(_OTLP.fullmatch, names))
    if not is_otlp and not _is_table_of_spans(names):
        return document
    from ragwhy.formats.spans import otlp, table, traces  # Other files need not wait for these imports.

    return traces.as_run(path, (otlp.spans if is_otlp else table.spans)(path, document.records))


def _is_table_of_spans(names: Collection[str]) -> bool:
    """A trace id alone is not enough: result files carry one as a link."""
    has_trace = not {"context.trace_id", "trace_id", "context"}.isdisjoint(names)
    has_attributes = any(name.startswith(("attributes.input", "attributes.gen_ai")) for name in names)
    has_parent = "attributes" in names and ("parent_id" in names or "parent_span_id" in names)
    return has_trace and (has_attributes or has_parent or "span_kind" in names)
