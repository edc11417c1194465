"""Finds the answer, the passages and their ids in one reply."""

from numbers import Integral, Number
from typing import Any

from msgspec import Struct

from ragwhy.core import conversation
from ragwhy.core.conversation import Message
from ragwhy.core.progress import log
from ragwhy.core.run import Row
from ragwhy.core.settings import Settings
from ragwhy.formats import lists, passages, scalars
from ragwhy.targets import transcript, usage
from ragwhy.targets.contract import CallFailed, Misconfigured
from ragwhy.targets.paths import ReplyPath, flatten, outline

_ANSWER = ("answer", "response")
_CONTEXTS = ("retrieved_contexts", "contexts", "context", "source_documents", "source_nodes")
_IDS = ("context_ids", "retrieved_context_ids", "retrieved_ids")
_KNOWN_KEYS = {*_ANSWER, *_CONTEXTS, *_IDS, "abstained"}
# These keys are ambiguous, so they are used only if the value is a string (answer) or documents (contexts).
_LIKELY_ANSWER = ("output", "result", "generation", "output_text")
_LIKELY_CONTEXTS = ("documents", "docs", "sources")
STREAMED = "(streamed)"  # This key marks a reply whose answer has already been joined from a stream.
_OTHER_ATTRIBUTES = ("metadata", "error", "abstained", "messages", "intermediate_steps", "model", *usage.KEYS)
ATTRIBUTES = (*_ANSWER, *_CONTEXTS, *_IDS, *passages.TEXT_KEYS, *passages.ID_KEYS, *_OTHER_ATTRIBUTES)


class Reply(Struct, omit_defaults=True):
    """One row, and the ambiguities in it that `rows.settled` resolves once the whole run is known."""

    row: Row
    id_choices: dict[str, list[str]] = {}  # Each field of the passages that may be their id.
    bare: bool = False  # The reply was just a list of strings, which may be passages or ids.
    models: list[str] = []  # The models that the reply names.


class ReplyReader:
    def __init__(self, settings: Settings) -> None:
        self._answer = ReplyPath("--answer-path", settings.answer_path) if settings.answer_path else None
        self._contexts = ReplyPath("--contexts-path", settings.contexts_path) if settings.contexts_path else None
        self._ids = ReplyPath("--ids-path", settings.ids_path) if settings.ids_path else None
        self._warned = False

    def read(self, row: Row, data: Any, answer_only: bool) -> Reply:
        try:
            return self._read(row, data, answer_only)
        except ValueError as error:
            raise Misconfigured(f"cannot read the reply: {error}. {outline(data)}") from None

    def _read(self, row: Row, data: Any, answer_only: bool) -> Reply:
        fields = data if isinstance(data, dict) else {"contexts" if isinstance(data, list) else "answer": data}
        if error := scalars.error(fields.get("error")):
            raise CallFailed(error)
        turn = transcript.latest_turn(fields)
        fields = fields | _implied(fields, turn)
        reply = Reply(row, models=usage.models([fields, *(message.fields for message in turn)]))
        row.abstained = scalars.flag(fields.get("abstained"))
        _read_usage(fields, turn, row)
        answer = self._answer.find(data) if self._answer and STREAMED not in fields else _first(fields, _ANSWER)
        if answer is not None:
            row.answer = _answer_text(answer)
        elif row.abstained:
            row.answer = ""
        if not answer_only:
            self._read_retrieval(data, fields, reply)
        if data is None or not (self._answer or self._contexts or self._ids or fields.keys() & _KNOWN_KEYS):
            raise Misconfigured(
                "found no 'answer' or 'retrieved_contexts'; say where they are with --answer-path and "
                f"--contexts-path. {outline(data)}"
            )
        if not answer_only:
            self._warn_of_gaps(fields)
        return reply

    def _read_retrieval(self, data: Any, fields: dict[str, Any], reply: Reply) -> None:
        if self._ids:
            reply.row.context_ids = lists.ids(flatten(self._ids.find(data)))
        elif (ids := _first(fields, _IDS)) is not None:
            reply.row.context_ids = lists.ids(flatten(ids))
        if self._contexts:
            contexts = self._contexts.find(data) or []
        elif (contexts := _first(fields, _CONTEXTS)) is None or (self._ids and isinstance(data, list)):
            return
        listed = contexts if isinstance(contexts, list) else [contexts]
        items = [] if contexts == "" else [item for each in listed for item in flatten(_without_score(each))]
        reply.row.contexts = lists.texts(items)
        reply.id_choices = _id_choices(items)
        reply.bare = contexts is data and not any(isinstance(item, dict) for item in items)

    def _warn_of_gaps(self, fields: dict[str, Any]) -> None:
        """Warn once if the answer or the passages seem to be under an unknown key. Either may be absent."""
        unread = [item for name, item in fields.items() if name not in (*_KNOWN_KEYS, *usage.KEYS)]
        for path, names, kind, option in (
            (self._answer, _ANSWER, str, "answer"),
            (self._contexts or self._ids, _CONTEXTS + _IDS, list, "contexts"),
        ):
            missing = not path and not fields.keys() & names
            if missing and not self._warned and any(isinstance(item, kind | dict) for item in unread):
                self._warned = True
                log.warning(f"Found no {option} in the reply; --{option}-path says where to look. {outline(fields)}")


def _implied(fields: dict[str, Any], turn: list[Message]) -> dict[str, Any]:
    """The answer and the passages of a reply that has them under none of the usual keys."""
    implied: dict[str, Any] = {}
    if _first(fields, _ANSWER) is None:
        texts = (fields[name] for name in _LIKELY_ANSWER if isinstance(fields.get(name), str))
        implied["answer"] = next(texts, transcript.answer(turn))
    if _first(fields, _CONTEXTS + _IDS) is None:
        listed = filter(passages.are_documents, map(fields.get, _LIKELY_CONTEXTS))
        implied["contexts"] = next(listed, None) or transcript.retrieved(fields, turn)
    return {name: value for name, value in implied.items() if value is not None}


def _read_usage(fields: dict[str, Any], turn: list[Message], row: Row) -> None:
    """The reply's own total, or else the sum over its messages."""
    tokens, cost = (
        usage.total(read(m.fields) for m in turn) if read(fields) is None else read(fields)
        for read in (usage.tokens, usage.cost)
    )
    row.tokens, row.cost = None if tokens is None else round(tokens), cost and round(cost, 10)


def _first(fields: dict[str, Any], names: tuple[str, ...]) -> Any:
    return next((fields[name] for name in names if fields.get(name) is not None), None)


def _answer_text(answer: Any) -> str:
    if isinstance(answer, list) and len(answer) == 1:  # A path with a wildcard gives a list.
        answer = answer[0]
    message = conversation.read(answer) if isinstance(answer, dict) else None
    return scalars.output(message.text if message and message.role == "assistant" else answer)


def _without_score(item: Any) -> Any:
    """Drop the score from a (passage, score) pair. A pair of integers is left alone, since it may be two ids."""
    match item:
        case [passage, Number()] if not all(isinstance(part, Integral) for part in item):
            return passage
    return item


def _id_choices(items: list[Any]) -> dict[str, list[str]]:
    """The values of each field that may be the id. The usual id comes first, so that it wins a tie."""
    if not (usual := passages.every([passages.read(item).id for item in items])):
        return {}
    each = [passages.id_choices(item) for item in items]
    return {"": usual} | {key: [one[key][0] for one in each] for key in each[0] if all(key in one for one in each)}
