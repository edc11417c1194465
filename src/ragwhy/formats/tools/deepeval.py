"""DeepEval test runs."""

import re
from typing import Any

from msgspec import Struct

from ragwhy.core.errors import InputError
from ragwhy.core.secrets import is_secret
from ragwhy.formats.registry import tool
from ragwhy.formats.shapes import parse, parse_rows, without_none
from ragwhy.formats.source import Document, Source
from ragwhy.formats.tools.scores import Score, evaluators, plain_name, positive_name, score_cells

# DeepEval's default name, and pytest's for a parametrised test: test_rag[golden3]
_NUMBERED = r"test_case_\d+|.*\[.*\d\]"


class _Metric(Struct, rename="camel"):
    name: str
    score: float | None = None
    threshold: float | None = None
    success: bool | None = None
    reason: str | None = None
    error: str | None = None
    evaluation_model: str | None = None


class _Case(Struct, rename="camel"):
    input: str
    name: str = ""
    actual_output: str | None = None
    expected_output: str | None = None
    retrieval_context: list[Any] | None = None
    context: list[Any] | None = None
    completion_time: float | None = None  # runDuration is the time spent on judging
    tags: list[str] | None = None
    metrics_data: list[_Metric] | None = None


class _TestRun(Struct, rename="camel"):
    test_cases: Any
    conversational_test_cases: list[Any] | None = None
    identifier: str | None = None
    hyperparameters: dict[str, Any] | None = None


@tool
def convert(value: object, source: Source) -> Document | None:
    match value:
        case {"testRunData": found} | ({"testCases": _, "metricsScores": _} as found):
            run = parse(found, _TestRun, source.path)
        case {"testCases": [{"metricsData": _}, *_]}:
            run = parse(value, _TestRun, source.path)
        case {"testRunLink": _}:
            raise InputError(
                f"{source.path}: the file holds only a link to a hosted DeepEval run, and no results. "
                "Set DEEPEVAL_RESULTS_FOLDER, evaluate again, and pass the file that DeepEval writes there"
            )
        case _:
            return None
    if run.conversational_test_cases:
        raise InputError(
            f"{source.path}: conversational test cases cannot be compared; evaluate the single-turn ones apart"
        )
    cases = parse_rows(run.test_cases, _Case, source.path)
    maxima = _with_maximum([metric for case in cases.values() for metric in case.metrics_data or ()])
    scores = {where: [_score(metric, maxima) for metric in case.metrics_data or ()] for where, case in cases.items()}
    # All the cases of one pytest function share its name.
    named = len({case.name for case in cases.values()}) == len(cases)
    # `context` is meant for the ideal passages, but is often a copy of the retrieved ones.
    labelled = any(case.retrieval_context not in (None, case.context) for case in cases.values())
    records = {
        where: without_none(
            question=case.input,
            id=case.name if named and not re.fullmatch(_NUMBERED, case.name) else None,
            answer=case.actual_output,
            contexts=case.retrieval_context,
            reference=case.expected_output,
            relevant_passages=case.context if labelled else None,
            tags=case.tags,
            latency=case.completion_time,
            **score_cells(scores[where]),
        )
        for where, case in cases.items()
    }
    settings = {
        name: setting
        for name, setting in (run.hyperparameters or {}).items()
        if not is_secret(name, setting) and isinstance(setting, str | int | float)
    }
    scored_by = evaluators("deepeval", scores.values())
    return Document(records.items(), without_none(label=run.identifier, settings=settings, evaluators=scored_by))


def _with_maximum(metrics: list[_Metric]) -> set[str]:
    """The metrics whose threshold is a maximum.

    Hallucination, Bias, Toxicity and Misuse changed direction in DeepEval 4.2, and a file does not give its version.
    """
    shown, strict = {}, {}
    for metric in metrics:
        if metric.score is None or metric.threshold is None or metric.success is None or metric.error:
            continue
        strict[metric.name] = metric.threshold == 0  # a maximum in strict mode, where a pass shows no direction
        if metric.score != metric.threshold:
            shown[metric.name] = metric.success == (metric.score < metric.threshold)
    return {name for name, is_maximum in (strict | shown).items() if is_maximum}


def _score(metric: _Metric, maxima: set[str]) -> Score:
    name = plain_name(metric.name)
    score = None if metric.error else metric.score
    reason = metric.error or metric.reason
    return Score(name if metric.name in maxima else positive_name(name), score, reason, metric.evaluation_model)
