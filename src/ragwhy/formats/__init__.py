"""Reads runs and golden sets. A file type's module turns a file into records; the steps after that are shared."""

import hashlib
import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib import import_module
from threading import Thread

from msgspec import structs

from ragwhy.core.errors import InputError
from ragwhy.core.garbage import collector_paused
from ragwhy.core.run import Run
from ragwhy.formats import delimited, json_rows, layouts, mapping, questions, saved, spans, tools, trec
from ragwhy.formats.columns import Columns
from ragwhy.formats.passages import settled
from ragwhy.formats.rows import build_run
from ragwhy.formats.source import Cells, Document, Source

__all__ = ["load"]

Reader = Callable[[Source, Columns], Document]

# For each suffix that is refused, this says what the file is and what to pass instead.
_NOT_READ = {
    "yaml yml toml": "{}, which is not read; save the questions, or the tool's results, as JSON",
    "xls xlsb ods numbers": "a spreadsheet in the {} format; save it as xlsx or CSV",
    "db sqlite sqlite3 duckdb": "a database; export the tool's table of results or spans as CSV, JSON or Parquet",
    "pkl pickle arrow feather": "a table in the {} format; save it with `to_parquet`, `to_json` or `to_csv`",
    "pb binpb protobuf": "protobuf; set `format: json` in the collector's file exporter",
    "html htm xml pdf docx": "a document in {}; export the results as JSON or CSV, or pass it to `ragwhy golden`",
}


@collector_paused()
def load(
    path: str | os.PathLike[str],
    columns: Mapping[str, str] | None = None,
    passages: dict[str, str] | None = None,
    golden: bool = False,
    strict: bool = True,
) -> Run:
    """Read a run or a golden set. `columns` maps a field to a column or a JMESPath, as `--map` does.

    Runs that are read with one `passages` dictionary keep one copy of the passages that they share. In a `golden`
    set, a lone `answer` is the reference. Unless `strict`, entries of `columns` that fit nothing are ignored.
    """
    names = Columns(columns or {}, golden, strict)
    source = Source.read(os.fspath(path))
    digest = hashlib.sha256()
    hashing = Thread(
        target=digest.update, args=[source.data]
    )  # hashlib releases the GIL, so reading goes on meanwhile.
    hashing.start()
    try:
        if not (run := saved.decode(source.path, source.data)):
            document = _with_paths(reader_for(source, names)(source, names), names)
            document = tools.translated(source, document, names.chosen.values())
            document = trec.regroup_beir(source.path, spans.regroup(source.path, document))
            run = build_run(source.path, layouts.arrange(source, document, names), names, passages)
    except RecursionError:
        raise InputError(f"{source.path}: lists or objects are nested too deep") from None
    if (label := source.label) is not None:
        raise InputError(f"{source.path}: the file names no pipeline, so {label!r} picks nothing; leave out #{label}")
    hashing.join()
    return structs.replace(run, rows=settled(run.rows), source=os.fspath(path), sha256=digest.hexdigest())


def reader_for(source: Source, columns: Columns) -> Reader:
    for suffixes, what in _NOT_READ.items():
        if (suffix := source.suffix[1:]) in suffixes.split():
            raise InputError(f"{source.path}: this is {what.format(suffix.upper())}")
    if module := _binary_format(source):  # It is imported only now, so that text files do not wait for it.
        reader: Reader = import_module(f"{__name__}.{module}").read
        return reader
    if spans.is_phoenix_csv(source):
        return spans.read
    if trec.is_trec(source):
        return trec.read
    if source.suffix in (".csv", ".tsv"):
        return delimited.read
    if source.suffix in (".json", ".jsonl", ".ndjson") or source.text.lstrip().startswith(("{", "[")):
        return json_rows.read
    return questions.read if source.suffix == ".txt" and questions.holds_questions(source, columns) else delimited.read


def _binary_format(source: Source) -> str | None:
    if source.data.startswith(b"PK\x03\x04"):  # A zip archive stores the names of its members unpacked.
        return "tools.inspect_ai" if re.search(rb"header\.json|_journal/start\.json", source.data) else "xlsx"
    return "parquet" if source.suffix == ".parquet" or source.data.startswith((b"PAR1\x15", b"PAR1\x00")) else None


def _with_paths(document: Document, columns: Columns) -> Document:
    """Gives each JMESPath of `--map` a column, named as the path."""
    paths = [path for path in columns.chosen.values() if re.search(r"[.\[|(]", path)]

    def follow(record: Cells) -> Cells:
        for path in paths:
            # A text that is not valid JMESPath may still name a column. Comparing a text with a number is a TypeError.
            with suppress(ValueError, TypeError):
                if not _misses_every_item(path, record):
                    record = record | mapping.apply({path: path}, record)
        return record

    return document.changed(follow) if paths else document


def _misses_every_item(path: str, record: Cells) -> bool:
    """JMESPath gives [] for `hits[*].body` if no hit has a body. A misspelt key must not pass for an empty result."""
    items = re.fullmatch(r"(.+)\[\*?\]\.[^\[|]+", path)
    return bool(items and mapping.search(path, record) == [] and mapping.search(items[1], record))
