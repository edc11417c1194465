"""Masks credentials in whatever leaves the process. docs/secrets.md says what is masked, and where.

A secret is known by its value (from the environment, a dotenv file or `remember`), or else `credentials` finds it.
A saved run has lost its secrets, so two answers that differ only in a secret then count as the same.
"""

import html
import json
import os
import re
import time
from contextlib import suppress
from enum import Enum, auto
from functools import cache, lru_cache
from operator import is_
from pathlib import Path
from typing import Any, TypeVar, cast
from urllib.parse import quote, quote_plus, unquote

from msgspec import Struct, structs

from ragwhy.core import dotenv
from ragwhy.core.credentials import find
from ragwhy.core.secret_names import SECRET_NAME, SHORTEST, is_opaque, is_secret, is_secret_parameter

__all__ = [
    "MASK",
    "SECRET_NAME",
    "forget",
    "is_opaque",
    "is_secret",
    "is_secret_parameter",
    "public",
    "redact",
    "remember",
    "remember_literal",
    "remember_variable",
]

T = TypeVar("T")

MASK = "***"
# A very short value is also an ordinary word, which answers and documents must keep.
_SHORTEST_IN_ERRORS, _SHORTEST_ELSEWHERE = 4, 6
_SHORT_WORD_OR_NUMBER = re.compile(r"[A-Za-z]{0,7}|[\W\d]{0,5}")  # Masking "user" would only garble a message.
_ONE_WORD = re.compile(r"[a-z]{1,10}")  # A default password such as "postgres" also occurs in documents.
_PUBLIC_NAME = re.compile(r"(?i)(?:id|model|index|collection|namespace|tenant|version|sha|commit|deployment|key)$")
_FIELD_OR_METRIC = re.compile(r"[a-z_]+(?:@\d+)?")
_CACHE_SIZE = 2_000_000  # This many texts are remembered as having no secret.

_masked_everywhere: set[str] = set()
_masked_in_errors: set[str] = set()


def remember(secret: str) -> str:
    """Mask this value from now on, wherever it shows."""
    _masked_everywhere.add(secret)
    return secret


def remember_literal(name: str, value: str) -> None:
    """Note a fixed part of a request, such as a header or a body field, which may be a credential under any name.

    It is masked in errors. Elsewhere it is masked only if it looks like a credential, since answers may contain it.
    """
    _remember_parts(value)
    if is_secret(name, value) or (is_opaque(value) and not _PUBLIC_NAME.search(name)):
        remember(value)
    elif not _SHORT_WORD_OR_NUMBER.fullmatch(value):
        _masked_in_errors.add(value)


def remember_variable(name: str, value: str) -> None:
    """Note a dotenv variable if it looks like a secret. Most are plain settings, which an error may need to show."""
    _remember_named(name, value)
    if re.fullmatch(r"[\w+/=-]{16,}", value) and value[0] != "/" and is_opaque(value) and not _PUBLIC_NAME.search(name):
        remember(value)


def forget() -> None:
    """Forget every value that was noted. The environment and the dotenv files are then read again."""
    _masked_everywhere.clear()
    _masked_in_errors.clear()
    _read_environment.cache_clear()
    _read_dotenv_files.cache_clear()


def public(value: T) -> T:
    """Any text, container or Struct with its secrets masked. A value without any is returned as the same object."""
    return cast(T, _masker(in_error=False).value(value, _Role.DATA))


def redact(text: str) -> str:
    """Mask an error's text. Services echo requests in errors, so short secrets and request literals are masked too."""
    return _masker(in_error=True).text(text)


def _remember_named(name: str, value: str) -> None:
    if len(value) >= SHORTEST:
        _remember_parts(value)
        if is_secret(name, value):
            (_masked_in_errors if _ONE_WORD.fullmatch(value) else _masked_everywhere).add(value)


def _remember_parts(value: str) -> None:
    """Note the credentials within a value, such as a URL's password, since they may appear without the rest."""
    for start, end in find(value):
        part = value[start:end]
        if value.endswith("://", 0, start):
            part = unquote(part.partition(":")[2] or part)
        if len(part) >= SHORTEST:
            (_masked_in_errors if _ONE_WORD.fullmatch(part) else _masked_everywhere).add(part)


@lru_cache(maxsize=1)
def _read_environment(variables: tuple[tuple[str, str], ...]) -> None:
    for name, value in variables:
        _remember_named(name, value)


@lru_cache(maxsize=1)
def _read_dotenv_files(folder: str, _second: int) -> None:
    for path in dotenv.files_around(Path(folder)):
        for name, value in dotenv.read(path).items():
            remember_variable(name, value)


