"""Says what a slow command is doing. The command line shows this logger on standard error; the API is silent.

The work only notes where it is. One thread, which `reporting` runs, decides when that is worth a line.
"""

import logging
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from threading import Event, Lock, Thread
from typing import TypeVar

T = TypeVar("T")

log = logging.getLogger("ragwhy")
log.addHandler(logging.NullHandler())

_INTERVAL = 2.0  # Seconds between reports.
_BUSY = 0.2  # The share of one processor above which the job is computing, and not waiting for a pipeline or a model.

_reporter = Lock()  # Held by the outermost `reporting`.
_news: deque["Progress | str"] = deque(maxlen=1)  # The latest count or held message, until it is reported.


@contextmanager
def reporting(quiet_if_short: bool = False) -> Iterator[None]:
    """Say every few seconds where the job is. `quiet_if_short` holds its messages back until the first report."""
    if not _reporter.acquire(blocking=False):
        yield
        return
    _news.clear()
    done = Event()
    thread = Thread(target=_report, args=[done], daemon=True)
    try:
        if quiet_if_short:
            log.addFilter(_hold)
        thread.start()
        yield
    finally:
        done.set()
        log.removeFilter(_hold)
        thread.join()
        _reporter.release()


def _hold(record: logging.LogRecord) -> bool:
    """Warnings pass at once, and so does whatever a child logger says."""
    if record.levelno < logging.WARNING:
        _news.append(record.getMessage())
    return record.levelno >= logging.WARNING


def _report(done: Event) -> None:
    begun, spent = time.monotonic(), time.process_time()
    while not done.wait(_INTERVAL):
        log.removeFilter(_hold)
        before, spent = spent, time.process_time()
        latest = _news.pop() if _news else None
        if latest and not (isinstance(latest, Progress) and latest.done == latest.total):  # An ended step is no news.
            log.info(str(latest))
        elif spent - before > _BUSY * _INTERVAL:
            log.info(f"Still working, after {time.monotonic() - begun:,.0f} s")


class Progress:
    """Counts finished work."""

    def __init__(self, doing: str, total: int | None = None) -> None:
        self.doing, self.total, self.done = doing, total, 0

    def advance(self, count: int = 1) -> None:
        self.done += count
        _news.append(self)

    def __str__(self) -> str:
        return f"{self.doing}: {self.done:,}{f' of {self.total:,}' if self.total else ''}"


def tracked(doing: str, items: Iterable[T], total: int | None = None) -> Iterator[T]:
    progress = Progress(doing, len(items) if isinstance(items, Sized) else total)
    for item in items:
        yield item
        progress.advance()
