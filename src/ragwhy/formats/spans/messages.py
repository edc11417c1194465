"""Reads a span's question, its answer, and the messages to and from a model."""

import re
from typing import Any

from ragwhy.core import conversation
from ragwhy.core.conversation import Message, leaves
from ragwhy.formats import scalars
from ragwhy.formats.headings import NAMES, key
from ragwhy.formats.mapping import opened
from ragwhy.formats.passages import SCRUBBED
from ragwhy.formats.spans.span import AGENT, ATTRIBUTES, MODEL, Span

_QUESTION_KEYS = [key(name) for name in f"{NAMES['question']} q query_str user_msg message inputs kwargs args".split()]
_ANSWER_KEYS = [key(name) for name in f"{NAMES['answer']} result reply generation outputs content text".split()]
_MESSAGE_EVENT = re.compile(r"gen_ai\.(\w+)\.message")
_STREAM = re.compile(r"<[\w.]*(?:generator|stream)[\w. <>]*>", re.IGNORECASE)  # This is the repr of an unread stream.


def question(span: Span) -> str | None:
    arguments = payload(span, "input") or span.get("arguments")
    if not span.origin("input", "output"):  # A Logfire span may have any attributes, so only usual names count.
        arguments = {name: value for name, value in (arguments or {}).items() if key(name) in _QUESTION_KEYS}
    asked = _text(arguments, _QUESTION_KEYS, "user") if span.kind != MODEL else None
    asked = asked or span.get("query") or _last(prompt(span), "user")
    if not asked and span.kind == AGENT:
        return next(filter(None, map(question, span.children)), None)
    return scalars.text(asked).strip() or None if asked else None


def answer(span: Span) -> str | None:
    if (messages := replies(span)) and span.kind == MODEL:
        return scalars.text(messages[0].text)  # Any others are alternative completions of the same prompt.
    text = _text(payload(span, "output"), _ANSWER_KEYS, "assistant")
    if text is None or _STREAM.fullmatch(text) or SCRUBBED.fullmatch(text):
        text = messages[-1].text if messages else None
    return text and scalars.text(text)


def prompt(span: Span) -> list[Message]:
    """The messages that a model was given."""
    messages = conversation.within(_recorded(span, "prompt"), "user")
    for name, details in span.events:
        if event := _MESSAGE_EVENT.fullmatch(name):
            messages += conversation.within(_body(details), event[1])
    if not messages and span.kind == MODEL:
        messages = conversation.within(payload(span, "input"), "user")
    instructions = conversation.within({"parts": _recorded(span, "instructions")}, "system")
    return [message for message in instructions if message.text] + messages


def replies(span: Span) -> list[Message]:
    choices = [_body(details) for name, details in span.events if name == "gen_ai.choice"]
    messages = conversation.within([_recorded(span, "replies"), *choices], "assistant")
    return messages or (conversation.within(payload(span, "output"))[-1:] if span.kind == MODEL else [])


def payload(span: Span, side: str) -> Any:
    return span.get(side) if span.attributes.get(f"{side}.mime_type") == "text/plain" else opened(span.get(side))


def wording(message: Message) -> str:
    """All that a model reads in a message: its text, and the results of tools."""
    return scalars.text("\n".join(filter(None, [message.text, *leaves(message.results)])))


def _recorded(span: Span, field: str) -> Any:
    """An attribute of the span, or of one of its events."""
    holders = (span.attributes, *(details for _, details in span.events))
    return next((opened(holder[name]) for holder in holders for name in ATTRIBUTES[field] if holder.get(name)), None)


def _body(details: dict[str, Any]) -> Any:
    return opened(details.get("gen_ai.event.content", details))


def _text(value: Any, keys: list[str], role: str) -> str | None:
    """The text in a function's arguments or result: under a usual name, in the last message, or the only value."""
    if isinstance(value, list) or conversation.read(value):
        return _last(conversation.within(value), role)
    if not isinstance(value, dict):
        return None if value is None else scalars.text(value)
    named = {key(name): item for name, item in value.items()}
    if isinstance(arguments := named.get("args"), list):
        named["args"] = next(iter(arguments), None)
    likely = [named[name] for name in (*keys, "messages", "choices") if name in named]
    texts = (_text(item, keys, role) for item in likely or (value.values() if len(value) == 1 else ()))
    return next((text for text in texts if text is not None), None)


def _last(messages: list[Message], role: str) -> str | None:
    return next((turn.text for turn in reversed(messages) if turn.role == role and not turn.results), None)
