"""It declines although the evidence was retrieved."""

from collections import Counter

from ragwhy.evidence.case import Case
from ragwhy.evidence.finding import Finding, answers, count
from ragwhy.text import clip


def probe(case: Case) -> Finding | None:
    due = [pair for pair in case.working if not pair.excused]
    shown = [pair for pair in due if pair.said[1].refused and not pair.said[0].refused]
    if not shown:
        return None
    wording, times = Counter(clip(pair.after.answer or "", 100) for pair in shown).most_common(1)[0]
    evidence = [f"{sum(map(case.held, shown))} of them still get the passages that the baseline answered from."]
    return Finding(
        kind="refusals",
        summary=f"{count(len(shown), 'question')} that had an answer {'is' if len(shown) == 1 else 'are'} now declined",
        evidence=[*evidence, f'{times} × "{wording}"'] if times > 1 and wording else evidence,
        fix="look for a stricter prompt, guardrail or threshold, and check that the passages reach the prompt.",
        shown=shown,
        cured=[pair for pair in due if pair.said[0].refused and not pair.said[1].refused],
        counts=case.held,
        example=answers("now declined"),
    )
