"""Keeps the OpenTelemetry libraries out of the calling program's logs and environment variables."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_captured: ContextVar[list[logging.LogRecord] | None] = ContextVar("ragwhy_captured_logs", default=None)


@contextmanager
def captured_logs() -> Iterator[list[logging.LogRecord]]:
    """Collect what the SDK logs in this thread instead of printing it. Other threads log as before."""
    for name in list(logging.root.manager.loggerDict):
        if name.startswith("opentelemetry") and _capture not in (filters := logging.getLogger(name).filters):
            filters.insert(0, _capture)  # It must precede the SDK's filter, which drops repeated messages.
    records: list[logging.LogRecord] = []
    token = _captured.set(records)
    try:
        yield records
    finally:
        _captured.reset(token)


def _capture(record: logging.LogRecord) -> bool:
    if (records := _captured.get()) is not None:
        records.append(record)
    return records is None


@contextmanager
def without_variables(*prefixes: str) -> Iterator[None]:
    """Take variables out of the environment for a moment, for constructors that cannot be told to ignore them."""
    taken = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith(prefixes)}
    try:
        yield
    finally:
        os.environ.update(taken)
