"""The table of TruLens's `get_records_and_feedback`."""

from functools import partial

from ragwhy.formats.source import Document, Record, Source
from ragwhy.formats.tools.cells import Cells, each, number, renamed, text
from ragwhy.formats.tools.scores import Score, directed_name, plain_name, score_cells

_UNPARSABLE = -1  # the score of a judge whose reply could not be read
_DIRECTIONS = {"true": True, "false": False}


def translate(source: Source, records: list[Record]) -> Document:
    several = len({text(record.get("app_name")) for _, record in records}) > 1
    apps: dict[str, list[Record]] = {}
    for where, record in records:
        version = text(record.get("app_version")) or str(record.get("app_id"))
        apps.setdefault(f"{record.get('app_name')}/{version}" if several else version, []).append((where, record))
    records = source.pick(apps)
    higher: dict[str, bool | None] = {}
    for _, record in records:
        for name in (column.removesuffix("_calls") for column in record if column.endswith("_calls")):
            higher[name] = _DIRECTIONS.get(str(record.get(f"{name} direction")).lower(), higher.get(name))
    names = {name: directed_name(plain_name(name), direction) for name, direction in higher.items()}
    return Document(each(source.path, records, partial(_row, names)))


def _row(names: dict[str, str], record: Cells) -> Cells:
    values = {name: number(record.get(column)) for column, name in names.items()}
    scores = (Score(name, None if value == _UNPARSABLE else value) for name, value in values.items())
    return renamed(record, {"input": "question", "output": "answer", "latency": "latency"}) | score_cells(scores)
