"""Writes ragwhy's own run file: JSON with one row on each line, so that it diffs well in git."""

import os
import re
from pathlib import Path

import msgspec

from ragwhy.errors import InputError
from ragwhy.files import to_json, write_atomically
from ragwhy.run import Run

RUN_VERSION = 1
_ABOUT = ("label", "commit", "settings", "evaluators", "means")
_START = re.compile(rb'\{\s*"format_version": ?(\d{1,9}),')


def encode(run: Run) -> bytes:
    about = {"format_version": RUN_VERSION} | {name: getattr(run, name) for name in _ABOUT if getattr(run, name)}
    lines = [b' "%s": %s,' % (name.encode(), to_json(value, order="sorted")) for name, value in about.items()]
    rows = b",\n".join(b"  " + to_json(row) for row in run.rows)
    return b"\n".join([b"{", *lines, b' "rows": [', rows, b" ]", b"}\n"])


def save(run: Run, path: str | os.PathLike[str]) -> None:
    write_atomically(Path(path), encode(run))


def is_saved(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(_START.match(file.read(64)))


def decode(path: str, data: bytes) -> Run | None:
    """The run, if this is such a file. It is read by its types, so nothing in it is guessed at."""
    if not (found := _START.match(data)):
        return None
    if int(found[1]) > RUN_VERSION:
        raise InputError(f"{path} is a run of format {int(found[1])}, which needs a newer ragwhy")
    try:
        run = msgspec.json.decode(data, type=Run)
    except (msgspec.DecodeError, UnicodeError):
        return None  # edited by hand; the general reader says where, or copes
    return run if run.rows else None
