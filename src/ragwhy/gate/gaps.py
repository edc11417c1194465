"""Keeps a missing score from becoming a silent pass."""

import numpy as np

from ragwhy.core.errors import CannotCompare
from ragwhy.core.settings import Settings
from ragwhy.gate import rule
from ragwhy.gate.comparison import Comparison
from ragwhy.gate.statistics import Array
from ragwhy.metrics import ranking
from ragwhy.metrics.health import ERRORS, REFUSALS, RETRIEVED, WELL_FORMED
from ragwhy.metrics.lexical import ANSWERS_ON_TOPIC, CITATION_ERRORS, CONTRADICTIONS, FAITHFULNESS


def count_measured(comparison: Comparison) -> int:
    """Count the questions that have, in both runs, a gated score of their content, and not only of errors or form."""
    gated = [metric for metric in comparison.measured() if metric.gated and metric not in (ERRORS, RETRIEVED)]
    of_content = [metric for metric in gated if metric not in (WELL_FORMED, REFUSALS, CONTRADICTIONS, CITATION_ERRORS)]
    # If the user turned off a metric of content, the metrics of form, such as refusals, count as well.
    form_only = any(
        not m.gated and m.name in (FAITHFULNESS.name, ANSWERS_ON_TOPIC.name) for m in comparison.metrics.values()
    )
    measured = np.zeros(len(comparison.questions), bool)
    for metric in gated if form_only else of_content:
        scored = ~np.isnan(comparison.gain(metric.name))
        # Where neither answer can be seen to be on topic, a score of 0 in both runs says nothing.
        uninformative = (
            metric == ANSWERS_ON_TOPIC and comparison.before[metric.name] + comparison.after[metric.name] == 0
        )
        measured |= scored & ~np.asarray(uninformative)
    return int(measured.sum())


def check_coverage(comparison: Comparison, measured: int, settings: Settings) -> None:
    failed = np.nan_to_num([comparison.before[ERRORS.name], comparison.after[ERRORS.name]]) == 1
    left_out = 0 if settings.shared_only else len(comparison.new_questions)
    if 2 * measured > (size := len(comparison.questions) + left_out):
        return
    if 2 * (failed.any(axis=0).sum() + left_out) < size:
        some = f"only {measured} of {size} questions have" if measured else "no question has"
        why = (
            f"These runs have {'too little' if measured else 'nothing'} to compare: {some} a gated score in both. They "
            "need answers with a reference or passages, or context_ids with relevant_ids (see --golden and --map)."
        )
        raise CannotCompare("\n".join([why, *comparison.reading_notices()]))
    gaps = {
        "failed in the baseline": failed[0].sum(),
        "failed in the head": failed[1].sum(),
        "are not in the baseline": left_out,
    }
    raise CannotCompare(
        f"Only {measured} of {size} questions were measured in both runs, and a pass needs most of them: "
        f"{', and '.join(f'{times} {what}' for what, times in gaps.items() if times)}. Run those again."
    )


def check_ids_match(comparison: Comparison) -> None:
    """Refuse to compare if no retrieved id is a labelled one, since both runs would score zero and pass."""
    if not any(metric.gated and metric.name in ranking.DEFAULT for metric in comparison.metrics.values()):
        return
    example = None
    for side in (comparison.head, *comparison.baselines):
        if (side.scored.values["ndcg@10"] > 0).any():
            return
        rows = [row for row in side.scored.rows if row.relevant_ids and row.context_ids]
        labelled = {name for row in rows for name in row.relevant_ids or ()}
        if not all(labelled.isdisjoint(row.context_ids or ()) for row in rows):
            return
        example = next(iter(rows), example)
    if example and example.relevant_ids and example.context_ids:
        raise CannotCompare(
            f"No retrieved id is a labelled one, in either run. The labels have ids such as "
            f"{next(iter(example.relevant_ids))!r}, and the runs such as {example.context_ids[0]!r}. "
            "Record the same kind of id in both, or label with relevant_passages."
        )


def check_gaps(comparison: Comparison, gains: dict[str, Array], settings: Settings, failed: bool) -> list[str]:
    """Refuse to pass on missing scores that could have failed the head; return notices for the other gaps."""
    expected = np.all([side.expects_scores() for side in (*comparison.baselines, comparison.head)], axis=0)
    source, notices, worst_case = comparison.head.run.source, [], {}
    for name, metric in comparison.metrics.items():
        before, after = (~np.isnan(values[name]) & expected for values in (comparison.before, comparison.after))
        lost = np.flatnonzero(before & ~after)
        if not metric.gated or not (before | after).any():
            continue
        if not before.any():
            notices.append(f"Only the head has {name}, so it was not compared.")
        elif not after.any():
            raise CannotCompare(f"{source} has no {name}, which the baseline has. Add {metric.needs or 'that score'}.")
        elif metric.imported and 2 * (before & after).sum() < expected.sum() and not failed:
            raise CannotCompare(
                f"Only {(before & after).sum()} of {expected.sum()} questions have {name} in both runs."
            )
        elif len(lost):
            notices.append(f"The head has no {name} for {len(lost)} of the questions; they were left out of it.")
            # A judge skips a few rows of every run at random, so only the head's excess of gaps is suspect.
            excess = lost[np.argsort(-comparison.before[name][lost] * metric.sign)][(after & ~before).sum() :]
            if len(excess) >= (rule.CLEAN_SWEEP if metric.sampled and not settings.threshold else 1):
                worst_case[name] = comparison.gain(name)
                worst_case[name][excess] = (metric.worst - comparison.before[name][excess]) * metric.sign
    if failed:
        return notices
    if worst_case and any(c.status == "fail" for c in rule.assess(comparison, gains | worst_case, settings)[0]):
        raise CannotCompare(
            f"{source} lacks so many scores for {', '.join(worst_case)} that they could change the verdict. "
            "Score those rows again."
        )
    return notices
