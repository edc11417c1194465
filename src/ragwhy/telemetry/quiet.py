"""Keeps the OpenTelemetry libraries apart from the program around them while they work for ragwhy."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_held: ContextVar[list[logging.LogRecord] | None] = ContextVar("ragwhy_held_logs", default=None)


@contextmanager
def quietly() -> Iterator[list[logging.LogRecord]]:
    """Collect what the SDK logs in this thread instead of printing it. Other threads log as before."""
    for name in list(logging.root.manager.loggerDict):
        if name.startswith("opentelemetry") and _hold not in (filters := logging.getLogger(name).filters):
            filters.insert(0, _hold)  # ahead of the SDK's own, which drops a repeated message
    records: list[logging.LogRecord] = []
    token = _held.set(records)
    try:
        yield records
    finally:
        _held.reset(token)


def _hold(record: logging.LogRecord) -> bool:
    if (records := _held.get()) is not None:
        records.append(record)
    return records is None


@contextmanager
def hidden(*prefixes: str) -> Iterator[None]:
    """Take variables out of the environment for a moment, for constructors that cannot be told to ignore them."""
    taken = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith(prefixes)}
    try:
        yield
    finally:
        os.environ.update(taken)
