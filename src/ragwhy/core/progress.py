"""Says what a slow command is doing. The command line shows this logger on standard error; the API is silent.

The work only records its latest count. A thread that `reporting` starts logs that count every few seconds.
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
_BUSY = 0.2  # Above this share of a processor, the command is computing and not waiting for a pipeline or a model.

_reporting_lock = Lock()  # Only the outermost `reporting` gets it, so only one thread reports.
_latest: deque["Progress | str"] = deque(maxlen=1)  # The count or deferred message that will be logged next.


@contextmanager
def reporting(quiet_if_short: bool = False) -> Iterator[None]:
    """Log progress every few seconds. With `quiet_if_short`, other messages wait for the first of those logs."""
    if not _reporting_lock.acquire(blocking=False):
        yield
        return
    _latest.clear()
    done = Event()
    thread = Thread(target=_report, args=[done], daemon=True)
    try:
        if quiet_if_short:
            log.addFilter(_defer)
        thread.start()
        yield
    finally:
        done.set()
        log.removeFilter(_defer)
        thread.join()
        _reporting_lock.release()


def _defer(record: logging.LogRecord) -> bool:
    """A log filter that keeps a message for the next report. Warnings and child loggers' messages are not kept."""
    if record.levelno < logging.WARNING:
        _latest.append(record.getMessage())
    return record.levelno >= logging.WARNING


def _report(done: Event) -> None:
    started, cpu_time = time.monotonic(), time.process_time()
    while not done.wait(_INTERVAL):
        log.removeFilter(_defer)
        cpu_before, cpu_time = cpu_time, time.process_time()
        latest = _latest.pop() if _latest else None
        is_finished = isinstance(latest, Progress) and latest.done == latest.total
        if latest and not is_finished:
            log.info(str(latest))
        elif cpu_time - cpu_before > _BUSY * _INTERVAL:
            log.info(f"Still working, after {time.monotonic() - started:,.0f} s")


class Progress:
    """Counts finished work."""

    def __init__(self, doing: str, total: int | None = None) -> None:
        self.doing, self.total, self.done = doing, total, 0

    def advance(self, count: int = 1) -> None:
        self.done += count
        _latest.append(self)

    def __str__(self) -> str:
        return f"{self.doing}: {self.done:,}{f' of {self.total:,}' if self.total else ''}"


def tracked(doing: str, items: Iterable[T], total: int | None = None) -> Iterator[T]:
    progress = Progress(doing, len(items) if isinstance(items, Sized) else total)
    for item in items:
        yield item
        progress.advance()
    progress.total = progress.done  # This marks it as finished even if its length was unknown.
