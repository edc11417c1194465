"""One span, and the names that OpenInference, OpenTelemetry GenAI, OpenLLMetry, Logfire and MLflow give its fields."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from msgspec import Struct

from ragwhy.formats import scalars
from ragwhy.formats.mapping import opened

MODEL, SEARCH, RERANK, TOOL, EMBEDDING, AGENT = "LLM", "RETRIEVER", "RERANKER", "TOOL", "EMBEDDING", "AGENT"
KINDS = {
    **dict.fromkeys(("llm", "chat", "chat_model", "completion", "text_completion", "generate_content"), MODEL),
    **dict.fromkeys(("retriever", "retrieval", "vector_db_retrieve"), SEARCH),
    **dict.fromkeys(("tool", "execute_tool"), TOOL),
    **dict.fromkeys(("embedding", "embeddings"), EMBEDDING),
    **dict.fromkeys(("agent", "invoke_agent"), AGENT),
    "reranker": RERANK,
}
ARGUMENTS = "a function's arguments"
RESULT_EVENTS = ("db.query.result", "db.search.result")  # A vector store's span has one for each hit.
IN_JSON = ("mlflow.", "traceloop.entity.input", "traceloop.entity.output")  # These are JSON-encoded.

_RESULTS = ("gen_ai.tool.call.result", "tool_response", "final_result", "return", "response_data")
_USAGE = {
    side: (f"gen_ai.usage.{side}_tokens", f"mlflow.chat.tokenUsage.{side}_tokens")
    for side in ("input", "output", "total")
}
_KINDS = ("openinference.span.kind", "gen_ai.operation.name", "llm.request.type")
# These attributes may hold each field. The first that a span has is used.
ATTRIBUTES = {
    "kind": (*_KINDS, "traceloop.span.kind", "mlflow.spanType"),
    "input": ("input.value", "traceloop.entity.input", "mlflow.spanInputs", "request_data"),
    "arguments": (ARGUMENTS,),
    "output": (*_RESULTS, "output.value", "traceloop.entity.output", "mlflow.spanOutputs"),
    "query": ("gen_ai.retrieval.query.text", "reranker.query"),
    "documents": ("reranker.output_documents", "retrieval.documents", "gen_ai.retrieval.documents", RESULT_EVENTS[0]),
    "candidates": ("reranker.input_documents",),
    "embedded": ("embedding.embeddings",),
    "instructions": ("gen_ai.system_instructions",),
    "prompt": ("llm.input_messages", "gen_ai.input.messages", "gen_ai.prompt", "llm.prompts"),
    "replies": ("llm.output_messages", "gen_ai.output.messages", "gen_ai.completion"),
    "finish": ("llm.finish_reason", "gen_ai.response.finish_reasons"),
    "requested_model": ("gen_ai.request.model", "mlflow.llm.model"),
    "model": ("gen_ai.response.model", "llm.model_name", "embedding.model_name", "reranker.model_name"),
    "parameters": ("llm.invocation_parameters", "embedding.invocation_parameters"),
    "tools": ("gen_ai.tool.definitions",),
    "tokens": ("llm.token_count.total", *_USAGE["total"]),
    "tokens_in": ("llm.token_count.prompt", *_USAGE["input"], "gen_ai.usage.prompt_tokens"),
    "tokens_out": ("llm.token_count.completion", *_USAGE["output"], "gen_ai.usage.completion_tokens"),
    "cost": ("llm.cost.total", "operation.cost", "mlflow.llm.cost.total_cost"),
    "cost_in": ("llm.cost.prompt",),
    "cost_out": ("llm.cost.completion",),
}

Attributes = dict[str, Any]

_ITEM = re.compile(r"(.+?)\.(\d{1,6})\.(.+)")
# These hold the user's own objects, so their keys are not flattened into attribute names.
_WHOLE = ("metadata", "content", *(name for names in ATTRIBUTES.values() for name in names))


class Span(Struct, eq=False):
    where: str
    trace: str
    id: str
    parent: str
    name: str
    start: float | None  # Times are in seconds since 1970.
    end: float | None
    failure: str | None  # This is the status message if the span failed. It may be empty.
    attributes: Attributes
    events: list[tuple[str, Attributes]]
    children: list["Span"] = []
    kind: str = ""  # This is OpenInference's name for it, and empty for a plain function.

    def __post_init__(self) -> None:
        decoded = {
            name: _decoded(value) if name.startswith(IN_JSON) else value for name, value in self.attributes.items()
        }
        self.attributes = _gathered(dotted(decoded))
        if "logfire.msg_template" in decoded or "code.lineno" in decoded:  # Logfire gives each argument an attribute.
            plain = {name: opened(value) for name, value in decoded.items() if "." not in name and name != "return"}
            self.attributes[ARGUMENTS] = {name: v for name, v in plain.items() if isinstance(v, str | dict | list)}
        if hits := [details for name, details in self.events if name in RESULT_EVENTS]:
            self.attributes[RESULT_EVENTS[0]] = [{key.rpartition(".")[2]: hit[key] for key in hit} for hit in hits]
        kinds = (KINDS.get(str(self.attributes.get(name)).lower()) for name in ATTRIBUTES["kind"])
        implied = SEARCH if self.origin("documents") else MODEL if self.origin("requested_model") else ""
        self.kind = next(filter(None, kinds), "" if self.origin("kind") else implied)

    def origin(self, *fields: str) -> str:
        """The attribute that holds the first of these fields that the span has."""
        for field in fields:
            for name in ATTRIBUTES[field]:
                if name in self.attributes:
                    return name
        return ""

    def get(self, *fields: str) -> Any:
        return self.attributes.get(self.origin(*fields))

    @property
    def error(self) -> str | None:
        if self.failure is None:
            return None
        raised = next((details for name, details in reversed(self.events) if name == "exception"), {})
        parts = [raised.get("exception.type") or self.attributes.get("error.type"), raised.get("exception.message")]
        return self.failure or ": ".join(str(part) for part in parts if part) or f"{self.name or 'a span'} failed"


def walk(spans: list[Span], *kinds: str) -> Iterator[Span]:
    """These spans and all below them, each before its children; only those of the `kinds`, if any are named."""
    for span in spans:
        if not kinds or span.kind in kinds:
            yield span
        yield from walk(span.children, *kinds)


def dotted(nested: Attributes, prefix: str = "") -> Attributes:
    """Nested attributes under their dotted names, without gaps."""
    flat: Attributes = {}
    for name, value in nested.items():
        if isinstance(value, dict) and not (prefix + name).endswith(_WHOLE):
            flat |= dotted(value, f"{prefix}{name}.")
        elif value is not None and value == value:
            flat[prefix + name] = value
    return flat


def _gathered(flat: Attributes) -> Attributes:
    """Attributes such as `documents.0.id`, gathered into a list under `documents`."""
    plain: Attributes = {}
    lists: dict[str, dict[int, Attributes]] = {}
    for name, value in flat.items():
        if item := _ITEM.fullmatch(name):
            lists.setdefault(item[1], {}).setdefault(int(item[2]), {})[item[3]] = value
        else:
            plain[name] = value
    return plain | {name: [_gathered(items[index]) for index in sorted(items)] for name, items in lists.items()}


def _decoded(value: Any) -> Any:
    with suppress(ValueError, TypeError):  # Exporters cut long values, so a broken one is text.
        return json.loads(value)
    return value


def is_failure(status: Any) -> bool:
    return scalars.identifier(status or "").upper() in ("2", "ERROR", "STATUS_CODE_ERROR")
