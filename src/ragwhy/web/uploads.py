"""Reads an uploaded file as a run, and tells which columns were read."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory

from msgspec import structs

from ragwhy import formats
from ragwhy.core.errors import InputError
from ragwhy.core.run import Run
from ragwhy.formats.columns import Columns, describe
from ragwhy.formats.source import Source


@dataclass
class Upload:
    name: str
    data: bytes
    label: str
    commit: str
    made: int | None = None  # the run that it added, which another choice of columns replaces

    def read(self, columns: Mapping[str, str]) -> tuple[Run, list[str]]:
        """The run, and sentences that say what was read and what was not."""
        with self._on_disk() as path:
            run = structs.replace(formats.load(path, columns), source=self.name)
        told = [describe(run)] if run.columns else []
        if not run.rows:
            told.append(f"It holds only means: {', '.join(run.means)}.")
        if scores := dict.fromkeys(name for row in run.rows for name in row.scores):
            told.append(f"Scores: {', '.join(scores)}.")
        if run.unread:
            told.append(f"Not read: {', '.join(map(repr, run.unread))}.")
        return run, told

    def columns(self) -> list[str]:
        """Empty if the file is no table at all."""
        try:
            with self._on_disk() as path:
                source, usual = Source.read(str(path)), Columns({})
                records = formats.reader_for(source, usual)(source, usual).records
                return list(dict.fromkeys(name for _, record in islice(records, 100) for name in record))
        except (InputError, RecursionError):
            return []

    @contextmanager
    def _on_disk(self) -> Iterator[Path]:
        suffix = PurePath(self.name).suffix  # it tells the format, and is all of the name that reaches the disk
        with TemporaryDirectory() as folder:
            path = Path(folder, f"upload{suffix if re.fullmatch(r'[.][A-Za-z]{1,8}', suffix) else ''}")
            path.write_bytes(self.data)
            try:
                yield path
            except InputError as error:
                raise InputError(str(error).replace(str(path), self.name)) from None


def without_flags(message: str) -> str:
    """The message less its advice on command-line flags, which is of no use on a page."""
    first, *rest = re.split(r"(?<=[.;]) ", message)
    return " ".join([first, *(clause for clause in rest if not re.search(r"(^| )--[a-z]", clause))]).rstrip(".;") + "."
