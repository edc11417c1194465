"""Probes for how the runs were made and scored: failed calls, slow calls, another judge and other labels."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from ragwhy.core.text import clip
from ragwhy.evidence.case import MATERIAL, Case, Pair
from ragwhy.evidence.finding import Finding, Specificity, count, example, probe, share, without_numbers
from ragwhy.evidence.results import Chart, Example
from ragwhy.evidence.weighing import WEAK_FIT
from ragwhy.gate import MetricChange
from ragwhy.gate.rule import CLEAN_SWEEP
from ragwhy.metrics.health import ERRORS, LATENCY

# The judge is blamed if the mean drop on unchanged rows, a mere sample, is at least this share of the overall drop.
NEARLY_ALL = 0.8


@probe(
    "pipeline",
    fix="check the service that raised this error, and its timeout, quota and retries; then run the head again.",
    test="run the head again",
)
def errors(case: Case) -> Iterator[Finding]:
    """Calls fail or time out."""
    if not any(change.name == ERRORS.name for change in case.fallen):
        return
    before, after = case.both(lambda run: run.failed)
    messages = [clip(pair.after.error or "", 120) for pair in case.where(after)]
    shapes = list(map(without_numbers, messages))
    was, now = int(before.sum()), int(after.sum())
    yield Finding(
        mask=before != after,
        summary=f"{now} of {count(len(after), 'call')} failed, against {was} in the baseline",
        evidence=[f"{times} × {messages[shapes.index(shape)]}" for shape, times in Counter(shapes).most_common(3)],
        chart=Chart("Calls", [("failed", was, now), ("worked", len(after) - was, len(after) - now)]),
        example=lambda pair: example(pair, clip(pair.after.error or "", 120)),
    )


@probe(
    "pipeline",
    fix="time each step: look for a larger model, prompt or top-k, a new reranker, a cold cache or retries.",
    test="time the head again",
)
def latency(case: Case) -> Iterator[Finding]:
    """Calls got slower, and the user gates on that."""
    timed = ~np.isnan(loss := case.loss(LATENCY.name))
    if any(change.name == LATENCY.name for change in case.fallen) and (loss > 0).any():
        times = [(pair.before.latency or 0, pair.after.latency or 0) for pair in case.where(timed)]
        (typical_was, typical), (slow_was, slow) = np.percentile(times, [50, 95], axis=0).round(2).tolist()
        yield Finding(
            mask=timed,
            summary=f"the median call went from {typical_was:.2f} s to {typical:.2f} s",
            evidence=[f"The 95th percentile went from {slow_was:.2f} s to {slow:.2f} s."],
            chart=Chart("Seconds a call", [("median", typical_was, typical), ("95th percentile", slow_was, slow)]),
            example=lambda pair: example(pair, f"{pair.before.latency:.2f} s became {pair.after.latency:.2f} s"),
            losses=[loss],
        )


@probe(
    "evaluation",
    specificity=Specificity.INDIRECT,
    fix="pin the judge's model, prompt and version, and score the baseline again with the same judge.",
    test="score the baseline again with today's judge",
)
def judge_drift(case: Case) -> Iterator[Finding]:
    """Judged scores fell although what was judged did not get worse."""
    metrics = case.comparison.metrics
    for change in case.fallen:
        if change.tag is None and metrics[change.name].imported and metrics[change.name].sampled:
            yield from _drift(case, change)


def _drift(case: Case, change: MetricChange) -> Iterator[Finding]:
    loss, on_retrieval = case.loss(change.name), change.stage == "retrieval"
    visible = (case.worked & case.has_text if on_retrieval else case.answered) & ~np.isnan(loss)
    visible[list(case.comparison.edited)] = False
    # The same input must get the same score, so these rows are an experiment on the judge.
    same = visible & ~case.list_changed & (on_retrieval | ~case.answer_changed)
    enough = case.questions(same) >= CLEAN_SWEEP
    if (mask := same if enough else visible).any():
        judged = "passages" if on_retrieval else "answers and passages"
        rows = f" whose {judged} are identical" if enough else f"; too few have identical {judged} to test the judge"
        yield Finding(
            mask=mask,
            summary=f"{change.name} fell by {loss[mask].mean() * change.scale:.2f} "
            f"on {count(case.questions(mask), 'question')}{rows}",
            example=lambda pair: example(pair, f"{change.name} fell by {loss[pair.index] * change.scale:.2f}"),
            fit=min(1, share(loss[mask].mean(), NEARLY_ALL * change.share)) if enough else WEAK_FIT,
            losses=[loss * mask],
        )


@probe(
    "evaluation",
    fix="score both runs against one golden set. If the new labels are right, make a new baseline with them.",
    test="pass one golden set as --golden",
)
def golden_set_changed(case: Case) -> Iterator[Finding]:
    """The references or labels differ between the runs."""
    edited, metrics = case.comparison.edited, case.comparison.metrics
    if case.comparison.own_labels is None:
        return
    relabelled, mask = case.comparison.own_labels.head.scored, case.mask(case.pairs[i] for i in edited)
    # Our metrics were computed under both sets of labels, so the labels' effect on them is known. A drop in another
    # tool's score is blamed on the labels only where nothing else fell.
    unharmed = np.maximum(case.stage_loss("retrieval"), case.stage_loss("generation")) < MATERIAL
    losses = [
        case.loss(name) * unharmed
        if metrics[name].imported
        else (case.head.values[name] - relabelled.values[name]) * metrics[name].sign
        for name in {change.name for change in case.fallen} & relabelled.values.keys()
    ]
    fields = Counter(name for names in edited.values() for name in names)

    def show(pair: Pair) -> Example:
        name = edited[pair.index][0]
        values = (getattr(row, name) for row in (pair.before, relabelled.rows[pair.index]))
        before, after = (", ".join(value) if isinstance(value, dict | list) else str(value) for value in values)
        return example(pair, f"its {name} changed", before, after)

    yield Finding(
        mask=mask & bool(losses),
        summary=f"the labels of {count(case.questions(mask), 'question')} differ between the runs",
        evidence=[f"Changed: {', '.join(f'{name} ({times})' for name, times in fields.most_common())}."],
        example=show,
        losses=sorted(losses, key=lambda loss: -np.nansum(loss)),
    )
