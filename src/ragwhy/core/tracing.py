"""Records the steps of a command as a tree, for the JSON trace."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Literal

from msgspec import Struct

from ragwhy.core.secrets import redact

StepKind = Literal["command", "gate", "node", "probe", "agent", "model", "tool"]


class Step(Struct, omit_defaults=True):
    name: str
    kind: StepKind
    started: float  # Unix time.
    seconds: float = 0.0
    attributes: dict[str, Any] = {}  # Figures and names, but never the user's text.
    content: dict[str, Any] = {}  # This may contain questions, passages and prompts.
    error: str | None = None
    steps: list["Step"] = []

    def walk(self) -> Iterator["Step"]:
        yield self
        for child in self.steps:
            yield from child.walk()


_current: ContextVar[Step | None] = ContextVar("ragwhy_step", default=None)


@contextmanager
def step(name: str, kind: StepKind, **attributes: Any) -> Iterator[Step]:
    """Time a block, as a child of the step that it runs in. Concurrent tasks each keep their own parent."""
    this = Step(name, kind, time.time(), attributes=attributes)
    if parent := _current.get():
        parent.steps.append(this)
    token = _current.set(this)
    try:
        yield this
    except BaseException as error:
        this.error = describe(error)
        raise
    finally:
        this.seconds = round(time.time() - this.started, 6)
        _current.reset(token)


def describe(error: BaseException) -> str:
    return redact(f"{type(error).__name__}: {error}".removesuffix(": "))
