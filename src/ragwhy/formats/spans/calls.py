"""The calls to models in a trace, in the form that the recorder gives them, and the settings that they show."""

from collections.abc import Iterable, Iterator
from typing import Any

from ragwhy.core.conversation import Message, leaves
from ragwhy.core.run import Call, CallKind, finish_reason
from ragwhy.formats import passages, scalars
from ragwhy.formats.mapping import opened
from ragwhy.formats.spans import messages
from ragwhy.formats.spans.span import EMBEDDING, MODEL, RERANK, Span

_KINDS: dict[str, CallKind] = {MODEL: "chat", EMBEDDING: "embedding", RERANK: "rerank"}
_REQUEST = "gen_ai.request."
_NOT_PARAMETERS = {"model", "model_name", "messages", "prompt", "input", "system", "user", "stream", "stream_options"}
_NOT_PARAMETERS |= {"encoding_format", "api_key", "headers", "extra_headers", "default_headers"}
_INSTRUCTING = ("system", "developer")

_SETTINGS = {
    "prompt_template": "llm.prompt_template.template",
    "prompt_version": "llm.prompt_template.version",
    "reranker_model": "reranker.model_name",
    "reranker_top_k": "reranker.top_k",
}
_MOST_VALUES = 8  # A pipeline has only a few steps, so a parameter with more values varies by request.


def of(spans: list[Span]) -> list[Call]:
    """A framework's span and its client's span within it are one call. The inner one counts, if it has the text."""
    calls: list[Call] = []
    for span in spans:
        inner = of(span.children)
        if (kind := _KINDS.get(span.kind)) and not any(call.kind == kind and call.prompt for call in inner):
            inner = [_call(span, kind), *(call for call in inner if call.kind != kind)]
        calls += inner
    return calls


def _call(span: Span, kind: CallKind) -> Call:
    request = {name.removeprefix(_REQUEST): item for name, item in span.attributes.items() if _REQUEST in name}
    request |= {"tools": opened(span.get("tools")), "top_n": span.attributes.get("reranker.top_k")}
    if isinstance(more := opened(span.get("parameters")), dict):
        request |= more
    requested = request.get("model") or request.get("model_name") or span.get("requested_model", "model")
    call = Call(kind, scalars.output(requested or ""), scalars.output(span.get("model") or ""), error=span.error)
    kept = (name for name in request if name not in _NOT_PARAMETERS and not name.startswith("_"))
    call.parameters = {name: request[name] for name in kept if request[name] is not None}
    counts = (scalars.number(span.get(field)) for field in ("tokens_in", "tokens_out"))
    call.input_tokens, call.output_tokens = (round(count) if count else None for count in counts)
    if kind == "chat":
        _add_messages(call, span)
    elif kind == "embedding":
        call.prompt = "\n\n".join(_texts(span, "embedded") or map(messages.wording, messages.prompt(span)))
    else:
        texts = _texts(span, "candidates")
        call.prompt = "\n\n".join([*texts, *leaves(span.get("query"))])
        call.reply = f"[{','.join(str(texts.index(text)) for text in _texts(span, 'documents') if text in texts)}]"
    return call


def _add_messages(call: Call, span: Span) -> None:
    turns = [(m.role, "\n".join(filter(None, [messages.wording(m), *m.tool_calls]))) for m in messages.prompt(span)]
    call.instructions = "\n\n".join(text for role, text in turns if role in _INSTRUCTING)
    call.prompt = "\n\n".join(f"{role}: {text}" for role, text in turns if text and role not in _INSTRUCTING)
    reply = next(iter(messages.replies(span)), Message("assistant"))
    call.reply, call.tool_calls = messages.answer(span) or "", reply.tool_calls
    reasons = opened(span.get("finish")) or reply.fields.get("finish_reason")
    call.finish = finish_reason(next(leaves(reasons), "").lower())


def _texts(span: Span, field: str) -> list[str]:
    return [text for item in passages.in_result(span.get(field)) if (text := passages.read(item).text) and item != text]


def settings(spans: Iterable[Span], calls: Iterable[Call]) -> dict[str, Any]:
    """The run's settings. One has a list of values if the steps differ in it. Objects, such as tools, are left out."""
    seen: dict[str, dict[str, Any]] = {}
    for name, value in _shown_by(spans, calls):
        if scalars.is_plain(value) and len(values := seen.setdefault(name, {})) <= _MOST_VALUES:
            values[str(value)] = value
    if "prompt_template" in seen:
        seen.pop("system_prompt", None)
    listed = {name: [values[text] for text in sorted(values)] for name, values in sorted(seen.items())}
    return {
        name: choices[0] if len(choices) == 1 else choices
        for name, choices in listed.items()
        if len(choices) <= _MOST_VALUES
    }


def _shown_by(spans: Iterable[Span], calls: Iterable[Call]) -> Iterator[tuple[str, Any]]:
    yield from ((name, span.attributes.get(attribute)) for span in spans for name, attribute in _SETTINGS.items())
    for call in calls:
        if call.kind == "embedding":
            yield "embedding_model", call.model or None
        elif call.kind == "chat":
            yield "model", call.replied_model or call.model or None
            yield "system_prompt", call.instructions or None
            yield from call.parameters.items()
