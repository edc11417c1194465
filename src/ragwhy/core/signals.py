"""Stops a command cleanly when it gets a signal."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType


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
