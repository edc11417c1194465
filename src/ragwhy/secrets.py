"""Keeps keys and passwords out of messages, since services echo them in their errors."""

import os
import re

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
