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
# No two runs share these, so each list, with a value for each row, has a line of its own.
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
    newer = usage or any(row.other_references or row.inputs for row in run.rows)  # all that version 2 adds
    about: dict[str, object] = {"format_version": 3 if any(row.calls for row in run.rows) else 2 if newer else 1}
    about |= {name: getattr(run, name) for name in _ABOUT if getattr(run, name)} | usage
    lines = [b' "%s": %s,' % (name.encode(), to_json(value, order="sorted")) for name, value in about.items()]
    rows = b",\n".join(b"  " + to_json(_stored(row)) for row in run.rows)
    return b"\n".join([b"{", *lines, b' "rows": [', rows, b" ]", b"}\n"])


def _stored(row: Row) -> Row:
    return structs.replace(row, latency=None, tokens=None, cost=None, extras={}, random_ids=None)


def save(run: Run, path: str | os.PathLike[str]) -> None:
    write_atomically(Path(path), encode(run))


def is_saved(path: Path) -> bool:
    """Whether this is such a file, with nothing added that saving it again would lose."""
    data = path.read_bytes()
    if not decode(str(path), data):
        return False
    return msgspec.json.decode(data, type=dict[str, msgspec.Raw]).keys() <= _KEYS


def decode(path: str, data: bytes) -> Run | None:
    """The run, if this is such a file. It is read by its types, so nothing in it is guessed at."""
    if not (found := _START.match(data)):
        return None
    if int(found[1]) > RUN_VERSION:
        raise InputError(f"{path} is a run of format {int(found[1])}, which needs a newer ragwhy")
    try:
        run = msgspec.json.decode(data, type=Run)
        usage = msgspec.json.decode(data, type=_Usage) if int(found[1]) > 1 else _Usage()
    except (msgspec.DecodeError, UnicodeError):
        return None  # edited by hand; the JSON reader reads it, or says where it is broken
    for name, field in _USAGE.items():
        values = getattr(usage, name)
        if len(values) == len(run.rows):
            for row, value in zip(run.rows, values, strict=True):
                setattr(row, field, value)
        elif values:
            log.warning(f"{path} has {len(run.rows)} rows and {len(values)} {name}, so the {name} are not used.")
    return run if run.rows else None
