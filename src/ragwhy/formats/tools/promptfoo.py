"""Results written by `promptfoo eval --output`, as JSON, JSONL or CSV."""

import re
from collections.abc import Iterator
from itertools import islice, takewhile
from typing import Any

from ragwhy.core.secrets import is_secret
from ragwhy.formats import scalars
from ragwhy.formats.failures import describes_failure
from ragwhy.formats.scalars import optional_text
from ragwhy.formats.source import Cells, Document, Record, Source, located
from ragwhy.formats.tools.scores import Better, Score, plain_name, score
from ragwhy.formats.tools.tool import LABELS, RETRIEVED, At, Tool, by_usual_names, members, objects

_CALL_FAILED = 2  # This is a failureReason. The reason 1 is only a failed assertion.
_FIELDS = ("question", "id", *RETRIEVED, *LABELS)
_OUTPUT = re.compile(r"\[.+\].*", re.DOTALL)  # In a CSV, the output's column is "[provider] prompt".

_ON_RETRIEVAL = {"context-recall", "context-relevance"}
_JUDGED = _ON_RETRIEVAL | {
    *("answer-relevance", "context-faithfulness", "conversation-relevance", "factuality", "g-eval", "llm-rubric"),
    *("model-graded-closedqa", "model-graded-factuality", "similar"),
}
_SCORED = _JUDGED | {"bleu", "gleu", "meteor", "rouge-n"}  # The other types mostly just pass or fail.
_NOT_ON_THE_ANSWER = _ON_RETRIEVAL | {"latency", "cost"}


def _results(source: Source, value: Cells) -> Document | None:
    match value:
        case {"results": {"results": rows, "stats": _}} | {"results": rows, "stats": _, "timestamp": _}:
            return source.table(rows)
    return None


def _one_pipeline(source: Source, records: list[Record]) -> Document:
    """The results of the provider and prompt that the user picked. A label names the prompt only if it has to."""
    groups: dict[tuple[float, str, str], list[Record]] = {}
    for where, result in records:
        with located(source.path, where):
            label = result["provider"].get("label") if isinstance(result.get("provider"), dict) else None
            provider = _provider_name(label or result.get("provider")) or "provider"
            prompt = optional_text(members(result.get("prompt")).get("label")) or ""
            index = scalars.number(result.get("promptIdx")) or 0
        groups.setdefault((index, provider, prompt), []).append((where, result))
    labelled, order = {}, sorted(groups)  # Results come in the order that they finished.
    for group in order:
        _, provider, prompt = group
        siblings = [other for other in order if other[1] == provider]
        # A prompt with no label of its own is labelled with its text.
        named = re.fullmatch(r"[\w .-]{1,40}", prompt) and [other[2] for other in siblings].count(prompt) == 1
        suffix = "" if len(siblings) == 1 else f"/{prompt if named else siblings.index(group) + 1}"
        labelled[provider + suffix] = groups[group]
    records = source.pick(labelled)
    name = _provider_name(records[0][1].get("provider"))
    return Document(records, {"settings": {"provider": name} if name else {}})


def _result(result: Cells) -> Cells:
    response, grading, test = (members(result.get(name)) for name in ("response", "gradingResult", "testCase"))
    checks = list(_checks(grading))
    row = by_usual_names("testCase.metadata", test.get("metadata"), *_FIELDS)
    row = _inputs("vars", members(result.get("vars")), row)
    # The rendered prompt comes last, since questions must still pair after its template is edited.
    row.setdefault("question", At("prompt.raw", members(result.get("prompt")).get("raw")))
    row |= by_usual_names("response.metadata", response.get("metadata"), *RETRIEVED)
    # The context assertions record what they read, which `contextTransform` may have taken from the response.
    if context := next(filter(None, (members(check.get("metadata")).get("context") for check in checks)), None):
        row["contexts"] = At("gradingResult.componentResults[].metadata.context", context)
    # `error` also holds the reason of a failed assertion.
    failed = result.get("failureReason") == _CALL_FAILED or not grading
    return row | {
        "answer": At("response.output", response.get("output")),
        "error": response.get("error") or (result.get("error") if failed else None),
        "latency_ms": At("latencyMs", None if response.get("cached") else result.get("latencyMs")),
        "scores": At("gradingResult", _graded(checks, test, members(result.get("namedScores")))),
    }


def _csv_line(line: Cells) -> Cells:
    """The variables stand before the output, and its verdict after it."""
    variables = {name: line[name] for name in takewhile(lambda name: not _OUTPUT.fullmatch(name), line)}
    variables.pop("Description", None)
    row = _inputs("", variables, {})
    output = next((At(name, cell) for name, cell in line.items() if _OUTPUT.fullmatch(name)), At("", None))
    if line.get("Status") == "ERROR":
        return row | {
            "error": At("Status", optional_text(output.value) or optional_text(line.get("Grader Reason")) or "ERROR")
        }
    verdict = score("test_passed", line.get("Status"), line.get("Grader Reason"))
    named = _graded([], {}, {"score": line.get("Score")} | members(line.get("Named Scores")))
    return row | {"answer": output, "scores": At("Status, Score and Named Scores", [verdict, *named])}


