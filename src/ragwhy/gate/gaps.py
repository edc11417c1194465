"""Keeps a missing score from becoming a silent pass."""

import numpy as np

from ragwhy.errors import CannotCompare
from ragwhy.gate import rule
from ragwhy.gate.comparison import Comparison
from ragwhy.gate.statistics import Array
from ragwhy.metrics.health import ERRORS, RETRIEVED
from ragwhy.settings import Settings


def check_gaps(comparison: Comparison, gains: dict[str, Array], settings: Settings, failed: bool) -> list[str]:
    """Refuse to pass on missing scores that could have failed the head; return notices for the other gaps."""
    excused = [side.mean(side.scored.excused.astype(float)) == 1 for side in (*comparison.baselines, comparison.head)]
    due = ~np.any(excused, axis=0)
    source, notices, worst_case = comparison.head.run.source, [], {}
    for name, metric in comparison.metrics.items():
        before, after = (~np.isnan(values[name]) & due for values in (comparison.before, comparison.after))
        lost = np.flatnonzero(before & ~after)
        if not metric.gated or not (before | after).any():
            continue
        if not before.any():
            notices.append(f"Only the head has {name}, so it was not compared.")
        elif not after.any():
            raise CannotCompare(f"{source} has no {name}, which the baseline has. Add {metric.needs or 'that score'}.")
        elif metric.imported and 2 * (before & after).sum() < due.sum() and not failed:
            raise CannotCompare(f"Only {(before & after).sum()} of {due.sum()} questions have {name} in both runs.")
        elif len(lost):
            notices.append(f"The head has no {name} for {len(lost)} of the questions; they were left out of it.")
            # A judge that drops a few rows of every run at random flatters neither.
            excess = lost[np.argsort(-comparison.before[name][lost] * metric.sign)][(after & ~before).sum() :]
            if len(excess) >= (rule.CLEAN_SWEEP if metric.sampled and not settings.threshold else 1):
                worst_case[name] = comparison.gain(name)
                worst_case[name][excess] = (metric.worst - comparison.before[name][excess]) * metric.sign
    if failed:
        return notices
    if not any(comparison.metrics[name].gated and name not in (ERRORS.name, RETRIEVED.name) for name in gains):
        raise CannotCompare(
            "These runs have nothing to compare: no question has a gated score in both. They need answers, "
            "passages with a reference, or context_ids with relevant_ids (see --golden and --map)."
        )
    if worst_case and any(c.status == "fail" for c in rule.assess(comparison, gains | worst_case, settings)[0]):
        raise CannotCompare(
            f"{source} lacks so many scores for {', '.join(worst_case)} that they could change the verdict. "
            "Score those rows again."
        )
    return notices
