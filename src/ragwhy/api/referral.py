"""Refers rewritten answers to the judge, where the keyless scores cannot settle the verdict."""

import numpy as np
from msgspec import structs

from ragwhy import gate
from ragwhy.core.errors import CannotCompare, EvaluatorError
from ragwhy.core.overlap import Mask
from ragwhy.core.run import Run
from ragwhy.core.settings import Settings
from ragwhy.gate import Comparison, Gate, rewording
from ragwhy.gate.limits import limit_for
from ragwhy.metrics import lexical

MOST_QUESTIONS = 1000
CLEAR_DROP = 0.1  # A drop in word overlap this large cannot be mere rewording, so it needs no judge.
MIN_JUDGED_SHARE = 0.9  # If the judge scores fewer of the rows than this, it counts as down.
KEYLESS_COUNTERPART = {"faithfulness": lexical.FAITHFULNESS.name, "answer_correctness": lexical.CORRECTNESS.name}


def refer(comparison: Comparison, verdict: Gate, settings: Settings) -> tuple[Comparison, Gate]:
    """The comparison with the judge's scores and its verdict, or else the keyless ones with a notice."""
    rewritten = rewording.rewritten(comparison)
    if not rewritten.any() or _is_settled(comparison, verdict, settings):
        return comparison, verdict
    answers = f"{rewritten.sum()} rewritten answer{'s' * int(rewritten.sum() > 1)}"
    if settings.evaluator != "auto" or not (settings.judge_model or settings.model):
        why = "--judge-model MODEL has them judged" if settings.evaluator == "auto" else "the judge is turned off"
    elif rewritten.sum() > MOST_QUESTIONS:
        why = f"above {MOST_QUESTIONS:,}, that takes --evaluator judge"
    else:
        try:
            # Unchanged answers are judged too if a keyless score fell, since new passages may no longer support them.
            fell = [np.nan_to_num(comparison.gain(name)) < 0 for name in KEYLESS_COUNTERPART.values()]
            to_judge = rewritten | np.any(fell, axis=0)
            judged = _with_judgements(comparison, to_judge, settings)
            final = gate.decide(judged, settings)
            final.notices.append(
                f"The judge graded {to_judge.sum()} changed answers in place of word overlap; "
                "the others count as right. --evaluator lexical turns that off."
            )
            return judged, final
        except (EvaluatorError, CannotCompare) as error:
            verdict.notices.append(f"No one judged {answers}, so the keyless verdict stands. {error}")
            return comparison, verdict
    if verdict.passed:
        verdict.notices.append(f"No one judged {answers}, and word overlap misses some harm in those: {why}.")
    return comparison, verdict


def _is_settled(comparison: Comparison, verdict: Gate, settings: Settings) -> bool:
    """Whether the answers already have a judge's scores, or the gate failed for more than a small drop in overlap."""
    scored = [metric for metric in comparison.measured() if metric.imported and metric.stage == "generation"]
    if any(metric.gated or metric.name in KEYLESS_COUNTERPART for metric in scored) or comparison.edited:
        return True
    if not any(change.gated and change.name in KEYLESS_COUNTERPART.values() for change in verdict.metrics):
        return True
    return any(
        change.name not in KEYLESS_COUNTERPART.values()
        or change.share > CLEAR_DROP
        or any(limit_for(change, limits) is not None for limits in (settings.threshold, settings.floor))
        for change in (*verdict.metrics, *verdict.slices)
        if change.status == "fail"
    )


def _with_judgements(comparison: Comparison, to_judge: Mask, settings: Settings) -> Comparison:
    """The comparison with the judge's metrics gated in place of their keyless counterparts."""
    from ragwhy.judges import judge_runs

    sides = [comparison.baselines[0], comparison.head]
    indices_by_side = [np.flatnonzero(to_judge[side.question_of]).tolist() for side in sides]
    runs = [Run([side.scored.rows[i] for i in indices]) for side, indices in zip(sides, indices_by_side, strict=True)]
    metrics, scores, new_sides = dict(comparison.metrics), [dict(comparison.before), dict(comparison.after)], []
    for side, indices, run, by_question in zip(sides, indices_by_side, judge_runs(runs, settings), scores, strict=True):
        rows, values = list(side.scored.rows), dict(side.scored.values)
        for index, row in zip(indices, run.rows, strict=True):
            rows[index] = row
        for name, keyless in KEYLESS_COUNTERPART.items():
            scorable = ~np.isnan(values[keyless])
            if not (scorable[indices].any() and comparison.metrics[keyless].gated):
                continue
            grades = np.ones(len(rows))
            grades[indices] = np.array([row.scores.get(name) for row in run.rows], float)
            if np.mean(~np.isnan(grades[indices][scorable[indices]])) < MIN_JUDGED_SHARE:
                raise EvaluatorError(f"The judge left too many rows without {name}.")
            values[name] = np.where(scorable, grades, np.nan)
            by_question[name] = side.mean(values[name])
            metrics[name] = structs.replace(comparison.metrics[keyless], name=name)
            metrics[keyless] = structs.replace(metrics[keyless], gated=_has_limit(keyless, settings))
        scored = structs.replace(side.scored, rows=rows, values=values, metrics=metrics)
        new_sides.append(structs.replace(side, scored=scored))
    if scores[0].keys() != scores[1].keys() or metrics.keys() == comparison.metrics.keys():
        raise EvaluatorError("The judge needs passages or a reference in both runs.")
    baselines = [new_sides[0], *comparison.baselines[1:]]
    return structs.replace(
        comparison, baselines=baselines, head=new_sides[1], metrics=metrics, before=scores[0], after=scores[1]
    )


def _has_limit(name: str, settings: Settings) -> bool:
    """Whether the user gated this metric by name. It then stays gated beside the judge's."""
    return name in (*settings.gate, *settings.threshold, *settings.floor)
