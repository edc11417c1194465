"""Keeps keys and passwords out of messages, since services echo them in their errors."""

import os
import re
from typing import Any

SECRET_NAME = re.compile(r"(?i)(?:key|token|secret|password|passwd|credentials?|authorization|headers)$")
_SHORTEST = 8  # placeholders such as "none" are words too
_IN_TEXT = re.compile(
    r"(?i)(?<=://)[^/\s@]{1,300}(?=@)|(?<=\bbearer )[\w.~+/=-]{8,}|\bsk-[\w*-]{8,}"
    r"|(?:(?<=key=)|(?<=token=)|(?<=secret=)|(?<=password=))[^&\s'\"]+"
)


def redact(text: str) -> str:
    for name, value in os.environ.items():
        if len(value) >= _SHORTEST and SECRET_NAME.search(name):
            text = text.replace(value, "***")
    return _IN_TEXT.sub("***", text)


def public(value: Any) -> Any:
    """Settings as they may be shown or stored."""
    if isinstance(value, dict):
        return {key: "***" if _is_secret(str(key), item) else public(item) for key, item in value.items()}
    if isinstance(value, list):
        return [public(item) for item in value]
    return redact(value) if isinstance(value, str) else value


def _is_secret(name: str, value: Any) -> bool:
    return bool(SECRET_NAME.search(name)) and isinstance(value, str | dict) and not str(value).startswith("env:")
