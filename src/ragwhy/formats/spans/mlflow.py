"""The spans of one MLflow trace: OTLP's, with an object of JSON texts for their attributes."""

import json
from typing import Any

from ragwhy.formats.spans import otlp, traces
from ragwhy.formats.spans.span import dotted


def fields(spans: list[Any]) -> dict[str, Any]:
    """The row's fields; none if the trace asks no question. A bad span raises ValueError."""
    read = []
    for span in spans:
        own = otlp._span("its spans", {**span, "attributes": []})
        values = {name: json.loads(value) for name, value in span["attributes"].items()}
        kind = values.get("mlflow.spanType")
        own.attributes = dotted({"openinference.span.kind": "LLM" if kind == "CHAT_MODEL" else kind})
        own.attributes |= {
            "input.value": values.get("mlflow.spanInputs"),
            "output.value": values.get("mlflow.spanOutputs"),
        }
        own.attributes |= {"retrieval.documents": values.get("mlflow.spanOutputs")} if kind == "RETRIEVER" else {}
        own.attributes |= {"llm.token_count.total": values.get("mlflow.chat.tokenUsage", {}).get("total_tokens")}
        own.kind = own._kind()
        read.append(own)
    return next((traces._record(trace) or {} for trace in traces._traces("", read)), {})
