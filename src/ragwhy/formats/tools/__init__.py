"""Result files of other evaluation tools, recognised by their shape."""

from ragwhy.formats.source import Document, Source
from ragwhy.formats.tools import deepeval, promptfoo, rag_eval_harness, ragchecker

__all__ = ["convert"]


def convert(value: object, source: Source) -> Document | None:
    """The rows of a decoded JSON file, or None if none of these tools wrote it."""
    for read in (deepeval.convert, promptfoo.convert, ragchecker.convert, rag_eval_harness.convert):
        if document := read(value, source.path):
            return document
    return None
