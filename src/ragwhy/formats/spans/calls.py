"""A trace's calls to its models, with each field meaning what it does when the recorder fills it."""

from ragwhy.core.conversation import Message, leaves
from ragwhy.core.run import Call, CallKind, finish_reason
from ragwhy.formats import passages, scalars
from ragwhy.formats.mapping import opened
from ragwhy.formats.spans import messages
from ragwhy.formats.spans.conventions import EMBEDDING, MODEL, RERANK
from ragwhy.formats.spans.span import Span

_KINDS: dict[str, CallKind] = {MODEL: "chat", EMBEDDING: "embedding", RERANK: "rerank"}
_REQUEST = "gen_ai.request."
_NOT_PARAMETERS = {"model", "model_name", "messages", "prompt", "input", "system", "user", "stream", "stream_options"}
_NOT_PARAMETERS |= {"encoding_format", "api_key", "headers", "extra_headers", "default_headers"}
_INSTRUCTING = ("system", "developer")


def of(spans: list[Span]) -> list[Call]:
    """A framework's span and its client's span within it are one call. The inner one counts, if it has the text."""
    found: list[Call] = []
    for span in spans:
        inner = of(span.children)
        if (kind := _KINDS.get(span.kind)) and not any(call.kind == kind and call.prompt for call in inner):
            inner = [_call(span, kind), *(call for call in inner if call.kind != kind)]
        found += inner
    return found


def _call(span: Span, kind: CallKind) -> Call:
    given = {name.removeprefix(_REQUEST): item for name, item in span.attributes.items() if _REQUEST in name}
    given |= {"tools": opened(span.get("tools")), "top_n": span.attributes.get("reranker.top_k")}
    if isinstance(more := opened(span.get("parameters")), dict):
        given |= more
    requested = given.get("model") or given.get("model_name") or span.get("requested_model", "model")
    call = Call(kind, scalars.output(requested or ""), scalars.output(span.get("model") or ""), error=span.error)
    kept = (name for name in given if name not in _NOT_PARAMETERS and not name.startswith("_"))
    call.parameters = {name: given[name] for name in kept if given[name] is not None}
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
    said = [(m.role, "\n".join(filter(None, [messages.wording(m), *m.tool_calls]))) for m in messages.prompt(span)]
    call.instructions = "\n\n".join(text for role, text in said if role in _INSTRUCTING)
    call.prompt = "\n\n".join(f"{role}: {text}" for role, text in said if text and role not in _INSTRUCTING)
    reply = next(iter(messages.replies(span)), Message("assistant"))
    call.reply, call.tool_calls = messages.answer(span) or "", reply.tool_calls
    call.finish = finish_reason(
        next(leaves(opened(span.get("finish")) or reply.fields.get("finish_reason")), "").lower()
    )


def _texts(span: Span, field: str) -> list[str]:
    return [text for item in passages.in_result(span.get(field)) if (text := passages.read(item).text) and item != text]
