"""What a format's reader is given, and what it gives back."""

import gzip
import os
import re
import shlex
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from io import BytesIO
from itertools import chain, islice
from pathlib import Path
from typing import Any, Self, TypeVar

from ragwhy.core.errors import InputError

MAX_BYTES = 2 * 1024**3
MAX_ROWS = 1_000_000

_BEST_GZIP_RATIO = 1032
_LABELS_SHOWN = 30
_LINE = re.compile(r".*\n|.+")  # Unlike str.splitlines, this does not break at U+2028 or a form feed.

Cells = dict[str, Any]  # The keys are the names of columns.
Record = tuple[str, Cells]  # The first part says where the record is, such as "line 7".
T = TypeVar("T")


class UnknownPipeline(InputError):
    """The user must name one of the pipelines that the file holds."""

    def __init__(self, message: str, labels: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.labels = list(labels)


def split_label(name: str) -> tuple[str, str | None]:
    """The parts of FILE#LABEL. Either may hold a `#`, so the longest start that names a file is the file."""
    path = name
    while "#" in path and not os.path.lexists(path):
        path = path.rpartition("#")[0]
    return (path, name[len(path) + 1 :]) if path != name and os.path.lexists(path) else (name, None)


def check_size(path: str, size: int, what: str = "the file") -> None:
    if size > MAX_BYTES:
        raise InputError(f"{path}: {what} is over the limit of 2 GB; split it")


@contextmanager
def located(path: str, where: str) -> Iterator[None]:
    """Reports a bad cell's ValueError with its place."""
    try:
        yield
    except ValueError as error:
        raise InputError(f"{path}, {where}: {error}") from None


def check_row_count(path: str, count: int) -> None:
    if count > MAX_ROWS:
        raise InputError(f"{path}: the file is over the limit of {MAX_ROWS:,} rows; split it")


def within_limit(path: str, records: Iterable[T]) -> Iterator[T]:
    for count, record in enumerate(records, 1):
        check_row_count(path, count)
        yield record


def grouped(records: Iterable[Record], key: Callable[[Cells], T]) -> dict[T, list[Record]]:
    groups: dict[T, list[Record]] = {}
    for where, cells in records:
        groups.setdefault(key(cells), []).append((where, cells))
    return groups


def _unpacked(path: str, data: bytes) -> bytes:
    """Unpack a gzip file. Its declared size may be untrue, so a first pass measures it and discards the data."""
    try:
        with gzip.open(BytesIO(data)) as file:
            while len(data) * _BEST_GZIP_RATIO > MAX_BYTES and file.read(2**20):
                check_size(path, file.tell(), "the unpacked file")
            file.seek(0)
            return file.read()
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: the gzip file is cut off or broken ({error})") from None


@dataclass
class Document:
    records: Iterable[Record]
    about: dict[str, Any] = field(default_factory=dict)  # These become fields of the Run, such as its label.
    decimal_comma: bool = False  # The file writes fractions as 0,5.
    unread: list[str] = field(default_factory=list)  # These columns were left out of the records.
    origins: dict[str, str] = field(default_factory=dict)  # This gives the file's own name for each derived column.

    def peek(self, count: int = 1) -> list[Record]:
        """The first records, without consuming them."""
        rest = iter(self.records)
        top = list(islice(rest, count))
        self.records = chain(top, rest)
        return top

    def changed(self, change: Callable[[Cells], Cells]) -> Self:
        return replace(self, records=((where, change(cells)) for where, cells in self.records))


@dataclass
class Source:
    path: str
    data: bytes
    label: str | None = None  # This is the LABEL of FILE#LABEL, until `pick` has used it.

    @classmethod
    def read(cls, name: str) -> Self:
        path, label = split_label(name)
        file = Path(path)
        try:
            check_size(path, file.stat().st_size)
            data = file.read_bytes()
        except OSError as error:
            raise InputError(f"{path}: cannot read the file: {error.strerror}") from None
        except ValueError as error:
            raise InputError(f"{path!r} is not a file name: {error}") from None
        return cls(path, _unpacked(path, data) if data.startswith(b"\x1f\x8b") else data, label)

    @property
    def suffix(self) -> str:
        return Path(self.path.lower().removesuffix(".gz")).suffix

    @cached_property
    def text(self) -> str:
        """The text, with every line ending in a line feed."""
        advice = "not UTF-8 text; save the file as UTF-8 CSV, JSON or JSONL, or as xlsx"
        try:
            text = self.data.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise self.error(error.object.count(b"\n", 0, error.start) + 1, advice) from None
        if "\0" in text[:4]:
            raise self.error(1, advice)
        if not text or text.isspace():
            raise InputError(f"{self.path}: the file is empty")
        return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text

    def lines(self) -> Iterator[str]:
        return (line[0] for line in _LINE.finditer(self.text))

    def filled_lines(self) -> Iterator[tuple[int, str]]:
        """The lines that are not blank, stripped and numbered."""
        for number, line in enumerate(self.lines(), 1):
            if line := line.lstrip("\ufeff").strip():  # Files joined by `cat` keep their byte order marks.
                yield number, line

    def error(self, line: int, problem: str) -> InputError:
        return InputError(f"{self.path}, line {line}: {problem}")

    def table(self, rows: Any, **about: Any) -> Document:
        """The records of a JSON array, with what the file says about the run."""
        if not isinstance(rows, list):
            raise InputError(f"{self.path}: the rows must be a list")
        check_row_count(self.path, len(rows))
        records = self.records((f"row {number}", row) for number, row in enumerate(rows, 1))
        return Document(records, {name: value for name, value in about.items() if value is not None})

    def records(self, values: Iterable[tuple[str, Any]]) -> Iterator[Record]:
        """Refuses any value that is not an object."""
        for where, value in values:
            if not isinstance(value, dict):
                hint = '; pandas leaves the column names out with orient="values"' if isinstance(value, list) else ""
                raise InputError(f'{self.path}, {where}: a row must be an object, such as {{"question": "..."}}{hint}')
            yield where, value

    def pick(self, pipelines: Mapping[str, T]) -> T:
        """The pipeline that the user named, or the only one. Otherwise the error lists the labels."""
        label, self.label = self.label, None
        if label is None and len(pipelines) == 1:
            return next(iter(pipelines.values()))
        if label is not None and label in pipelines:
            return pipelines[label]
        labels = list(pipelines)
        shown = ", ".join(map(repr, labels[:_LABELS_SHOWN])) + (", ..." if labels[_LABELS_SHOWN:] else "")
        problem = f"the file holds {len(labels)} pipelines" if label is None else f"no pipeline is named {label!r}"
        example = shlex.quote(f"{self.path}#{next(iter(labels), 'LABEL')}")
        raise UnknownPipeline(f"{self.path}: {problem}; the labels are {shown}. Name one, as in {example}", labels)
