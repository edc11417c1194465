"""Converts a Python reply to JSON values. Frameworks' types are known by their attributes, and never imported."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from numbers import Integral, Number
from types import SimpleNamespace
from typing import Any, NamedTuple

_MAX_DEPTH = 8  # Objects may refer back to their parents.


class Counted(NamedTuple):
    """A reply, with the token counts that LangChain's callbacks collected for it."""

    reply: Any
    usage: dict[str, Any]


def plain(reply: Any, attributes: list[str]) -> Any:
    """Convert a reply to JSON values. From an object, read its declared fields and any of these `attributes`."""

    def convert(value: Any, depth: int) -> Any:
        if value is None or isinstance(value, (str, bool)):
            return value
        if isinstance(value, Number):
            return int(value) if isinstance(value, Integral) else float(value)  # type: ignore[arg-type]
        if isinstance(value, bytes):
            return value.decode(errors="replace")
        if not depth:
            return None
        if (fields := _fields(value, attributes)) or isinstance(value, Mapping):
            return {str(name): convert(item, depth - 1) for name, item in fields.items()}
        return [convert(item, depth - 1) for item in value] if isinstance(value, Iterable) else str(value)

    if isinstance(reply, Counted):
        inner = plain(reply.reply, attributes)
        fields = {"answer": inner} if isinstance(inner, str) else inner
        return {**reply.usage, **fields} if isinstance(fields, dict) else inner
    if hasattr(reply, "response_gen") and hasattr(reply, "get_response"):  # LlamaIndex is still streaming it.
        reply = reply.get_response()
    if type(reply) is tuple and len(reply) == 2 and isinstance(reply[0], str) and isinstance(reply[1], (list, tuple)):
        reply = {"answer": reply[0], "contexts": reply[1]}
    return convert(reply, _MAX_DEPTH)


def _fields(value: Any, attributes: list[str]) -> Mapping[Any, Any]:
    if isinstance(value, Mapping):
        return value
    node = getattr(value, "node", value)  # LlamaIndex wraps a node together with its score.
    if hasattr(node, "get_content") and hasattr(node, "node_id"):
        document = getattr(node, "ref_doc_id", None)
        metadata = getattr(node, "metadata", None)
        return {"text": node.get_content(), "id": node.node_id, "doc_id": document, "metadata": metadata}
    declared = (
        getattr(value, "_fields", None)
        or getattr(value, "__dataclass_fields__", None)
        or getattr(type(value), "model_fields", None)
        or (vars(value) if isinstance(value, SimpleNamespace) else ())
    )
    values = {name: getattr(value, name) for name in (*declared, *attributes) if hasattr(value, name)}
    return {name: item for name, item in values.items() if not callable(item)}
