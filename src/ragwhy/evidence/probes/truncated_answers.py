"""Answers stop early."""

from statistics import median

from ragwhy.evidence.case import Case, Pair
from ragwhy.evidence.finding import Finding, count, example
from ragwhy.evidence.results import Example
from ragwhy.metrics.defects import length_cap


def probe(case: Case) -> Finding | None:
    shown = [pair for pair in case.answered if pair.defects[1] == "cut off" != pair.defects[0]]
    if not shown:
        return None
    cap = length_cap([pair.after.answer or "" for pair in shown])
    was, now = median(len(p.before.answer or "") for p in shown), median(len(p.after.answer or "") for p in shown)
    return Finding(
        kind="truncated_answers",
        summary=f"answers stop at about {cap}" if cap else f"{count(len(shown), 'answer')} break off unfinished",
        evidence=[
            f"{len(shown)} of {len(case.answered)} are cut off; they went from {was:.0f} characters to {now:.0f}."
        ],
        fix="raise the limit on output tokens, and check for code that slices the answer."
        if cap
        else "check the stop sequences, and whether a stream is closed before its end.",
        shown=shown,
        cured=[pair for pair in case.answered if pair.defects[0] == "cut off" != pair.defects[1]],
        example=_show,
        signature="plain",
    )


def _show(pair: Pair) -> Example:
    answer = pair.after.answer or ""
    ending = answer if len(answer) < 180 else f"…{answer[-160:]}"
    return example(pair, f"stops after {len(answer)} characters", pair.before.answer, ending)
