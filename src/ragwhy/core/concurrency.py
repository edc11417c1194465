"""Running coroutines from plain code, and stopping them on a signal."""

import asyncio
import signal
import threading
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from types import FrameType
from typing import Any, TypeVar

T = TypeVar("T")


def run_to_end(work: Coroutine[Any, Any, T]) -> T:
    """Like asyncio.run, but also from a notebook or an async test, where a loop is already running."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(copy_context().run, asyncio.run, work).result()
    return asyncio.run(work)


async def run_workers(count: int, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
    """Run `count` copies of `work` at once. The first error cancels the others, and is raised as it is."""
    try:
        async with asyncio.TaskGroup() as workers:
            for _ in range(count):
                workers.create_task(work())
    except ExceptionGroup as group:
        raise group.exceptions[0] from None


@contextmanager
def signals_as_interrupts() -> Iterator[None]:
    """Make SIGTERM and SIGHUP act as Ctrl-C, unless the program or nohup already handles them.

    The block may catch the interrupt and carry on, but after one of these signals it still ends by raising one.
    """
    stopping = False

    def interrupt(number: int, frame: FrameType | None) -> None:
        nonlocal stopping
        if not stopping:  # A closing terminal sends two signals, and the second must not interrupt the saving.
            stopping = True
            on_ctrl_c = signal.getsignal(signal.SIGINT)
            (on_ctrl_c if callable(on_ctrl_c) else signal.default_int_handler)(signal.SIGINT, frame)

    stops = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]
    in_main = threading.current_thread() is threading.main_thread()
    handled = [number for number in stops if in_main and signal.getsignal(number) == signal.SIG_DFL]
    for number in handled:
        signal.signal(number, interrupt)
    try:
        yield
    finally:
        for number in handled:
            signal.signal(number, signal.SIG_DFL)
    if stopping:
        raise KeyboardInterrupt
