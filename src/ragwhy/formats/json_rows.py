"""JSON and JSONL: a stream of row objects, or one value that holds a whole run."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from itertools import chain, islice
from typing import Any

import msgspec

from ragwhy.core.errors import InputError
from ragwhy.core.run import Surroundings
from ragwhy.formats import means, tools, wrappers
from ragwhy.formats.columns import Columns
from ragwhy.formats.source import MAX_ROWS, Document, Source, check_row_count

_VALUE_START = re.compile(r"[^\s\ufeff]")  # Files joined by `cat` keep their byte order marks.
_decode_line = msgspec.json.Decoder().decode


class _Metadata(msgspec.Struct):
    label: str | None = None
    commit: str | None = None
    settings: dict[str, Any] | None = None
    evaluators: dict[str, str] | None = None
    surroundings: Surroundings | None = None


def read(source: Source, columns: Columns) -> Document:
    opening = source.data[: 2**20]
    # If its first megabyte suggests too many rows, the file is counted before it is parsed.
    if 2 * opening.count(b"\n") * len(source.data) > MAX_ROWS * len(opening):
        check_row_count(source.path, source.data.count(b"\n{"))
    values = _values(source)
    first = list(islice(values, 2))
    whole = _whole_file(source, first[0][1], columns) if len(first) == 1 else None
    return whole or Document(source.records(chain(first, values)))


def _whole_file(source: Source, value: Any, columns: Columns) -> Document | None:
    """What a file of one JSON value holds, unless that value is a single row."""
    if document := tools.unwrapped(source, value):
        return document
    match value:
        case {"rows": [_, *_] as rows}:
            beside = wrappers.values_beside({**value, "rows": None, "settings": None})
            return source.table(rows, **_metadata(source, value), means=means.among(beside))
        case list() | dict() if table := wrappers.find(source, value, columns):
            return source.table(table[0], means=means.among(table[1]))
        case list():
            return source.table(value)
        case dict() if averages := means.of_object(source.path, value, columns):
            return source.table([], **_metadata(source, value), means=averages)
        case {"rows": []} | {"data": []}:
            return Document([])
    return None


def _values(source: Source) -> Iterator[tuple[str, Any]]:
    """Each top-level value. While each line holds one, the file need not be turned into text."""
    done = 0
    with suppress(ValueError, msgspec.DecodeError, RecursionError):
        for number, line in enumerate(BytesIO(source.data), 1):
            if not line.isspace():
                yield f"line {number}", _decode_line(line)
                done += 1
        if done:
            return
    yield from islice(_values_in_text(source), done, None)


def _values_in_text(source: Source) -> Iterator[tuple[str, Any]]:
    """The slower parser, which reads across lines, accepts NaN and says where a fault is."""
    text, decoder = source.text, json.JSONDecoder()
    line, start, end = 1, 0, 0
    while opening := _VALUE_START.search(text, end):
        line += text.count("\n", start, opening.start())
        start = opening.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            problem = f"{error.msg.removesuffix(' at')} at line {error.lineno}, column {error.colno}"
            raise source.error(line, f"the JSON that starts here is broken: {problem}") from None
        except ValueError:
            raise source.error(line, "a number is too long") from None
        except RecursionError:
            raise source.error(line, "lists or objects are nested too deep") from None
        yield f"line {line}", value


def _metadata(source: Source, run: dict[str, Any]) -> dict[str, Any]:
    try:
        return msgspec.structs.asdict(msgspec.convert(run, _Metadata))
    except (ValueError, OverflowError) as error:
        raise InputError(f"{source.path}: {error}") from None
