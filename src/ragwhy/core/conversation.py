"""Chat messages in any library's form, and the earlier turns of a conversation, which are one of a row's inputs."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import Struct

from ragwhy.core.secrets import public
from ragwhy.core.text import clip

HISTORY = "history"
HISTORY_NAMES = (HISTORY, "chat_history")
_ROLES = {"human": "user", "ai": "assistant", "bot": "assistant", "model": "assistant"}
_ROLES |= {name: name for name in ("user", "assistant", "system", "tool")}
_WRAPPERS = ("message", "message_content", "data", "kwargs", "tool_call", "function")
_RESULTS, _CALLS = ("tool_result", "tool_call_response"), ("tool_use", "tool_call")
_ASKING = ("user", "human", "question", "query", "input")
_ANSWERING = ("assistant", "ai", "answer", "response", "output")


class Message(Struct):
    role: str  # This is OpenAI's name for the role.
    text: str = ""  # This excludes reasoning and the results of tools.
    tool_calls: list[str] = []  # Each is a tool's name and its arguments.
    results: list[Any] = []  # Each is what a tool returned, or None if it failed.
    fields: dict[str, Any] = {}


def read(value: Any, role: str = "") -> Message | None:
    """A message as OpenAI, Anthropic, LangChain, LlamaIndex or a span has it. `role` is the default role."""
    match value:
        case [str(who), content] if who in _ROLES:
            value = {"role": who, "content": content}
        case str() if role:
            value = {"content": value}
    fields = _unwrapped(value)
    named = str(fields.get("role") or _ROLES.get(str(fields.get("type")).lower(), role)).lower()
    if not fields or not named:
        return None
    body = _first(fields, "content", "parts", "contents", "blocks", "text", "message")
    parts = [_unwrapped(part) or {"text": part} for part in (body if isinstance(body, list) else [body])]
    results = [_result(part) for part in parts if part.get("type") in _RESULTS]
    spoken = [part for part in parts if part.get("type") not in (*_RESULTS, "reasoning", "thinking")]
    role = _ROLES.get(named, named)
    # The blocks of a reply are pieces of one text, but a prompt's are separate texts, so each gets its own line.
    text = ("" if role == "assistant" else "\n").join(leaves([_first(part, "text", "content") for part in spoken]))
    if role == "tool" and not results:
        text, results = "", [_result(fields)]
    listed = fields.get("tool_calls") if isinstance(fields.get("tool_calls"), list) else None
    calls = map(_unwrapped, listed or [part for part in parts if part.get("type") in _CALLS])
    shown = [f"{call.get('name', '')} {_text(_first(call, 'arguments', 'args', 'input') or '')}" for call in calls]
    return Message(role, text, shown, results, fields)


def within(value: Any, role: str = "") -> list[Message]:
    """The messages in a list, in a model's request or in its reply."""
    if isinstance(value, dict) and (listed := _first(value, "messages", "choices", "generations", "input", "output")):
        return within(listed, role or ("assistant" if "choices" in value else ""))
    if message := read(value, role):
        return [message]
    return [message for item in value for message in within(item, role)] if isinstance(value, list) else []


def since_question(turns: list[Message]) -> list[Message]:
    """The messages that follow the question. Those before it belong to earlier questions."""
    return turns[max((i + 1 for i, turn in enumerate(turns) if turn.role == "user" and not turn.results), default=0) :]


def leaves(value: Any) -> Iterator[str]:
    """Every text within a value."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    elif value is not None:
        yield str(value)


def _unwrapped(value: Any) -> dict[str, Any]:
    """A flat dict of the fields, with wrapper objects merged in and keys such as `message.role` cut to `role`."""
    fields = {str(name).rpartition(".")[2]: item for name, item in value.items()} if isinstance(value, dict) else {}
    for name in _WRAPPERS if "content" not in fields else ():
        fields |= _unwrapped(fields.pop(name)) if isinstance(fields.get(name), dict) else {}
    return fields


def _result(fields: dict[str, Any]) -> Any:
    if fields.get("is_error") or fields.get("status") == "error":
        return None
    match fields.get("artifact"):  # LangChain's tools may give their documents beside the text.
        case [] | [{"page_content": _} | {"text": _} | {"content": _}, *_] as documents:
            return documents
    return _first(fields, "content", "contents", "result", "response", "parts")


def _first(fields: dict[str, Any], *names: str) -> Any:
    return next((fields[name] for name in names if fields.get(name)), None)


def messages(history: Any) -> list[dict[str, Any]]:
    """Messages with `role` and `content`, from such messages, from exchanges, or from texts that take turns."""
    turns: list[dict[str, Any]] = []
    for index, turn in enumerate(history if isinstance(history, list) else [history] if history else []):
        match turn:
            case {"content": _}:
                who = message.role if (message := read(turn)) else "user"
                turns.append({key: item for key, item in turn.items() if key != "type"} | {"role": who})
            case [_, content] if message := read(turn):
                turns.append({"role": message.role, "content": content})
            case [question, answer]:
                turns += [{"role": "user", "content": question}, {"role": "assistant", "content": answer}]
            case dict() if turn.keys() & {*_ASKING, *_ANSWERING}:
                for who, names in (("user", _ASKING), ("assistant", _ANSWERING)):
                    turns += [{"role": who, "content": turn[name]} for name in names if name in turn][:1]
            case _:
                turns.append({"role": "assistant" if index % 2 else "user", "content": turn})
    return turns


def user_turns(history: Any) -> list[Any]:
    return [message["content"] for message in messages(history) if message["role"] == "user"]


def caption(inputs: Mapping[str, Any]) -> str:
    """The inputs in a few words, to tell rows with one question apart."""
    shown = public({name: value for name, value in inputs.items() if name != HISTORY})
    asked = public(user_turns(inputs.get(HISTORY))[-1:])
    parts = [f"{name}={clip(_text(value), 40)}" for name, value in sorted(shown.items())]
    return ", ".join(parts + [f'after "{clip(_text(turn), 60)}"' for turn in asked])


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
