"""DeepEval's saved datasets and goldens, where `context` holds the relevant passages, and not the retrieved ones."""

import re
from typing import Any

from ragwhy.formats import lists
from ragwhy.formats.scalars import is_blank
from ragwhy.formats.source import Document, Record, Source
from ragwhy.formats.tools.cells import Cells, each

_SOURCE = re.compile(r"\Adeepeval_source=.*?,deepeval_context=", re.DOTALL)


def translate(source: Source, records: list[Record]) -> Document:
    # Every column is written, so one that is empty throughout was not recorded.
    filled = {name for _, record in records for name, cell in record.items() if cell not in (None, "")}
    if "retrieval_context" in filled:  # the pipeline ran, so blank answers are its result
        filled.add("actual_output")
    if all(record.get("context") == record.get("retrieval_context") for _, record in records):
        filled.discard("context")  # a copy is no label

    def row(record: Cells) -> Cells:
        cells = {name: cell for name, cell in record.items() if name in filled}
        for name, field in (("context", "relevant_passages"), ("retrieval_context", "contexts")):
            if name in cells:
                cells[field] = _passages(cells.pop(name)) if "source_file" in record else cells.pop(name)
        return cells

    return Document(each(source.path, records, row))


def _passages(cell: Any) -> Any:
    """`save_as` joins them with bars in CSV and JSONL."""
    if is_blank(cell):
        return None
    found = lists.unpack(cell)
    parts = found if isinstance(found, list) else str(cell).split("|")
    return [_SOURCE.sub("", part) if isinstance(part, str) else part for part in parts]
