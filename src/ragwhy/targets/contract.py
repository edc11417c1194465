"""One call to a function or an endpoint, and the ways in which it can fail."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

CONCURRENCY = 16

# It takes a question, any passages to answer from, and the row's inputs. It returns the reply and its latency.
Ask = Callable[[str, list[str] | None, Mapping[str, Any]], Awaitable[tuple[Any, float]]]


class CallFailed(Exception):
    """The call failed. Unless it is Transient, a retry would fail too."""


class Misconfigured(CallFailed):
    """A failure that suggests wrong settings. The run stops if its first questions all fail this way."""


class Refused(Misconfigured):
    """A Python pipeline raised an error with status 401 or 403."""


class Transient(CallFailed):
    """The call is worth a retry, after `wait` seconds if the target asked for that."""

    def __init__(self, message: str, wait: float = 0) -> None:
        super().__init__(message)
        self.wait = wait


class Outage(Transient):
    """A failure that suggests the target is down. The run stops if its first questions all fail this way."""
