"""The gate for a run that kept only its means, such as {"hit@5": 0.93, "mrr": 0.58}."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np
from msgspec import structs

from ragwhy.core.errors import CannotCompare
from ragwhy.core.run import Run
from ragwhy.core.settings import ALL, Settings
from ragwhy.gate import limits
from ragwhy.gate.comparison import compare
from ragwhy.gate.results import Gate, MetricChange, RunInfo
from ragwhy.gate.rule import TOLERANCE
from ragwhy.gate.scales import scale_of
from ragwhy.gate.verdict import reasons, state
from ragwhy.metrics import describe
from ragwhy.metrics.health import ERRORS, USAGE


def decide_on_means(baselines: Sequence[Run], head: Run, settings: Settings) -> Gate:
    runs = [*baselines, head]
    cutoffs = [int(k) for run in runs for name in run.means if (k := name.partition("@")[2]).isdecimal() and int(k)]
    *before, after = (_means(run, Settings(k=[*settings.k, *cutoffs])) if run.rows else run.means for run in runs)
    metrics = limits.configure({name: describe(name) for means in (*before, after) for name in means}, settings)
    changes = []
    for name, metric in metrics.items():
        # A baseline that recorded no errors is taken to have had none.
        earlier = [means[name] for means in before if name in means] or ([0.0] if name == ERRORS.name else [])
        if earlier and name in after:
            change = MetricChange(
                name=name,
                stage=metric.stage,
                baseline=fmean(earlier),
                head=after[name],
                delta=round(after[name] - fmean(earlier), 10) + 0.0,
                gated=metric.gated,
                higher_is_better=metric.higher_is_better,
                scale=max(scale_of(np.array([mean])) for mean in (*earlier, after[name])) if metric.imported else 1.0,
            )
            default = {name: TOLERANCE * change.baseline} if name in USAGE else {ALL: TOLERANCE * change.scale}
            limits.apply_limits(change, structs.replace(settings, threshold=default | settings.threshold))
            if name == ERRORS.name and change.drop > settings.allow_errors / max(len(head.rows), 1) + 1e-9:
                change.fail("more calls failed than in the baseline")
            changes.append(change)
        elif metric.gated and any(name in run.means for run in baselines if not run.rows):
            raise CannotCompare(f"{head.source} has no {name}, which the baseline has.")
    limits.check_measured([change.name for change in changes], settings)
    if settings.max_worse is not None or settings.max_latency is not None:
        raise CannotCompare("--max-worse and --max-latency need the rows of both runs, and one has only means.")
    if not any(change.gated and change.name != ERRORS.name for change in changes):
        raise CannotCompare("These runs have nothing to compare: no gated metric has a mean in both.")
    failed = [change for change in changes if change.status == "fail"]
    rowless = next(run.source for run in runs if not run.rows)
    threshold = settings.threshold.get(ALL, TOLERANCE)
    return Gate(
        passed=not failed,
        state=state(changes, failed),
        reasons=reasons(failed),
        metrics=changes,
        questions=len({row.id or row.question for row in head.rows}),
        notices=[
            f"{rowless} holds only means, so the threshold rule applies ({threshold:g}). Without rows it "
            "cannot be known whether the runs asked the same questions, whether a drop is chance, which questions were "
            "hurt, or why."
        ],
        baselines=[RunInfo.of(run) for run in baselines],
        head=RunInfo.of(head),
    )


def _means(run: Run, settings: Settings) -> dict[str, float]:
    """Score a run that has rows, so that it can be compared with one that has only means."""
    alone = compare([run], run, settings)
    least = max(alone.head.expects_scores().sum() / 2, 1)  # A mean of fewer questions would not represent the run.
    known = {name: values[~np.isnan(values)] for name, values in alone.after.items()}
    return {name: float(values.mean()) for name, values in known.items() if len(values) >= least}
