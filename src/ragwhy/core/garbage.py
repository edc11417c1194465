"""Pauses the garbage collector, since reading and scoring make millions of small objects and no cycles."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_MANY_OBJECTS = 100_000


@contextmanager
def collector_paused() -> Iterator[None]:
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            if gc.get_count()[0] > _MANY_OBJECTS and not gc.get_freeze_count():
                # This moves the new objects to the oldest generation, so the next collection does not scan them.
                gc.freeze()
                gc.unfreeze()
            gc.enable()
