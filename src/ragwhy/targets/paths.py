"""Looks up a JMESPath in a reply, and tells a wrong path from an empty result."""

import re
from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError

from ragwhy.core.errors import SettingsError
from ragwhy.formats import mapping
from ragwhy.targets.contract import Misconfigured

_BEFORE_LAST_WILDCARD = re.compile(r"(.*)\[\*?\]")
_MOST_KEYS = 25


class ReplyPath:
    def __init__(self, option: str, text: str) -> None:
        self._label = f"{option} '{text}'"
        self._text = re.sub(r"^\$\.?", "", text.strip()) or "@"  # Users may write JSONPath's `$.` for the root.
        try:
            jmespath.compile(self._text)
        except JMESPathError:
            raise SettingsError(f"{self._label} is not a JMESPath expression, such as sources[*].text.") from None

    def search(self, reply: Any) -> Any:
        try:
            return mapping.search(self._text, reply)
        except JMESPathError as error:
            raise Misconfigured(f"{self._label} does not fit the reply: {error}") from None

    def find(self, reply: Any) -> Any:
        """Like `search`, but raise Misconfigured if the reply has no such path."""
        value = self.search(reply)
        if not flatten(value) and not _is_really_empty(self._text, reply):
            raise Misconfigured(f"{self._label} matches nothing. {outline(reply)}")
        return value


def flatten(value: Any) -> list[Any]:
    if isinstance(value, list):
        return [leaf for item in value for leaf in flatten(item)]
    return [] if value is None else [value]


def outline(reply: Any) -> str:
    """A sentence that lists the reply's keys, to help the user write a path."""
    keys = list(dict.fromkeys(_keys(reply, "")))
    if not keys:
        return f"The reply has no keys: {reply!r}"
    return f"The reply's keys: {', '.join(keys[:_MOST_KEYS])}{', …' if keys[_MOST_KEYS:] else ''}"


def _keys(value: Any, path: str) -> list[str]:
    if isinstance(value, dict) and value:
        return [key for name, item in value.items() for key in _keys(item, f"{path}.{name}" if path else name)]
    if isinstance(value, list) and value and isinstance(value[0], dict | list):
        return _keys(value[0], f"{path}[*]")
    return [path] if path else []


def _is_really_empty(text: str, reply: Any) -> bool:
    """Whether the path exists and is empty. JMESPath gives null or [] for a missing key too."""
    try:
        value = mapping.search(text or "@", reply)
        if value in (None, []) and (wildcard := _BEFORE_LAST_WILDCARD.match(text)):
            return _is_really_empty(wildcard[1], reply)
        if value is not None:
            return not flatten(value)
        parent, _, key = text.rpartition(".")
        container = mapping.search(parent or "@", reply)
    except JMESPathError:  # The path was split inside a function or a filter.
        return False
    return isinstance(container, dict) and key in container
