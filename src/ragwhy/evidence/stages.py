"""Follows a hurt question through the pipeline, to the stage at which it first went wrong."""

from collections.abc import Iterable

from ragwhy.evidence.case import MATERIAL, Case, Pair
from ragwhy.gate import QuestionChange
from ragwhy.metrics import Stage
from ragwhy.metrics.health import LATENCY


def first_wrong(case: Case, hurt: Iterable[QuestionChange]) -> dict[str, Stage | None]:
    worst: dict[str, Pair] = {}
    for pair in sorted(case.pairs, key=lambda p: (bool(p.after.error), p.retrieval_loss + p.answer_loss)):
        worst[pair.id] = pair
    return {change.id: _stage(case, worst[change.id], change) for change in hurt if change.id in worst}


def _stage(case: Case, pair: Pair, change: QuestionChange) -> Stage:
    fell = case.comparison.metrics[next(iter(change.changes))]
    if pair.after.error or fell.name == LATENCY.name:
        return "pipeline"
    recorded = pair.after.answer is not None if fell.stage == "generation" else bool(pair.old or pair.new)
    unchanged = pair.old == pair.new and (fell.stage == "retrieval" or pair.before.answer == pair.after.answer)
    relabelled = pair.index in case.comparison.edited and max(pair.retrieval_loss, pair.answer_loss) < MATERIAL
    if relabelled or (recorded and unchanged and fell.imported):
        return "evaluation"
    if pair.retrieval_loss >= MATERIAL or not case.evidence_kept[pair.index]:
        return "retrieval"
    return fell.stage
