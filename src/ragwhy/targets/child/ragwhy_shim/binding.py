"""Turns a question, its inputs and the run's settings into a call of the target."""

from __future__ import annotations

import inspect
import json
import sys
from contextlib import suppress
from copy import deepcopy
from inspect import Parameter
from typing import Any

from . import frameworks, loading
from .loading import HISTORY, HISTORY_NAMES, Unusable

_K_NAMES, _DEFAULT_K = ("k", "top_k"), 5


class Binding:
    def __init__(self, description: dict[str, Any]) -> None:
        self._name, self._values, inputs = description["spec"], description["values"], set(description["inputs"])
        loaded = loading.load(self._name, description["path"])
        adapter = frameworks.adapted(loaded, set(description["set"]))
        self._wants_messages, target = adapter is not None, adapter or loaded
        retrieve = getattr(target, "retrieve", None)
        self._function = retrieve if callable(retrieve) else target
        if not callable(self._function):
            raise Unusable(
                f"{self._name} is a {type(target).__name__}, which is not callable and has no retrieve(query, k). "
                "Name a function or a method, as in module:app.ask."
            )
        self.is_async = any(map(inspect.iscoroutinefunction, (self._function, type(self._function).__call__)))
        self._signature = loading.signature(self._function)
        options = list(self._signature.parameters.values())[1:]
        self._k = _k_parameter(options) if callable(retrieve) else None
        named = [p for p in options if p != self._k and p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
        self.takes_contexts = any(each.name == "contexts" for each in named)
        self.defaults = {each.name: each.default for each in named if _is_setting(each)}
        if self._k and "top_k" not in self._values:
            self.defaults["k"] = _DEFAULT_K
        self._history = next((each.name for each in named if each.name in HISTORY_NAMES), HISTORY)
        self._inputs = set(filter(self._takes, inputs))
        if unsent := ", ".join(sorted(inputs - self._inputs)):
            print(f"{self._name} has no parameter for the rows' {unsent}: not passed.", file=sys.stderr)
        # Required parameters need fallbacks, since a row may lack an input and a first turn has no history.
        required = {each.name for each in named if each.default is each.empty} & {*inputs, self._history, "contexts"}
        self._absent: dict[str, Any] = {name: [] if name == self._history else None for name in required}
        self._arguments("", {})
        self._reject_unused(description["set"])

    def call(self, request: dict[str, Any]) -> Any:
        inputs = {name: value for name, value in request["inputs"].items() if name in self._inputs}
        if HISTORY in inputs:
            history = inputs.pop(HISTORY)
            inputs[self._history] = request["messages"] if self._wants_messages else history
        if request["contexts"] is not None:
            inputs["contexts"] = request["contexts"]
        positional, named = self._arguments(request["question"], inputs)
        return self._function(*positional, **named)

    def _takes(self, name: str) -> bool:
        if self._k and name in _K_NAMES:
            return True
        return name != "contexts" and loading.takes(self._function, self._history if name == HISTORY else name)

    def _arguments(self, question: str, inputs: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        positional: list[Any] = [question]
        named = {**deepcopy(self._absent), **self._values, **inputs}  # A pipeline may append to its history.
        if self._k:
            k = [_DEFAULT_K, *(named.pop(name) for name in (*_K_NAMES, self._k.name) if name in named)][-1]
            if self._k.kind is Parameter.POSITIONAL_ONLY:
                positional.append(k)
            else:
                named[self._k.name] = k
        try:
            self._signature.bind(*positional, **named)
        except TypeError as error:
            takes = ", ".join(self._signature.parameters)
            raise Unusable(f"{self._name} cannot take these settings: {error}. It takes: {takes}.") from None
        return positional, named

    def _reject_unused(self, names: list[str]) -> None:
        """Reject a --set that has no effect, as the run would record it. Values from an earlier run are not checked."""
        k_names = [name for name in names if self._k and name in (*_K_NAMES, self._k.name)]
        if any(self._values[name] != self._values[k_names[0]] for name in k_names):
            raise Unusable(f"--set {' and --set '.join(k_names)} each give the k of {self._name}. Keep one.")
        if unused := [name for name in names if name not in k_names and not loading.takes(self._function, name)]:
            raise Unusable(f"--set {unused[0]} would have no effect: {self._name} never reads its **keywords.")


def _k_parameter(options: list[Parameter]) -> Parameter | None:
    """The parameter for the number of results: `k` or `top_k`, or else the one after the query."""
    named = [each for each in options if each.name in _K_NAMES]
    following = [each for each in options[:1] if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)]
    return next(iter(named + following), None)


def _is_setting(parameter: Parameter) -> bool:
    """Whether the default value can be saved in a run as JSON and read back unchanged."""
    with suppress(TypeError, ValueError):
        saved = json.loads(json.dumps(parameter.default, allow_nan=False))
        same = type(saved) is type(parameter.default) and saved == parameter.default
        return same and parameter.name not in ("contexts", *HISTORY_NAMES)
    return False
