"""Decides from a name and its value whether a setting, a header or a URL parameter is a credential."""

import re
from typing import Any

SHORTEST = 8  # A shorter value, such as "none", is too likely to be an ordinary word.

_WORD_START = r"(?:^|(?<=[_. -])|(?-i:(?<=[a-z])(?=[A-Z])))"  # In snake, kebab or camel case.
_NAME_END = r"(?:[_-]?(?:\d{1,2}|prod|dev|test|base|value))?$"
_CREDENTIAL = (
    r"(?:secrets?|passwords?|passwd|passphrase|credentials?|authorization|cookies?|(?:api|access|secret|private|auth"
    r"|bearer|refresh|subscription|account|license|signing|encryption|master|sut)[_. -]?(?:key|token)|api[_-]?keys"
    rf"|{_WORD_START}(?:id|session)[_-]?token){_NAME_END}"
)
# Names such as "sort_key", "pad_token" and "csv_header" are about data, and hold no secret.
_DATA_NAME = (
    rf"{_WORD_START}(?:(?:id|sort|primary|foreign|unique|partition|row|range|hash|cache|group|join|merge|lookup"
    r"|index|order|routing|shard|dedup|idempotency|doc|document|chunk|source|text|content|context|metadata|payload"
    r"|vector|field|column|title|input|output|question|answer|memory|object|s3|file|public)[_. -]?key"
    r"|(?:max|min|num|per|pad|eos|bos|unk|sep|cls|mask|stop|start|end|special|first|last|next|page)[_. -]?token"
    r"|(?:markdown|section|table|column|csv|split|include|keep|strip)[_. -]?headers?)$"
)
# Names that may hold a secret. Unless the name is plainly a credential's, the value decides.
SECRET_NAME = re.compile(
    rf"(?is)^(?!.*{_DATA_NAME}).*(?:{_CREDENTIAL}"
    rf"|(?:key|token|headers?|{_WORD_START}(?:auth|jwt)|[_.-](?:pass|pwd)){_NAME_END})"
)
CREDENTIAL_NAME = re.compile(rf"(?i){_CREDENTIAL}")
_SECRET_WORD = re.compile(r"(?i)secret|passw|token|key")
_FIELD_NAME = re.compile(r"_?[A-Za-z][a-z]{0,11}(?:[_.A-Z-][a-z]{1,12}){0,3}")
_SPECIAL_TOKEN = re.compile(r"[<\[]\S{1,30}[>\]]|[\W\d]{0,5}")
PLACEHOLDER = re.compile(
    r"(?i)(?:\w+ )?`?(?:env:\w+|\$?\{+ ?[\w.]+ ?\}+|(?-i:\$[A-Z_]+)|\*+|<[a-z_ -]+>|your[_-][a-z_-]+|\.\.\.|…)`?[.!?]?"
    r"|none|null|true|false|value|str|string|required|optional|"
)
_ALPHANUMERIC_RUN = re.compile(r"[A-Za-z0-9]{8,}")


def is_secret(name: str, value: Any) -> bool:
    """Whether a setting is a credential. Under a vague name such as `rag_key`, a value like a field name is not."""
    if not SECRET_NAME.search(name):
        return False
    names_credential = bool(CREDENTIAL_NAME.search(name))
    if isinstance(value, dict):
        return names_credential or name.lower().endswith(("header", "headers", "auth"))
    if isinstance(value, list | tuple):
        is_login = name.lower().endswith("auth") and len(value) == 2
        return is_login or any(is_secret(name, item) for item in value)
    if not isinstance(value, str):
        return names_credential and type(value) is int
    if PLACEHOLDER.fullmatch(value):
        return False
    if not names_credential and (re.search(r"\{\w", value) or name.lower().endswith(("header", "headers"))):
        return any(map(is_opaque, value.split()))  # Code builds cache keys and titles under these names too.
    names_field = not name.lower().endswith("token") and _FIELD_NAME.fullmatch(value) and not _SECRET_WORD.search(value)
    return names_credential or not (names_field or _SPECIAL_TOKEN.fullmatch(value))


def is_opaque(value: str) -> bool:
    """Whether a value reads as a generated string, and not as words."""
    mixed = any(not run.isalpha() and not run.isdigit() for run in _ALPHANUMERIC_RUN.findall(value))
    return mixed and " " not in value


def is_secret_parameter(name: str, value: str) -> bool:
    """Whether a URL parameter is a credential. In a URL, even a plain word counts under a name such as `key`."""
    signed = name.lower().endswith(("sig", "signature")) or (name == "code" and len(value) >= SHORTEST)
    return signed or name.lower() in ("key", "token", "pwd", "pass") or is_secret(name, value)