def _inputs(path: str, variables: Cells, row: Cells) -> Cells:
    """Adds the variables that have a field's usual name, and under `test` all those that identify the test."""
    named = by_usual_names(path, variables, *_FIELDS)
    names = {field: at.path.removeprefix(f"{path}.") for field, at in named.items()}
    # The file shows only the name of a script or a file that promptfoo loaded a variable from.
    loaded = {field for field, at in named.items() if str(at.value).startswith(("file://", "package:"))}
    row = row | {field: at for field, at in named.items() if field == "question" or field not in loaded}
    others = {name: value for name, value in variables.items() if name not in names.values()}
    if "question" not in row and others:
        (name, value), *more = others.items()
        row["question"] = At(path, _spelled(others)) if more else At(f"{path}.{name}".lstrip("."), value)
    # What was retrieved, and the labels, may change from run to run while the test stays the same.
    identifying = {names[field]: named[field].value for field in names.keys() & {"question", "id"}}
    return row | {"test": _spelled(others | identifying)}


def _spelled(variables: Cells) -> str:
    shown = sorted(name for name, value in variables.items() if not is_secret(name, value))
    return "; ".join(f"{name}: {scalars.output(variables[name])}" for name in shown)


def _tell_apart(rows: list[Cells]) -> None:
    """Where one question is asked with different variables, all of them together are the test's id."""
    tests = [(str(row.get("question")), row.pop("test")) for row in rows]
    if len(set(tests)) > len({question for question, _ in tests}):
        for row, (_, test) in zip(rows, tests, strict=True):
            row.setdefault("id", test)


def _checks(grading: Cells) -> Iterator[Cells]:
    """One result for each assertion, from a list where every result is followed by its own parts."""
    results = iter(objects(grading.get("componentResults")))
    for result in results:
        parts = list(islice(results, len(objects(result.get("componentResults")))))
        is_set = parts and members(result.get("assertion")).get("type", "assert-set") == "assert-set"
        yield from parts if is_set else [result]


def _graded(checks: list[Cells], test: Cells, named: Cells) -> list[Score]:
    # A failed judge's result does not say which assertion it is for; its place does.
    declared = _assertions(test)
    if len(declared) != len(checks):
        declared = [{}] * len(checks)
    scores = [
        graded
        for check, assertion in zip(checks, declared, strict=True)
        for graded in _scores(check, members(check.get("assertion")) or assertion, test)
    ]
    # Scripts and derived metrics add names of their own. For an assertion's name, namedScores may hold a sum.
    seen = {graded.name for graded in scores}
    return scores + [graded for name, value in named.items() if (graded := _score(name, value)).name not in seen]


def _provider_name(provider: Any) -> str | None:
    """Only the provider's id, since a provider's config holds keys, and a script's folder differs between machines."""
    if isinstance(provider, dict):
        names = (provider.get(name) for name in ("id", "modelName", "label", "text", "embedding"))
        return next(filter(None, map(_provider_name, names)), None)
    if not isinstance(provider, str):
        return None
    return provider.rpartition("/")[2] if provider.startswith("file://") else provider


def _assertions(holder: Cells) -> list[Cells]:
    return [leaf for member in objects(holder.get("assert")) for leaf in _assertions(member) or [member]]


def _scores(check: Cells, assertion: Cells, test: Cells) -> Iterator[Score]:
    kind = str(assertion.get("type")).removeprefix("not-")
    reason, passed = optional_text(check.get("reason")), bool(scalars.flag(check.get("pass")))
    value = passed if check.get("score") is None else scalars.number(check["score"])
    judge, failed = None, bool(members(check.get("metadata")).get("graderError"))
    if kind in _JUDGED:
        provider = assertion.get("provider") or members(test.get("options")).get("provider")
        judge = _provider_name(provider) or "its default judge"
        # A judge that fails scores zero. Versions without the graderError flag tell it only by the reason.
        failed |= not value and (describes_failure(reason) or reason == "No output")
    metric = optional_text(assertion.get("metric")) or ""
    if name := ("{{" not in metric and metric) or (kind in _SCORED and assertion["type"]):
        yield _score(name, None if failed else value, reason, judge)
    if kind not in _NOT_ON_THE_ANSWER:
        yield _score("assertions_passed", None if failed else passed, None if passed else reason, judge)


def _score(name: str, value: Any, reason: str | None = None, judge: str | None = None) -> Score:
    """An assertion's score, where higher is better. It is renamed if it clashes with a metric where lower is better."""
    plain = plain_name(name)
    plain += "_assertion" if plain in ("latency", "errors", "refusals") else ""
    return score(plain, value, reason, judge, Better.HIGHER)


RESULTS = Tool(
    derive=_result,
    rows="@",
    unwrap=_results,
    arrange=_one_pipeline,
    finish=_tell_apart,
    ignored="id|.+Id|vars|prompt|response|provider|testCase|gradingResult|error|metadata",
    evaluator="promptfoo",
)
CSV = Tool(
    derive=_csv_line, finish=_tell_apart, ignored="Status|Named Scores|Grader Reason|Metric: .+", evaluator="promptfoo"
)
