"""Read runs and golden sets. A format's module turns a file into located records; the rest is shared."""

import hashlib
import os
from collections.abc import Mapping
from itertools import chain
from threading import Thread

from msgspec import structs

from ragwhy.core.errors import InputError
from ragwhy.core.garbage import collector_paused
from ragwhy.core.run import Run
from ragwhy.formats import delimited, json_rows, layouts, qrels, questions, saved, spans, tools
from ragwhy.formats.columns import Columns, NoSuchColumn
from ragwhy.formats.passages import settled
from ragwhy.formats.registry import FILE_TYPES, Reader, import_formats
from ragwhy.formats.rows import build_run
from ragwhy.formats.source import Source

__all__ = ["load", "load_with_fitting", "reader_for"]


@collector_paused()
def load(
    path: str | os.PathLike[str],
    columns: Mapping[str, str] | None = None,
    passages: dict[str, str] | None = None,
    golden: bool = False,
) -> Run:
    """Read a run or a golden set. `columns` maps a field to the column that holds it, as `--map` does.

    Runs that are read with one `passages` dictionary keep one copy of the passages that they share. In a `golden`
    set, a lone `answer` is the reference.
    """
    names = Columns(columns or {}, golden=golden)
    source = Source.read(os.fspath(path))
    digest = hashlib.sha256()
    hashing = Thread(target=digest.update, args=[source.data])  # hashlib lets the reader run meanwhile
    hashing.start()
    try:
        if not (run := saved.decode(source.path, source.data)):
            document = reader_for(source, names)(source, names)
            document = tools.translated(source, document, names.chosen.values())
            document = qrels.regroup_beir(source.path, spans.regroup(source.path, document))
            run = build_run(source.path, layouts.arrange(source, document, names), names, passages)
    except RecursionError:
        raise InputError(f"{source.path}: lists or objects are nested too deep") from None
    if (label := source.label) is not None:
        raise InputError(f"{source.path}: the file names no pipeline, so {label!r} picks nothing; leave out #{label}")
    hashing.join()
    return structs.replace(run, rows=settled(run.rows), source=os.fspath(path), sha256=digest.hexdigest())


def load_with_fitting(path: str | os.PathLike[str], columns: Mapping[str, str]) -> Run:
    """Read a command's output with those entries of `--map` that fit it. The others are for the golden set."""
    try:
        return load(path, columns)
    except NoSuchColumn as error:
        return load_with_fitting(path, {field: column for field, column in columns.items() if field != error.field})


def reader_for(source: Source, columns: Columns) -> Reader:
    import_formats(__name__)
    types = FILE_TYPES.items()
    matching = chain(
        (read for read, kind in types if source.data.startswith(kind.magic)),
        (read for read, kind in types if kind.recognises(source)),
        (read for read, kind in types if source.suffix in kind.suffixes),
    )
    if reader := next(matching, None):
        return reader
    # The suffix of a pipe or a .txt file does not say what it holds.
    if source.text.lstrip().startswith(("{", "[")):
        return json_rows.read
    return questions.read if source.suffix == ".txt" and questions.holds_questions(source, columns) else delimited.read
