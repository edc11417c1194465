"""The saved investigations in traces/. A request picks one from the listing, and never builds a path."""

from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path

from msgspec import Struct
from starlette.exceptions import HTTPException

from ragwhy.core.errors import InputError
from ragwhy.reports import wording
from ragwhy.reports.trace import FOLDER, Trace


class Summary(Struct):
    name: str
    time: str
    passed: bool | None  # It is None if the command stopped before the gate decided.
    headline: str
    causes: list[str]


def listing() -> tuple[list[Summary], list[str]]:
    """The traces, newest first, and the names of the files that cannot be read as one."""
    read = {name: _summary(name, path, path.stat().st_mtime_ns) for name, path in _files().items()}
    traces = sorted(filter(None, read.values()), key=lambda summary: (summary.time, summary.name), reverse=True)
    return traces, sorted(name for name, summary in read.items() if summary is None)


def load(name: str) -> Trace:
    if name not in (files := _files()):
        raise HTTPException(404, "No saved trace has this name.")
    try:
        return Trace.load(files[name])
    except InputError:  # The error could quote a private file that is not a trace.
        raise HTTPException(404, "This file is not a trace that this version of ragwhy can read.") from None


def _files() -> dict[str, Path]:
    root = FOLDER.resolve()
    inside = (path for path in root.rglob("*.json") if path.is_file() and path.resolve().is_relative_to(root))
    return {name: path for path in inside if (name := path.relative_to(root).as_posix()).isprintable()}


@lru_cache(maxsize=4096)
def _summary(name: str, path: Path, _modified: int) -> Summary | None:
    try:
        trace = Trace.load(path)
    except InputError:
        return None
    time = datetime.fromtimestamp(trace.root.started, UTC).isoformat(timespec="seconds")
    if (result := trace.result) is None:
        return Summary(name, time, None, "stopped before the gate decided", [])
    headline = wording.headline(result.gate, result.causes)
    return Summary(name, time, result.gate.passed, headline, [cause.kind for cause in result.causes])
