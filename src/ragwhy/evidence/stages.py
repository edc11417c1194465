"""Follows a hurt question through the pipeline, to the stage at which it first went wrong."""

from collections.abc import Iterable

from ragwhy.evidence.case import MATERIAL, Case, Pair
from ragwhy.gate import Mover
from ragwhy.metrics import Stage
from ragwhy.metrics.health import LATENCY


def first_wrong(case: Case, hurt: Iterable[Mover]) -> dict[str, Stage | None]:
    worst: dict[str, Pair] = {}
    for pair in sorted(case.pairs, key=lambda p: (bool(p.after.error), p.retrieval_loss + p.answer_loss)):
        worst[pair.id] = pair
    return {mover.id: _stage(case, worst[mover.id], mover) for mover in hurt if mover.id in worst}


def _stage(case: Case, pair: Pair, mover: Mover) -> Stage:
    fell = case.comparison.metrics[next(iter(mover.changes))]
    if pair.after.error or fell.name == LATENCY.name:
        return "pipeline"
    recorded = pair.after.answer is not None if fell.stage == "generation" else bool(pair.old or pair.new)
    unchanged = pair.old == pair.new and (fell.stage == "retrieval" or pair.before.answer == pair.after.answer)
    relabelled = pair.index in case.relabelled and max(pair.retrieval_loss, pair.answer_loss) < MATERIAL
    if relabelled or (recorded and unchanged and fell.imported):
        return "evaluation"
    if pair.retrieval_loss >= MATERIAL or not case.held(pair):
        return "retrieval"
    return fell.stage
