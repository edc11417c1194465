"""DeepEval's test runs, the EvaluationResult that `evaluate` returns, and saved datasets."""

import re
from dataclasses import replace
from typing import Any

from ragwhy.core.errors import InputError
from ragwhy.core.secrets import is_secret
from ragwhy.formats import scalars
from ragwhy.formats.mapping import Via, opened
from ragwhy.formats.scalars import optional_text
from ragwhy.formats.source import Cells, Document, Record, Source, located
from ragwhy.formats.tools.scores import Better, Score, plain_name, score
from ragwhy.formats.tools.tool import Tool, members, objects

# These are DeepEval's default name, and pytest's name for a parametrised test, such as test_rag[golden3].
_NUMBERED = re.compile(r"test_case_\d+|.*\[.*\d\]")
_SOURCE = re.compile(r"\Adeepeval_source=.*?,deepeval_context=", re.DOTALL)


def _cases(source: Source, value: Cells) -> Document | None:
    match value:
        case {"testRunData": dict(run)} | ({"testCases": _, "metricsScores": _} as run):
            cases, conversations = run.get("testCases"), run.get("conversationalTestCases")
        case {"testCases": [{"metricsData": _}, *_] as cases} as run:
            conversations = run.get("conversationalTestCases")
        case {"test_results": [{"metrics_data": _}, *_] as cases} as run:
            conversations = any(isinstance(case, dict) and case.get("conversational") for case in cases)
        case {"testRunLink": _}:
            raise InputError(
                f"{source.path}: the file holds only a link to a hosted DeepEval run, and no results. "
                "Set DEEPEVAL_RESULTS_FOLDER, evaluate again, and pass the file that DeepEval writes there"
            )
        case _:
            return None
    if conversations:
        raise InputError(f"{source.path}: conversational test cases cannot be compared; evaluate the others apart")
    with located(source.path, "key 'hyperparameters'"):
        parameters = members(run.get("hyperparameters")).items()
    settings = {
        name: item for name, item in parameters if isinstance(item, str | int | float) and not is_secret(name, item)
    }
    return source.table(cases, label=optional_text(run.get("identifier")), settings=settings)


def _score(metric: Cells) -> Score:
    """Hallucination, Bias, Toxicity and Misuse changed direction in DeepEval 4.2, and a file names no version."""
    value = None if metric.get("error") else scalars.number(metric.get("score"))
    threshold, better = scalars.number(metric.get("threshold")), Better.LIKELY_HIGHER
    if value is not None and threshold is not None and metric.get("success") is not None:
        if value != threshold:
            better = Better.LOWER if metric["success"] == (value < threshold) else Better.HIGHER
        elif threshold == 0:  # Strict mode sets this threshold for scores that are better when lower.
            better = Better.LIKELY_LOWER
    judge = metric.get("evaluationModel") or metric.get("evaluation_model")
    return score(plain_name(metric.get("name")), value, metric.get("error") or metric.get("reason"), judge, better)


def _drop_false_labels(rows: list[Cells]) -> None:
    # All the cases of one pytest function share its name.
    named = len({optional_text(row.get("id")) for row in rows}) == len(rows)
    # `context` is meant for the ideal passages, but is often a copy of the retrieved ones.
    labelled = any(row.get("contexts") not in (None, row.get("relevant_passages")) for row in rows)
    for row in rows:
        if not named or _NUMBERED.fullmatch(optional_text(row.get("id")) or ""):
            row.pop("id", None)
        if not labelled:
            row.pop("relevant_passages", None)


def _recorded(source: Source, records: list[Record]) -> Document:
    """A dataset has every column, so one that is empty throughout was not recorded."""
    filled = {name for _, record in records for name, cell in record.items() if cell not in (None, "")}
    if "retrieval_context" in filled:  # The pipeline ran, so blank answers are its result.
        filled.add("actual_output")
    if all(record.get("context") == record.get("retrieval_context") for _, record in records):
        filled.discard("context")  # A copy of the retrieved passages is not a label.
    rows = [(where, {name: cell for name, cell in record.items() if name in filled}) for where, record in records]
    for _, row in rows if "source_file" in records[0][1] else ():
        row |= {name: _split(row[name]) for name in ("context", "retrieval_context") if row.get(name)}
    return Document(rows)


def _split(cell: Any) -> list[Any]:
    """`save_as` joins passages with bars in CSV and JSONL."""
    parts = listed if isinstance(listed := opened(cell), list) else str(cell).split("|")
    return [_SOURCE.sub("", part) if isinstance(part, str) else part for part in parts]


def _scores(cell: Any) -> list[Score]:
    return list(map(_score, objects(cell)))


_CASE = {"question": "input", "id": "name", "relevant_passages": "context", "tags": "tags"}
TEST_RUN = Tool(
    {
        **_CASE,
        "answer": "actualOutput",
        "contexts": "retrievalContext",
        "reference": "expectedOutput",
        "latency": "completionTime",  # The runDuration is the time spent on judging.
        "scores": Via("metricsData", _scores),
    },
    unwrap=_cases,
    finish=_drop_false_labels,
    ignored="success|conversational|multimodal|trace",
    evaluator="deepeval",
)
RESULT = replace(
    TEST_RUN,
    fields={
        **_CASE,
        "answer": "actual_output",
        "contexts": "retrieval_context",
        "reference": "expected_output",
        "scores": Via("metrics_data", _scores),
    },
)
DATASET = Tool(
    {"relevant_passages": "context", "contexts": "retrieval_context"}, arrange=_recorded, has_user_columns=True
)
