"""Result files of other evaluation tools, recognised by their shape.

A tool that writes one JSON value registers its `convert`. One that writes a table, in any file type, is listed
here by its columns, and its module's `translate` is imported only for such a table.
"""

import re
from collections.abc import Collection
from dataclasses import replace
from importlib import import_module
from typing import Any

from ragwhy.formats.columns import key
from ragwhy.formats.source import Document, Record, Source, check_row_count

# Each pattern must match a column of the first row.
_TABLES = (
    ("autorag", "retrieval_gt", "generation_gt"),
    ("azure", r"inputs\..+", r"outputs\.[^.]+\..+", r"line_number|outputs\.[^.]+\.(gpt_.+|.+_(threshold|reason))"),
    ("bedrock", "conversationTurns"),
    ("deepeval_dataset", "input", "expected_output", "context", "source_file|retrieval_context"),
    ("flashrag", "question", "golden_answers", "output"),
    ("langfuse", "item", "output", "evaluations"),
    ("langsmith", "id", "execution_time", r"inputs?\..+"),
    ("llamaindex", "query", "invalid_result|metric_dict", "passing|retrieved_texts"),
    ("mlflow", r".+/(score|value)"),
    ("open_rag_eval", "query_id", r"(run_\d+_)?retrieval_score_mean_umbrela_score"),
    ("open_rag_eval_answers", "query_id", "query_run", "passage_id", "passage", "generated_answer"),
    ("phoenix", "repetition_number|.+_execution_details", "reference_output|.+_execution_details"),
    ("trulens", "app_id", "record_json"),
)


def translated(source: Source, document: Document, mapped: Collection[str]) -> Document:
    """A known tool's table in the usual names; any other as it is. The columns that `--map` names stay as they are."""
    first = document.peek()
    tool = first and _tool_of(first[0][1])
    if not tool:
        return document
    records: list[Record] = []
    kept = {}
    for where, record in document.records:
        kept[where] = {column: cell for column in mapped for cell in _take(record, column)}
        records.append((where, record))
        check_row_count(source.path, len(records))
    found: Document = import_module(f"{__name__}.{tool}").translate(source, records)
    rows = [(where, record | kept[where]) for where, record in found.records]
    return replace(document, records=rows, about=found.about | document.about)


def _tool_of(columns: Collection[str]) -> str | None:
    for tool, *patterns in _TABLES:
        if all(any(re.fullmatch(pattern, str(column)) for column in columns) for pattern in patterns):
            return tool
    return None


def _take(record: Any, column: str) -> list[Any]:
    """Removes the cell that a name or a dotted path leads to, and returns it, if there is one."""
    if not isinstance(record, dict):
        return []
    if name := next((name for name in record if key(name) == key(column)), None):
        return [record.pop(name)]
    outer, _, inner = column.partition(".")
    return _take(record.get(outer), inner) if inner else []
