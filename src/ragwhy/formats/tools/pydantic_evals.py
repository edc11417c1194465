"""The reports of pydantic-evals, saved with `EvaluationReportAdapter`."""

import re

from ragwhy.formats.mapping import search
from ragwhy.formats.source import Cells, Document, Source
from ragwhy.formats.tools.scores import Better, score, snake_name
from ragwhy.formats.tools.tool import LABELS, RETRIEVED, At, Tool, by_usual_names, first_of, members, objects

_RESULTS = {"assertions": Better.PASSED, "scores": Better.AS_NAMED, "labels": Better.AS_NAMED}


def _cases(source: Source, value: Cells) -> Document | None:
    match value:
        case {"cases": list(cases), "failures": list(failures), "name": _}:
            return source.table(cases + failures)
    return None


def _derived(case: Cells) -> Cells:
    scores = []
    for column, better in _RESULTS.items():
        for name, cell in members(case.get(column)).items():
            result = members(cell)
            model = search("source.arguments.model", result)
            judge = model if isinstance(model, str) else None
            scores.append(score(snake_name(name), result.get("value"), result.get("reason"), judge, better))
    for failure in objects(case.get("evaluator_failures")):
        scores.append(score(snake_name(failure.get("name")), None, failure.get("error_message")))
    inputs = At("inputs", case.get("inputs"))
    # A repeat has its case's name in `source_case_name`. A case without a name is given a number.
    named = first_of(case, "source_case_name", "name")
    return {
        "id": None if re.fullmatch(r"Case \d+", str(named.value)) else named,
        **by_usual_names("metadata", case.get("metadata"), *LABELS),
        **by_usual_names("attributes", case.get("attributes"), *RETRIEVED),
        "inputs" if isinstance(inputs.value, dict) else "question": inputs,
        "scores": At("assertions, scores, labels", scores),
    }


TOOL = Tool(
    {
        "output": "output",
        "expected_output": "expected_output",
        "error": "error_message",
        "latency": "task_duration",
        "metrics": "metrics",
    },
    _derived,
    unwrap=_cases,
    ignored="name|assertions|scores|labels|evaluator_failures|error_.+|.+_id",
    evaluator="pydantic-evals",
)
