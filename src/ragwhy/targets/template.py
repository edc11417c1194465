"""A request body with {{placeholders}}. It is parsed before it is filled, so no value can break it."""

import json
import re
from collections.abc import Iterator, Mapping, Set
from typing import Any

from ragwhy.core.conversation import HISTORY, messages
from ragwhy.core.errors import SettingsError

_PLACEHOLDER = re.compile(r"\{\{\s*([\w.-]+)\s*\}\}")
_STRING_OR_PLACEHOLDER = re.compile(rf'"(?:[^"\\]|\\.)*"|{_PLACEHOLDER.pattern}')
_QUESTION = {"input", "question"}


class Template:
    def __init__(self, text: str) -> None:
        self.names = set(_PLACEHOLDER.findall(text))
        if not self.names & _QUESTION:
            raise SettingsError('--sut-body needs {{input}} where the question goes, as in {"query": "{{input}}"}.')
        quoted = _STRING_OR_PLACEHOLDER.sub(lambda match: f'"{match[0]}"' if match[1] else match[0], text)
        try:
            self._shape = json.loads(quoted, strict=False)
        except ValueError as error:
            raise SettingsError(f"--sut-body is not JSON: {error}.") from None
        self.fields = self.names - _QUESTION - {"contexts"}  # Settings and a row's inputs fill these.

    def check(self, values: Mapping[str, Any], inputs: Set[str]) -> None:
        if missing := sorted(self.fields - values.keys() - inputs - {HISTORY}):
            raise SettingsError(f"--sut-body has a placeholder with no value. Add --set {missing[0]}=VALUE.")
        if unused := sorted(values.keys() - self.fields):
            raise SettingsError(f"--set {unused[0]} would have no effect: --sut-body has no placeholder for it.")

    def literals(self) -> Iterator[tuple[str, str]]:
        """The fixed values of the body, each with the name of its field."""
        return _literals("", self._shape)

    def fill(self, question: str, contexts: list[str] | None, values: Mapping[str, Any]) -> Any:
        absent: dict[str, Any] = {**dict.fromkeys(self.fields), HISTORY: []}
        return _fill(self._shape, {**absent, **values, **dict.fromkeys(_QUESTION, question), "contexts": contexts})


def _literals(name: str, shape: Any) -> Iterator[tuple[str, str]]:
    if isinstance(shape, dict):
        for key, item in shape.items():
            yield from _literals(key, item)
    elif isinstance(shape, list):
        for item in shape:
            yield from _literals(name, item)
    else:
        yield from ((name, part.strip()) for part in _PLACEHOLDER.split(_text(shape))[::2])


def _fill(shape: Any, values: Mapping[str, Any]) -> Any:
    if isinstance(shape, dict):
        return {_interpolate(key, values): _fill(item, values) for key, item in shape.items()}
    if isinstance(shape, list):
        return [each for item in shape for each in _items(item, values)]
    if not isinstance(shape, str):
        return shape
    if alone := _PLACEHOLDER.fullmatch(shape):
        return values[alone[1]]
    return _interpolate(shape, values)


def _items(shape: Any, values: Mapping[str, Any]) -> list[Any]:
    """Fill in one list item. A lone {{history}} expands to one item for each message."""
    alone = _PLACEHOLDER.fullmatch(shape) if isinstance(shape, str) else None
    return messages(values[HISTORY]) if alone and alone[1] == HISTORY else [_fill(shape, values)]


def _interpolate(text: str, values: Mapping[str, Any]) -> str:
    return _PLACEHOLDER.sub(lambda match: _text(values[match[1]]), text)


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