def _masker(in_error: bool) -> "_Masker":
    _read_environment(tuple(os.environ.items()))
    with suppress(OSError):  # The working folder may have been deleted.
        _read_dotenv_files(str(Path.cwd()), int(time.monotonic()))  # The cache makes this at most once a second.
    if in_error:
        return _masker_for(frozenset(_masked_everywhere | _masked_in_errors), _SHORTEST_IN_ERRORS)
    return _masker_for(frozenset(_masked_everywhere), _SHORTEST_ELSEWHERE)


def _spellings(secret: str) -> set[str]:
    """The forms in which a server may echo a secret: escaped for a URL, JSON, a repr or HTML, or line by line."""
    escaped = {json.dumps(secret)[1:-1], json.dumps(secret, ensure_ascii=False)[1:-1], repr(secret)[1:-1]}
    nested = {spelling for text in escaped for spelling in (json.dumps(text)[1:-1], text.replace("/", "\\/"))}
    encoded = {quote(secret, safe="", errors="replace"), quote_plus(secret, errors="replace"), html.escape(secret)}
    lines = {line.strip() for line in secret.splitlines() if is_opaque(line.strip())}
    return {secret, secret.strip(), *escaped, *nested, *encoded, *lines}


class _Role(Enum):
    """How a part of a value is masked."""

    DATA = auto()  # Free-form data such as settings, where a key such as `password` marks its value as a secret.
    TEXT = auto()  # Keys are ids, questions or metrics and mark no secret: a document may be called "reset-password".
    CHOICE = auto()  # It is one of our own fixed words, such as a kind of cause.


@cache
def _fields(kind: type[Struct]) -> tuple[tuple[str, _Role], ...]:
    def role(annotation: str) -> _Role:
        return _Role.DATA if "Any" in annotation else _Role.CHOICE if "Literal" in annotation else _Role.TEXT

    return tuple((field.name, role(str(field.type))) for field in structs.fields(kind))


class _Masker:
    def __init__(self, secrets: frozenset[str], shortest: int) -> None:
        spelled = {text for secret in secrets if len(secret) >= shortest for text in _spellings(secret)}
        # The longest go first, since one may hold another.
        self._known = sorted((text for text in spelled if len(text) >= shortest), key=len, reverse=True)
        self._clean: set[int] = set()  # Hashes of texts with no secret, since the same passages are masked often.

    def text(self, text: str) -> str:
        if (text_hash := hash(text)) in self._clean:
            return text
        masked = text
        for secret in self._known:
            masked = masked.replace(secret, MASK)
        if spans := sorted(find(masked)):
            masked = _with_spans_masked(masked, spans)
        if masked != text:
            return masked
        if len(self._clean) >= _CACHE_SIZE:
            self._clean.clear()
        self._clean.add(text_hash)
        return text

    def value(self, value: Any, role: _Role) -> Any:
        if isinstance(value, str):
            return value if role is _Role.CHOICE else self.text(value)
        if isinstance(value, list | tuple):
            return self._sequence(value, role)
        if isinstance(value, dict):
            return self._mapping(value, role)
        return self._struct(value) if isinstance(value, Struct) else value

    def _sequence(self, value: list[Any] | tuple[Any, ...], role: _Role) -> Any:
        items = [self.value(item, role) for item in value]
        if role is _Role.DATA and len(items) == 2 and _is_named_secret(*value):
            items[1] = MASK
        if all(map(is_, items, value)):
            return value
        return items if isinstance(value, list) else getattr(value, "_make", tuple)(items)

    def _mapping(self, value: dict[Any, Any], role: _Role) -> dict[Any, Any]:
        keys = [key if not isinstance(key, str) or _FIELD_OR_METRIC.fullmatch(key) else self.text(key) for key in value]
        items = [
            MASK if role is _Role.DATA and is_secret(str(key), item) else self.value(item, role)
            for key, item in value.items()
        ]
        same = all(map(is_, keys, value)) and all(map(is_, items, value.values()))
        return value if same else dict(zip(keys, items, strict=True))

    def _struct(self, value: Struct) -> Struct:
        changes = {
            name: masked
            for name, role in _fields(type(value))
            if (item := getattr(value, name)) and (masked := self.value(item, role)) is not item
        }
        return structs.replace(value, **changes) if changes else value


_masker_for = lru_cache(maxsize=2)(_Masker)


def _is_named_secret(name: Any, value: Any) -> bool:
    """Whether a pair is a header or a setting, as in ("X-Api-Key", "…"), and not two texts."""
    return isinstance(name, str) and isinstance(value, str) and " " not in name + value and is_secret(name, value)


def _with_spans_masked(text: str, spans: list[tuple[int, int]]) -> str:
    kept: list[str] = []
    position = 0
    for start, end in spans:
        if start > position or not kept:
            kept.append(text[position:start])
        position = max(position, end)
    return MASK.join([*kept, text[position:]])
