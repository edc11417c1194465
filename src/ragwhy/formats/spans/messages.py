"""What was said in a span: the question, the answer, and a model's messages."""

import re
from typing import Any

from ragwhy.core import conversation
from ragwhy.core.conversation import Message, leaves
from ragwhy.formats import scalars
from ragwhy.formats.columns import NAMES, key
from ragwhy.formats.mapping import opened
from ragwhy.formats.passages import SCRUBBED
from ragwhy.formats.spans.conventions import AGENT, ATTRIBUTES, MODEL
from ragwhy.formats.spans.span import Span

_QUESTION_KEYS = [key(name) for name in f"{NAMES['question']} q query_str user_msg message inputs kwargs args".split()]
_ANSWER_KEYS = [key(name) for name in f"{NAMES['answer']} result reply generation outputs content text".split()]
_MESSAGE_EVENT = re.compile(r"gen_ai\.(\w+)\.message")
_STREAM = re.compile(r"<[\w.]*(?:generator|stream)[\w. <>]*>", re.IGNORECASE)  # printed before it was read


def question(span: Span) -> str | None:
    given = payload(span, "input") or span.get("arguments")
    if not span.origin("input", "output"):  # Logfire's span may be no function's, so a lone attribute says little.
        given = {name: value for name, value in (given or {}).items() if key(name) in _QUESTION_KEYS}
    asked = _text(given, _QUESTION_KEYS, "user") if span.kind != MODEL else None
    asked = asked or span.get("query") or _last(prompt(span), "user")
    if not asked and span.kind == AGENT:
        return next(filter(None, map(question, span.children)), None)
    return scalars.text(asked).strip() or None if asked else None


def answer(span: Span) -> str | None:
    if (said := replies(span)) and span.kind == MODEL:
        return scalars.text(said[0].text)  # any others are further samples
    text = _text(payload(span, "output"), _ANSWER_KEYS, "assistant")
    if text is None or _STREAM.fullmatch(text) or SCRUBBED.fullmatch(text):
        text = said[-1].text if said else None
    return text and scalars.text(text)


def prompt(span: Span) -> list[Message]:
    """The messages that a model was given."""
    found = _messages(span, "prompt", "user")
    for name, details in span.events:
        if event := _MESSAGE_EVENT.fullmatch(name):
            found += conversation.within(_body(details), event[1])
    if not found and span.kind == MODEL:
        found = conversation.within(payload(span, "input"), "user")
    instructions = conversation.within({"parts": _recorded(span, "instructions")}, "system")
    return [message for message in instructions if message.text] + found


def replies(span: Span) -> list[Message]:
    choices = [_body(details) for name, details in span.events if name == "gen_ai.choice"]
    found = _messages(span, "replies", "assistant") + conversation.within(choices, "assistant")
    return found or (conversation.within(payload(span, "output"))[-1:] if span.kind == MODEL else [])


def payload(span: Span, side: str) -> Any:
    return span.get(side) if span.attributes.get(f"{side}.mime_type") == "text/plain" else opened(span.get(side))


def wording(message: Message) -> str:
    """All that a model reads in a message: its text, and the results of tools."""
    return scalars.text("\n".join(filter(None, [message.text, *leaves(message.results)])))


def _messages(span: Span, field: str, role: str) -> list[Message]:
    return conversation.within(_recorded(span, field), role)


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
    return next((each.text for each in reversed(messages) if each.role == role and not each.results), None)
