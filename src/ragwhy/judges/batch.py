"""Makes many calls to a model at once, and stops when further calls would be wasted."""

from collections.abc import Awaitable, Callable, Iterable
from typing import Generic, TypeVar

from ragwhy.core.concurrency import run_workers

Item = TypeVar("Item")
Result = TypeVar("Result")

GIVE_UP_AFTER = 8  # This many failures stop a batch in which no call has succeeded.


class Batch(Generic[Item]):
    """A failed call is noted in `failures`. One for which `is_fatal` holds also stops the batch, as `stopped_by`."""

    def __init__(self, concurrency: int, is_fatal: Callable[[Exception], bool]) -> None:
        self._concurrency, self._is_fatal = concurrency, is_fatal
        self.successes = 0
        self.failures: list[tuple[Item, Exception]] = []
        self.stopped_by: Exception | None = None

    async def run(
        self, items: Iterable[Item], call: Callable[[Item], Awaitable[Result]], keep: Callable[[Item, Result], object]
    ) -> None:
        queue = iter(items)

        async def work() -> None:
            # When one worker stops the batch, the others finish their calls, since those are paid for either way.
            for item in queue:
                if self.stopped_by:
                    return
                try:
                    result = await call(item)
                except Exception as error:
                    self.failures.append((item, error))
                    if self._is_fatal(error) or (not self.successes and len(self.failures) >= GIVE_UP_AFTER):
                        self.stopped_by = self.stopped_by or error
                else:
                    self.successes += 1
                    keep(item, result)

        await run_workers(self._concurrency, work)
