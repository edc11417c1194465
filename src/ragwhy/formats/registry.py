"""Formats register here by a decorator. The docstring of a format's module is its description."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from ragwhy.formats.columns import Columns
from ragwhy.formats.source import Document, Source

Reader = Callable[[Source, Columns], Document]
Converter = Callable[[object, Source], Document | None]  # given a file's JSON value and the file


@dataclass
class FileType:
    """Decorates a reader with how to tell its files. The tests are tried in this order, each on all types."""

    magic: tuple[bytes, ...] = ()  # how a binary file starts
    recognises: Callable[[Source], bool] = lambda _: False
    suffixes: tuple[str, ...] = ()

    def __call__(self, read: Reader) -> Reader:
        FILE_TYPES[read] = self
        return read


FILE_TYPES: dict[Reader, FileType] = {}
TOOLS: list[Converter] = []


def tool(convert: Converter) -> Converter:
    """Decorates a function that returns the rows of one tool's JSON, and None for any other JSON."""
    TOOLS.append(convert)
    return convert


@cache
def import_formats(package: str) -> None:
    for module in iter_modules(import_module(package).__path__):
        import_module(f"{package}.{module.name}")
