"""The spans of one MLflow trace, which are OTLP's with an object for their attributes."""

from typing import Any

from ragwhy.formats.spans import otlp, traces


def fields(spans: list[Any]) -> dict[str, Any]:
    """The row's fields; none if the trace asks no question. A bad span raises ValueError."""
    tops = [top for trace in traces.joined([otlp.read_span("", span) for span in spans]) for top in trace]
    return traces.fields(tops)[0]
