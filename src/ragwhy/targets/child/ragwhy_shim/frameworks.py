"""Wraps LangChain runnables and LlamaIndex engines as plain functions of a question."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any
from uuid import uuid4

from . import loading
from .loading import HISTORY, HISTORY_NAMES, Unusable
from .objects import Counted

_QUESTION_KEYS = ("input", "question", "query")
_WRONG_SHAPE = (TypeError, ValueError, KeyError, AttributeError, AssertionError)


def adapted(target: Any, settings: set[str]) -> Callable[..., Any] | None:
    """Wrap a LangChain or LlamaIndex object as a function of a question. Return None for any other object."""
    if _has(target, "invoke", "get_input_schema"):
        return Runnable(target, settings)
    owner: Any = getattr(target, "__self__", None)
    if _has(owner, "get_input_schema") and target == owner.invoke and (runnable := Runnable(owner, settings)).keys:
        return runnable
    if callable(target) or (_has(target, "retrieve") and len(loading.signature(target.retrieve).parameters) > 1):
        return None
    if _has(target, "chat", "reset"):
        return _chat(target)
    return target.query if _has(target, "query") and (_has(target, "aquery") or not _has(target, "retrieve")) else None


def _has(target: Any, *methods: str) -> bool:
    return all(callable(getattr(target, name, None)) for name in methods)


def _chat(engine: Any) -> Callable[..., Any]:
    def ask(question: str, history: Any = ()) -> Any:
        engine.reset()  # Otherwise each row would continue the previous conversation.
        if not history:
            return engine.chat(question)
        message = import_module("llama_index.core.llms").ChatMessage
        return engine.chat(question, [message(role=m["role"], content=m["content"]) for m in history])

    return ask


class Runnable:
    """Calls a LangChain runnable. If it declares no input keys, a string is tried before a dict, since a chain that
    expects a string would accept a dict without an error.
    """

    def __init__(self, runnable: Any, settings: set[str]) -> None:
        self._runnable, self._settings, self.keys = runnable, settings, _input_keys(runnable)
        self._configurable = {spec.id for spec in getattr(runnable, "config_specs", ())}
        classic = hasattr(runnable, "input_keys")
        self._takes_dict: bool | None = True if self.keys or classic else None
        # A legacy Chain or a graph declares all its input keys, but `a | b` declares only those of its first step.
        self._declares_all = bool(self.keys) and (classic or hasattr(runnable, "builder"))
        self._has_async_steps = False
        self._warned: set[str] = set()

    def __call__(self, question: str, /, **inputs: Any) -> Any:
        # LangChain has had this counter since 0.3.49.
        counter = getattr(import_module("langchain_core.callbacks"), "UsageMetadataCallbackHandler", None)
        counters = [counter()] if counter else []
        fresh = dict.fromkeys(("thread_id", "session_id"), uuid4().hex)  # New ids stop rows from sharing chat memory.
        reply = self._invoke(question, inputs, {"callbacks": counters, "configurable": fresh | inputs})
        if not (by_model := counters and counters[0].usage_metadata):
            return reply
        tokens = sum(usage["total_tokens"] for usage in by_model.values())
        return Counted(reply, {"total_tokens": tokens, "model": ", ".join(sorted(by_model))})

    def _invoke(self, question: str, inputs: dict[str, Any], config: dict[str, Any]) -> Any:
        if self._takes_dict:
            return self._run(self._as_dict(question, inputs), config)
        unused = {name: value for name, value in inputs.items() if name not in self._configurable}
        search = getattr(self._runnable, "_get_relevant_documents", None)  # A retriever takes keywords, such as k.
        keywords = {name: unused.pop(name) for name in list(unused) if search and loading.takes(search, name)}
        try:
            reply = self._run(question, config, **keywords)
        except _WRONG_SHAPE as error:
            if self._takes_dict is False or not _wanted_a_dict(error):
                raise
            reply = self._run(self._as_dict(question, inputs), config)
            self._takes_dict = True
            return reply
        self._takes_dict = False
        if unused_settings := sorted(unused.keys() & self._settings):
            raise Unusable(f"--set {unused_settings[0]} would have no effect: the chain takes text, and no such field.")
        self._warn_of(set(unused))
        return reply

    def _run(self, chain_input: Any, config: dict[str, Any], **keywords: Any) -> Any:
        if not self._has_async_steps:
            try:
                return self._runnable.invoke(chain_input, config, **keywords)
            except TypeError as error:
                if "synchronous" not in str(error):  # LangChain and LangGraph use this word when a step is async-only.
                    raise
                self._has_async_steps = True
        return loading.finished(self._runnable.ainvoke(chain_input, config, **keywords))

    def _warn_of(self, unsent: set[str]) -> None:
        if new := sorted(unsent - self._warned):
            self._warned.update(new)
            print(f"The chain has no place for the rows' {', '.join(new)}: not passed.", file=sys.stderr)

    def _as_dict(self, question: str, inputs: dict[str, Any]) -> dict[str, Any]:
        from langchain_core.messages import convert_to_messages

        inputs = dict(inputs)
        history = convert_to_messages(inputs.pop(HISTORY, []))
        if history and self._declares_all and {*HISTORY_NAMES, "messages"}.isdisjoint(self.keys):
            self._warn_of({HISTORY})
        filled: dict[str, Any] = {
            name: history for name in HISTORY_NAMES if name in self.keys or not self._declares_all
        }
        question_keys = [name for name in _QUESTION_KEYS if name in self.keys]
        if "messages" in self.keys:
            filled["messages"] = [*history, *convert_to_messages([("user", question)])]
        elif not question_keys:
            free = [name for name in self.keys if name not in (*inputs, *filled)]
            question_keys = free if len(free) == 1 else [name for name in free if loading.names_question(name)][:1]
            question_keys = question_keys or list(_QUESTION_KEYS)
        return filled | inputs | dict.fromkeys(question_keys, question)


def _input_keys(runnable: Any) -> list[str]:
    try:
        schema = (
            runnable.get_input_jsonschema()
            if _has(runnable, "get_input_jsonschema")
            else runnable.input_schema.schema()
        )
    except Exception:  # A graph's state may hold types that have no JSON schema.
        return list(getattr(getattr(runnable, "builder", None), "channels", ()))
    schema = schema.get("$defs", {}).get(schema.get("$ref", "").rpartition("/")[2], schema)
    return [name for name in schema.get("properties", ()) if name != "root"]


def _wanted_a_dict(error: Exception) -> bool:
    """Whether the error suggests that the chain expected a dict: such messages name the actual or expected type."""
    return bool({"str", "string", "dict", "mapping"} & set(re.findall(r"[a-z]+", str(error).lower())))
