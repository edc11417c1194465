"""Parquet, as pandas, Polars and Hugging Face's `datasets` write it."""

import pickle
import sys
from collections.abc import Iterator
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from typing import Any

from ragwhy.core.errors import InputError
from ragwhy.formats.columns import Columns
from ragwhy.formats.source import Document, Source, check_size


def read(source: Source, columns: Columns) -> Document:
    rows = (
        dict(zip(batch, row, strict=True)) for batch in _batches(source) for row in zip(*batch.values(), strict=True)
    )
    return Document((f"row {number}", row) for number, row in enumerate(rows, 1))


def _batches(source: Source) -> Iterator[dict[str, list[Any]]]:
    """Decodes in a child process, since the library aborts its process on some damaged files."""
    command = [sys.executable, "-P", str(Path(__file__).with_name("parquet_decoder.py"))]
    size = 0
    with Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL) as decoder:
        assert decoder.stdin and decoder.stdout
        try:
            with decoder.stdin:
                decoder.stdin.write(source.data)
            while isinstance(message := pickle.load(decoder.stdout), tuple):
                size += message[0]
                check_size(source.path, size, "the unpacked table")
                yield message[1]
        except (EOFError, OSError, pickle.UnpicklingError):
            message = "it is damaged, or too large for the memory"
        finally:
            decoder.kill()
    if message is not None:
        raise InputError(f"{source.path}: not a readable Parquet file ({message})")
