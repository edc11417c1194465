"""A JMESPath into a reply, which tells a wrong path from an empty result."""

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
        self._shown = f"{option} '{text}'"
        self._text = re.sub(r"^\$\.?", "", text.strip()) or "@"  # JSONPath's root means the same
        try:
            jmespath.compile(self._text)
        except JMESPathError:
            raise SettingsError(f"{self._shown} is not a JMESPath expression, such as sources[*].text.") from None

    def search(self, reply: Any) -> Any:
        try:
            return mapping.search(self._text, reply)
        except JMESPathError as error:
            raise Misconfigured(f"{self._shown} does not fit the reply: {error}") from None

    def find(self, reply: Any) -> Any:
        found = self.search(reply)
        if not flatten(found) and not _is_really_empty(self._text, reply):
            raise Misconfigured(f"{self._shown} matches nothing. {outline(reply)}")
        return found


def flatten(value: Any) -> list[Any]:
    if isinstance(value, list):
        return [leaf for item in value for leaf in flatten(item)]
    return [] if value is None else [value]


def outline(reply: Any) -> str:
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
    """JMESPath gives null for a missing key, and [] for a key that no item of a list has."""
    try:
        found = mapping.search(text or "@", reply)
        if found in (None, []) and (wildcard := _BEFORE_LAST_WILDCARD.match(text)):
            return _is_really_empty(wildcard[1], reply)
        if found is not None:
            return not flatten(found)
        parent, _, key = text.rpartition(".")
        holder = mapping.search(parent or "@", reply)
    except JMESPathError:  # the cut fell inside a function or a filter
        return False
    return isinstance(holder, dict) and key in holder
