"""Results written by `promptfoo eval --output`."""

import re
from typing import Any

from msgspec import Struct, field

from ragwhy.core.secrets import is_secret
from ragwhy.formats import scalars
from ragwhy.formats.columns import NAMES, key
from ragwhy.formats.registry import tool
from ragwhy.formats.shapes import parse_rows, without_none
from ragwhy.formats.source import Document, Source
from ragwhy.formats.tools.promptfoo_grading import Grading, Test, grade, provider_name
from ragwhy.formats.tools.scores import evaluators, score_cells

_CALL_FAILED = 2  # a failureReason; 1 is a failed assertion
_FROM_VARS = ("question", "id", "contexts", "context_ids", "reference", "relevant_ids", "relevant_passages", "tags")
# What was retrieved, and the labels, may change from run to run while the test stays the same.
_NOT_IDENTIFYING = {key(alias) for name in _FROM_VARS[2:] for alias in NAMES[name].split()}


class _Prompt(Struct):
    raw: str | None = None
    label: str | None = None


class _Response(Struct):
    output: Any = None
    error: Any = None
    cached: bool | None = None


class _Result(Struct, rename="camel"):
    success: bool
    provider: Any = None
    prompt: _Prompt = field(default_factory=_Prompt)
    prompt_idx: int | None = None
    vars: dict[str, Any] = {}
    test_case: Test = field(default_factory=Test)
    response: _Response | None = None
    error: str | None = None
    failure_reason: int | None = None
    latency_ms: float | None = None
    grading_result: Grading | None = None
    named_scores: dict[str, float | None] = {}


@tool
def convert(value: object, source: Source) -> Document | None:
    match value:
        case {"results": {"results": rows, "stats": _}} | {"results": rows, "stats": _, "timestamp": _}:
            results = parse_rows(rows, _Result, source.path)
        case _:
            return None
    results = source.pick(_pipelines(results)) if results else results
    scores = {where: grade(r.grading_result, r.test_case, r.named_scores) for where, r in results.items()}
    records = [(where, _record(result) | score_cells(scores[where])) for where, result in results.items()]
    _tell_apart([record for _, record in records], list(results.values()))
    settings = without_none(provider=next((provider_name(result.provider) for result in results.values()), None))
    return Document(records, {"settings": settings, "evaluators": evaluators("promptfoo", scores.values())})


def _pipelines(results: dict[str, _Result]) -> dict[str, dict[str, _Result]]:
    """The results of each provider with each prompt, under a label that says only what tells them apart."""
    groups: dict[tuple[str, str | None, int | None], dict[str, _Result]] = {}
    for where, result in results.items():
        label = result.provider.get("label") if isinstance(result.provider, dict) else None
        provider = provider_name(label or result.provider) or "provider"
        groups.setdefault((provider, result.prompt.label, result.prompt_idx), {})[where] = result
    labelled = {}
    for group in sorted(groups, key=lambda group: group[2] or 0):  # results come in the order that they finished
        provider, prompt, _ = group
        siblings = sorted((other for other in groups if other[0] == provider), key=lambda other: other[2] or 0)
        # A prompt with no label of its own is labelled with its text.
        named = re.fullmatch(r"[\w .-]{1,40}", prompt or "") and [other[1] for other in siblings].count(prompt) == 1
        suffix = "" if len(siblings) == 1 else f"/{prompt if named else siblings.index(group) + 1}"
        labelled[provider + suffix] = groups[group]
    return labelled


def _tell_apart(records: list[dict[str, Any]], results: list[_Result]) -> None:
    """Where one question is asked with different variables, all of them together are the test's id."""
    tests = [_spelled({n: v for n, v in r.vars.items() if key(n) not in _NOT_IDENTIFYING}) for r in results]
    questions = [str(record.get("question")) for record in records]
    if len(set(zip(questions, tests, strict=True))) > len(set(questions)):
        for record, test in zip(records, tests, strict=True):
            record.setdefault("id", test)


def _spelled(variables: dict[str, Any]) -> str:
    shown = sorted(name for name, value in variables.items() if not is_secret(name, value))
    return "; ".join(f"{name}: {scalars.output(variables[name])}" for name in shown)


def _record(result: _Result) -> dict[str, Any]:
    response, grading = result.response or _Response(), result.grading_result
    # `error` also holds the reason of a failed assertion.
    failed = result.failure_reason == _CALL_FAILED or grading is None
    error = response.error or (result.error if failed else None)
    return _inputs(result) | without_none(
        answer=response.output,
        contexts=grading and grading.context(),
        error=str(error) if error else None,
        latency_ms=None if response.cached else result.latency_ms,
    )


def _inputs(result: _Result) -> dict[str, Any]:
    """The variables and metadata that have a field's usual name."""
    given = {key(name): value for name, value in ((result.test_case.metadata or {}) | result.vars).items()}
    record = {}
    for name in _FROM_VARS:
        if known := [alias for alias in map(key, NAMES[name].split()) if alias in given]:
            record[name] = given.pop(known[0])
    if "question" in record:
        return record
    unknown = {name: value for name, value in result.vars.items() if key(name) in given}
    if len(unknown) > 1:  # together they are the question, unless --map chooses one
        return record | {"question": _spelled(unknown)} | {f"vars.{name}": value for name, value in unknown.items()}
    # The rendered prompt comes last, since questions must still pair after its template is edited.
    return record | {"question": next(iter(unknown.values()), result.prompt.raw)}
