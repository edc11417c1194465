"""Scores from the assertions of one promptfoo test."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from ragwhy.formats import scalars
from ragwhy.formats.failures import describes_failure
from ragwhy.formats.mapping import Cells
from ragwhy.formats.tools.cells import members, objects, text
from ragwhy.formats.tools.scores import Better, Score, plain_name, score

_ON_RETRIEVAL = {"context-recall", "context-relevance"}
_JUDGED = _ON_RETRIEVAL | {
    *("answer-relevance", "context-faithfulness", "conversation-relevance", "factuality", "g-eval", "llm-rubric"),
    *("model-graded-closedqa", "model-graded-factuality", "similar"),
}
_SCORED = _JUDGED | {"bleu", "gleu", "meteor", "rouge-n"}  # the other types mostly just pass or fail
_NOT_ON_THE_ANSWER = _ON_RETRIEVAL | {"latency", "cost"}


def checks_of(grading: Cells) -> Iterator[Cells]:
    """One result for each assertion, from a list where every result is followed by its own parts."""
    results = iter(objects(grading.get("componentResults")))
    for result in results:
        parts = list(islice(results, len(objects(result.get("componentResults")))))
        is_set = parts and members(result.get("assertion")).get("type", "assert-set") == "assert-set"
        yield from parts if is_set else [result]


def grade(checks: list[Cells], test: Cells, named: Cells) -> list[Score]:
    # A failed judge's result does not say which assertion it is for; its place does.
    declared = _assertions(test)
    if len(declared) != len(checks):
        declared = [{}] * len(checks)
    scores = [
        each
        for check, assertion in zip(checks, declared, strict=True)
        for each in _scores(check, members(check.get("assertion")) or assertion, test)
    ]
    # Scripts and derived metrics add names of their own. For an assertion's name, namedScores may hold a sum.
    seen = {each.name for each in scores}
    return scores + [each for name, value in named.items() if (each := _score(name, value)).name not in seen]


def provider_name(provider: Any) -> str | None:
    """Its id alone: a provider's config holds keys, and a script's folder differs between machines."""
    if isinstance(provider, dict):
        names = (provider.get(name) for name in ("id", "modelName", "label", "text", "embedding"))
        return next(filter(None, map(provider_name, names)), None)
    if not isinstance(provider, str):
        return None
    return provider.rpartition("/")[2] if provider.startswith("file://") else provider


def _assertions(holder: Cells) -> list[Cells]:
    return [leaf for member in objects(holder.get("assert")) for leaf in _assertions(member) or [member]]


def _scores(check: Cells, assertion: Cells, test: Cells) -> Iterator[Score]:
    kind = str(assertion.get("type")).removeprefix("not-")
    reason, passed = text(check.get("reason")), bool(scalars.flag(check.get("pass")))
    value = passed if check.get("score") is None else scalars.number(check["score"])
    judge, failed = None, bool(members(check.get("metadata")).get("graderError"))
    if kind in _JUDGED:
        provider = assertion.get("provider") or members(test.get("options")).get("provider")
        judge = provider_name(provider) or "its default judge"
        # A judge that fails scores zero. Versions without the graderError flag tell it only by the reason.
        failed |= not value and (describes_failure(reason) or reason == "No output")
    metric = text(assertion.get("metric")) or ""
    if name := ("{{" not in metric and metric) or (kind in _SCORED and assertion["type"]):
        yield _score(name, None if failed else value, reason, judge)
    if kind not in _NOT_ON_THE_ANSWER:
        yield _score("assertions_passed", None if failed else passed, None if passed else reason, judge)


def _score(name: str, value: Any, reason: str | None = None, judge: str | None = None) -> Score:
    """Every assertion is better when higher, so none may take the name of a metric that is not."""
    plain = plain_name(name)
    plain += "_assertion" if plain in ("latency", "errors", "refusals") else ""
    return score(plain, value, reason, judge, Better.HIGHER)
