"""OTLP JSON, with its field names in camel case or as protobuf spells them."""

from collections.abc import Iterable, Iterator
from functools import cache
from reprlib import repr as brief
from typing import Any

from ragwhy.formats import scalars
from ragwhy.formats.source import Record, located
from ragwhy.formats.spans.span import Attributes, Span, is_failure

_UNUSED = (".embedding.vector",)  # Vectors are most of the bytes of an indexing trace.


def spans(path: str, records: Iterable[Record]) -> list[Span]:
    """Every span, with the log records that name it among its events: GenAI sends messages as either."""
    all_spans: list[Span] = []
    logs: dict[tuple[str, str], list[tuple[str, Attributes]]] = {}
    for where, batch in records:
        with located(path, where):
            all_spans += (read_span(where, span) for span in _within(batch, "resource_spans", "scope_spans", "spans"))
            for log in _within(batch, "resource_logs", "scope_logs", "log_records"):
                logs.setdefault((_id(log, "trace_id"), _id(log, "span_id")), []).append(_event(log))
    for span in all_spans:
        span.events += logs.get((span.trace, span.id), [])
    return all_spans


def read_span(where: str, span: Any) -> Span:
    trace, span_id = _id(_object(span), "trace_id"), _id(span, "span_id")
    if not trace or not span_id:
        raise ValueError("a span needs a traceId and a spanId")
    status = _object(span.get("status") or {})
    start, end = (scalars.number(_field(span, f"{side}_time_unix_nano")) for side in ("start", "end"))
    return Span(
        where,
        trace,
        span_id,
        parent=_id(span, "parent_span_id"),
        name=scalars.text(span.get("name") or ""),
        start=start / 1e9 if start else None,
        end=end / 1e9 if end else None,
        failure=scalars.text(status.get("message") or "") if is_failure(status.get("code")) else None,
        attributes=_pairs(span, "attributes"),
        events=[_event(event) for event in _within(span, "events")],
    )


def _event(event: dict[str, Any]) -> tuple[str, Attributes]:
    details = _pairs(event, "attributes")
    if isinstance(body := _value(event.get("body")), dict):
        details |= body
    return str(event.get("name") or _field(event, "event_name") or details.get("event.name")), details


def _pairs(holder: dict[str, Any], name: str) -> Attributes:
    if isinstance(plain := holder.get(name), dict):  # MLflow writes an object in place of the pairs.
        return plain
    pairs = ((str(pair.get("key")), pair.get("value")) for pair in _within(holder, name))
    return {key: _value(value) for key, value in pairs if not key.endswith(_UNUSED)}


def _value(typed: Any) -> Any:
    """The plain value of an OTLP AnyValue."""
    if not isinstance(typed, dict):
        return typed
    for kind, value in typed.items():
        if kind.startswith("array"):
            return [_value(item) for item in _within(_object(value), "values")]
        if kind.startswith("kvlist"):
            return _pairs(_object(value), "values")
        return int(scalars.text(value)) if kind.startswith("int") else value
    return None


def _within(holder: dict[str, Any], name: str, *deeper: str) -> Iterator[dict[str, Any]]:
    items = _field(holder, name) or []
    if not isinstance(items, list):
        raise ValueError(f"{_camel(name)} must be a list, found {brief(items)}")
    for item in map(_object, items):
        yield from _within(item, *deeper) if deeper else [item]


def _object(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError(f"expected an object of OTLP, found {brief(value)}")
    return value


def _id(holder: dict[str, Any], name: str) -> str:
    return scalars.text(_field(holder, name) or "")


def _field(holder: dict[str, Any], name: str) -> Any:
    return holder.get(_camel(name)) or holder.get(name)


@cache
def _camel(name: str) -> str:
    first, *others = name.split("_")
    return first + "".join(map(str.title, others))
