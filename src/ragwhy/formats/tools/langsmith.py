"""LangSmith's `evaluate(...).to_pandas()` and `get_test_results`."""

from ragwhy.formats.source import Document, Record, Source
from ragwhy.formats.tools.cells import Cells, each


def translate(source: Source, records: list[Record]) -> Document:
    return Document(each(source.path, records, _row))


def _row(record: Cells) -> Cells:
    """`id` names the call, and so differs between experiments; `example_id` does not."""
    return {
        "latency" if name == "execution_time" else name.removeprefix("feedback."): cell
        for name, cell in record.items()
        if name != "id"
    }
