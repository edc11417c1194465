"""Phoenix's or Logfire's table of spans: a span in each row, with its attributes in columns or in one object."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any

from ragwhy.formats import scalars
from ragwhy.formats.mapping import opened
from ragwhy.formats.source import Record, located
from ragwhy.formats.spans.span import Attributes, Span, dotted, is_failure

_PREFIX = "attributes."
_OBJECTS = ("attributes", "context", "status", "attributes.gen_ai", "attributes.reranker")
_LATEST = 1e11  # A larger count since 1970 is not in seconds, but in a smaller unit.


def spans(path: str, records: Iterable[Record]) -> Iterator[Span]:
    for where, record in records:
        with located(path, where):
            cells = {name: opened(cell) if name in _OBJECTS else cell for name, cell in record.items() if cell != ""}
            yield _span(where, cells)


def _span(where: str, record: Attributes) -> Span:
    cells = dotted(record)

    def word(*names: str) -> str:
        return next((scalars.identifier(cells[name]) for name in names if not scalars.is_gap(cells.get(name))), "")

    if not (trace := word("context.trace_id", "trace_id")):
        raise ValueError("a span needs a context.trace_id")
    failed = is_failure(word("status_code", "status.status_code", "otel_status_code"))
    events = opened(cells.get("events") or cells.get("otel_events"))
    return Span(
        where,
        trace,
        id=word("context.span_id", "span_id", "id") or where,
        parent=word("parent_id", "parent_span_id"),
        name=word("name", "span_name"),
        start=_seconds(cells.get("start_time", cells.get("start_timestamp"))),
        end=_seconds(cells.get("end_time", cells.get("end_timestamp"))),
        failure=word("status_message", "status.description", "otel_status_message") if failed else None,
        attributes={"openinference.span.kind": word("span_kind") or None, **_attributes(record)},
        events=[
            (str(event.get("name") or event.get("event_name")), _attributes(event))
            for event in (events if isinstance(events, list) else ())
            if isinstance(event, dict)
        ],
    )


def _attributes(record: Attributes) -> Attributes:
    whole = record["attributes"] if isinstance(record.get("attributes"), dict) else {}
    return whole | {name.removeprefix(_PREFIX): cell for name, cell in record.items() if name.startswith(_PREFIX)}


def _seconds(time: Any) -> float | None:
    """A date and time, or a count since 1970 in any of the units that pandas writes."""
    if scalars.is_gap(time) or time == "NaT":
        return None
    if isinstance(time, str) and ":" in time:
        time = datetime.fromisoformat(time)
    if isinstance(time, datetime):
        return time.replace(tzinfo=time.tzinfo or UTC).timestamp()
    count = scalars.number(time)
    while count and count > _LATEST:
        count /= 1000
    return count
