"""Result files of other evaluation tools. A tool's module is imported only when it may be needed."""

import re
from collections.abc import Collection
from importlib import import_module
from typing import TYPE_CHECKING, Any

from ragwhy.formats.source import Document, Source

if TYPE_CHECKING:
    from ragwhy.formats.tools.tool import Tool

# Each value is a list of patterns, separated by spaces. A tool is recognised if every pattern matches the name of a
# column in the first row, or COLUMN:KEY for a key inside that column's cell.
# A tool without patterns is recognised only by its `unwrap`.
_COLUMNS = {
    "azure.TOOL": r"inputs\..+ outputs\.[^.]+\..+ line_number|outputs\.[^.]+\.(gpt_.+|.+_(threshold|reason))",
    "bedrock.TOOL": "conversationTurns",
    "deepeval.TEST_RUN": "input metricsData|runDuration",
    "deepeval.RESULT": "input metrics_data",
    "deepeval.DATASET": "input expected_output context source_file|retrieval_context",
    "inspect_ai.TOOL": "epoch input target messages output",
    "llamaindex.ANSWERS": "query invalid_result passing",
    "llamaindex.RETRIEVAL": "query metric_dict retrieved_texts",
    "mlflow.TABLE": r".+/(score|value)|assessments .+/(score|value)|trace_id",
    "mlflow.TRACES": "info:(trace|request)_id data:spans",
    "open_rag_eval.SCORES": r"query_id runs|(run_\d+_)?retrieval_score_mean_umbrela_score",
    "open_rag_eval.ANSWERS": "query_id query_run passage_id passage generated_answer",
    "phoenix.TOOL": "repetition_number|.+_execution_details reference_output|.+_execution_details",
    "promptfoo.RESULTS": "success vars namedScores|testCase|gradingResult",
    "promptfoo.CSV": r"(?s:\[.+\].*) Status Grader.Reason",
    "pydantic_evals.TOOL": "inputs assertions|error_stacktrace task_duration|error_message",
    "simple.AUTORAG": "retrieval_gt generation_gt",
    "simple.FLASHRAG": "question golden_answers output",
    "simple.LANGFUSE": "item output evaluations",
    "simple.LANGSMITH": r"id execution_time inputs?\..+",
    "simple.RAGCHECKER": "query gt_answer query_id|retrieved_context",
    "simple.RAG_EVAL_HARNESS": "",
    "trulens.TOOL": "app_id record_json",
}


def unwrapped(source: Source, value: Any) -> Document | None:
    """The rows of a tool's file of one JSON value, as the file has them."""
    if not isinstance(value, dict):
        return source.table(value) if _tool_of(value) else None
    for name in _COLUMNS:
        tool = _load(name)
        rows = [value] if tool.rows == "@" else value.get(tool.rows)
        if document := source.table(rows) if _tool_of(rows) == name else tool.unwrap(source, value):
            return document
    return None


def translated(source: Source, document: Document, mapped: Collection[str]) -> Document:
    """A known tool's rows in the usual names; any others as they are. The `mapped` columns stay as they are."""
    name = _tool_of([record for _, record in document.peek()])
    return _load(name).translate(source, document, mapped) if name else document


def _tool_of(rows: Any) -> str | None:
    record = rows[0] if isinstance(rows, list) and rows and isinstance(rows[0], dict) else {}
    columns = [*record, *(f"{name}:{key}" for name, cell in record.items() if isinstance(cell, dict) for key in cell)]
    for name, patterns in _COLUMNS.items():
        if patterns and all(any(re.fullmatch(part, str(column)) for column in columns) for part in patterns.split()):
            return name
    return None


def _load(name: str) -> "Tool":
    module, _, attribute = name.partition(".")
    tool: Tool = getattr(import_module(f"{__name__}.{module}"), attribute)
    return tool
