"""Reads and writes ragwhy's own run file: JSON with one row on each line, so that it diffs well in git."""

import os
import re
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import structs

from ragwhy.core.errors import InputError
from ragwhy.core.files import to_json, write_atomically
from ragwhy.core.progress import log
from ragwhy.core.run import Number, Row, Run
from ragwhy.core.secrets import public

RUN_VERSION = 3
_ABOUT = ("label", "commit", "settings", "evaluators", "surroundings", "means")
# These differ in every run. Each is stored as one list on one line, so that the rows' lines stay the same in a diff.
_USAGE = {"latencies": "latency", "tokens": "tokens", "costs": "cost"}
_KEYS = {"format_version", *_ABOUT, *_USAGE, "rows"}
_START = re.compile(rb'\{\s*"format_version": ?(\d{1,9}),')


class _Usage(msgspec.Struct):
    latencies: list[Number | None] = []
    tokens: list[Annotated[int, msgspec.Meta(ge=0)] | None] = []
    costs: list[Number | None] = []


def encode(run: Run) -> bytes:
    run = public(run)
    columns = {name: [getattr(row, field) for row in run.rows] for name, field in _USAGE.items()}
    usage = {name: values for name, values in columns.items() if any(value is not None for value in values)}
    about = (
        {"format_version": RUN_VERSION} | {name: getattr(run, name) for name in _ABOUT if getattr(run, name)} | usage
    )
    lines = [b' "%s": %s,' % (name.encode(), to_json(value, order="sorted")) for name, value in about.items()]
    rows = b",\n".join(b"  " + to_json(_stored(row)) for row in run.rows)
    return b"\n".join([b"{", *lines, b' "rows": [', rows, b" ]", b"}\n"])


def _stored(row: Row) -> Row:
    return structs.replace(row, latency=None, tokens=None, cost=None, extras={}, random_ids=None)


def save(run: Run, path: str | os.PathLike[str]) -> None:
    write_atomically(Path(path), encode(run))


def is_saved(path: Path) -> bool:
    """Whether this is a saved run, with nothing added that saving it again would lose."""
    data = path.read_bytes()
    return bool(decode(str(path), data)) and msgspec.json.decode(data, type=dict[str, msgspec.Raw]).keys() <= _KEYS


def decode(path: str, data: bytes) -> Run | None:
    """The run, if the data is a saved one. It is read by its types, so nothing in it is guessed at."""
    if not (start := _START.match(data)):
        return None
    if (version := int(start[1])) > RUN_VERSION:
        raise InputError(f"{path} is a run of format {version}, which needs a newer ragwhy")
    try:
        run = msgspec.json.decode(data, type=Run)
        usage = msgspec.json.decode(data, type=_Usage) if version > 1 else _Usage()
    except (msgspec.DecodeError, UnicodeError):
        return None  # It was edited by hand. The JSON reader will read it, or say where it is broken.
    for name, field in _USAGE.items():
        values = getattr(usage, name)
        if len(values) == len(run.rows):
            for row, value in zip(run.rows, values, strict=True):
                setattr(row, field, value)
        elif values:
            log.warning(f"{path} has {len(run.rows)} rows and {len(values)} {name}, so the {name} are not used.")
    return run if run.rows else None
