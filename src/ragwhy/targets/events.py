"""Merges a stream of server-sent events into one reply."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

from ragwhy.formats import mapping, scalars
from ragwhy.targets.contract import CallFailed, Misconfigured
from ragwhy.targets.paths import ReplyPath, outline
from ragwhy.targets.replies import STREAMED

END = "[DONE]"
_WHOLE_ANSWER = ("answer", "response")
_DELTAS = ("choices[0].delta.content", "choices[0].text", "delta.text", "delta.content", "delta")
_ANSWER_PATHS = (*_WHOLE_ANSWER, *_DELTAS, "token.text", "token", "content", "text", "chunk", "data", "message.content")
_ANSWER_EVENT = re.compile(r"^(?:data|ai|assistant)$|message|token|delta|chunk|text|content|answer|response|stream")
_OTHER_EVENT = re.compile(r"think|reason|tool|argument|status|context|source")
_PAYLOADS = ("data", "content", "value")


def fold(events: Iterable[tuple[str, str]], answer_path: ReplyPath | None) -> dict[str, Any]:
    """Merge (name, data) events: join the answer's pieces, extend lists, and keep the last value of other fields."""
    reply: dict[str, Any] = {}
    pieces: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name, text in events:
        if text.strip() == END:
            break
        data = _parsed(name, text)
        kind = str(data.get("type") or data.get("event") or name) if isinstance(data, dict) else name
        if "error" in (name, kind):
            raise CallFailed(text or "the stream reported an error")
        if isinstance(data, dict) and (error := scalars.error(data.get("error"))):
            raise CallFailed(error)
        for path, piece in _pieces(kind.lower(), data, answer_path):
            pieces[kind, path].append(piece)
        _merge(reply, _fields(kind, data))
    if not pieces and (answer_path or not reply):
        raise Misconfigured(f"no event of the stream holds an answer; --answer-path says where. {outline(reply)}")
    if pieces:
        # A closing event may give the whole answer, as edited after it was streamed.
        whole = [texts for (_, path), texts in pieces.items() if path in _WHOLE_ANSWER and len(texts) == 1]
        longest = max(pieces.values(), key=lambda texts: (len(texts), len(texts[0])))
        reply["answer"] = _joined(whole[-1] if whole else longest)
    return reply | {STREAMED: True}


def _parsed(name: str, text: str) -> Any:
    """Parse an event as JSON, unless it is a piece of text that only looks like JSON, such as 42 or [1]."""
    try:
        data = json.loads(text)
    except (ValueError, RecursionError):
        return text
    if isinstance(data, list):
        return data if not _carries_answer(name) or any(isinstance(item, dict | str) for item in data) else text
    return data if isinstance(data, dict | str) else text


def _carries_answer(kind: str) -> bool:
    return bool(_ANSWER_EVENT.search(kind)) and not _OTHER_EVENT.search(kind)


def _pieces(kind: str, data: Any, answer_path: ReplyPath | None) -> Iterator[tuple[str, str]]:
    if answer_path:
        candidates = {"": answer_path.search(data)}
    elif isinstance(data, dict):
        candidates = {
            path: mapping.search(path, data) for path in (_ANSWER_PATHS if _carries_answer(kind) else _WHOLE_ANSWER)
        }
    else:
        candidates = {"": data} if _carries_answer(kind) else {}
    yield from [(path, piece) for path, piece in candidates.items() if isinstance(piece, str) and piece][:1]


def _fields(kind: str, data: Any) -> dict[str, Any]:
    """The fields that an event adds to the reply. A list goes under the event's name."""
    if not isinstance(data, dict):
        return {"contexts" if _carries_answer(kind) else kind: data} if isinstance(data, list) else {}
    lists = [data[name] for name in _PAYLOADS if isinstance(data.get(name), list) and not _carries_answer(kind)]
    inner = [data[name] for name in ("message", "response") if isinstance(data.get(name), dict)]
    usage = {"usage": inner[0].get("usage")} if inner else {}  # Anthropic and OpenAI nest the token counts.
    kept = {name: value for name, value in data.items() if name not in ("type", "event", *_WHOLE_ANSWER)}
    return usage | ({kind: lists[0]} if lists else {}) | {name: v for name, v in kept.items() if v is not None}


def _merge(reply: dict[str, Any], fields: dict[str, Any]) -> None:
    for name, value in fields.items():
        known = reply.get(name)
        if isinstance(value, dict) and isinstance(known, dict):
            _merge(known, value)
        elif isinstance(value, list) and isinstance(known, list) and name != "choices":
            # Some servers resend the whole list in each event.
            reply[name] = value if value[: len(known)] == known else known + value
        elif value is not None:
            reply[name] = value


def _joined(pieces: list[str]) -> str:
    """Join the answer's pieces. Some streams repeat all the text so far in each event, or in the last one."""
    growing = len(pieces) > 1 and all(later.startswith(earlier) for earlier, later in pairwise(pieces))
    repeated = len(pieces) > 2 and "".join(pieces[:-1]).strip() == pieces[-1].strip()
    return pieces[-1] if (growing and pieces[0] != pieces[-1]) or repeated else "".join(pieces)
