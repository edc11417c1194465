"""Says what a slow command is doing. The command line shows this logger on standard error; the API is silent."""

import logging
import time

log = logging.getLogger("ragwhy")
log.addHandler(logging.NullHandler())

_INTERVAL = 2.0  # seconds between reports


class Progress:
    """Counts finished work, and reports only if it is taking a while."""

    def __init__(self, doing: str, total: int) -> None:
        self.doing, self.total, self.done = doing, total, 0
        self._reported = time.monotonic()

    def advance(self, count: int = 1) -> None:
        self.done += count
        if time.monotonic() - self._reported >= _INTERVAL:
            self._reported = time.monotonic()
            log.info(f"{self.doing}: {self.done:,} of {self.total:,}")
