"""Decides which findings are causes, which are their symptoms, and which merely shipped beside them."""

from ragwhy.evidence.case import MATERIAL, Case, Pair, strength
from ragwhy.evidence.finding import Finding, count
from ragwhy.evidence.probes import PROBES
from ragwhy.evidence.results import Cause, Change, Evidence
from ragwhy.metrics import Stage

EXAMPLES = 3
SIGNIFICANT = 1.7


def attribute(case: Case) -> Evidence:
    found = Evidence(hurt={mover.id: None for mover in case.gate.hurt})
    for stage, probes in PROBES.items():
        claimed: set[Pair] = set()
        for finding in filter(None, (case.once(probe) for probe in probes.values())):
            if hurt := _harm(case, stage, finding, claimed):
                found.causes.append(_cause(stage, finding, hurt))
                found.hurt |= {pair.id: found.hurt.get(pair.id) or stage for pair in hurt}
                claimed.update(finding.shown)
            elif stage == "generation" and not all(map(case.held, finding.shown)):
                found.symptoms.append(Change(stage, finding.kind, finding.summary))
            elif stage == "retrieval" and claimed.isdisjoint(finding.shown):
                found.bystanders.append(Change(stage, finding.kind, finding.summary))
    if not found.causes:
        worst = max((metric for metric in case.gate.metrics if metric.gated), key=lambda metric: metric.drop)
        summary = f"{worst.name} fell on {count(worst.worse, 'question')}, in no pattern that a probe knows"
        fix = "read the hurt questions with `ragwhy diff`."
        found.causes.append(Cause(stage=worst.stage, kind="other", confidence="low", summary=summary, fix=fix))
    found.causes.sort(key=lambda cause: -len(cause.questions))
    return found


def _harm(case: Case, stage: Stage, finding: Finding, claimed: set[Pair]) -> list[Pair]:
    """The pairs that a finding hurt, the worst first; none if it did no more harm than chance would."""
    pairs = [pair for pair in finding.shown if pair not in claimed]
    if stage == "retrieval":
        hurt = [pair for pair in pairs if pair.retrieval_loss >= MATERIAL]
        harmful = strength(pair.retrieval_loss for pair in pairs) >= SIGNIFICANT
        return sorted(hurt, key=lambda pair: -pair.retrieval_loss) if harmful else []
    hurt = [pair for pair in pairs if finding.signature == "plain" or case.held(pair)]
    needed = 0.1 if stage == "pipeline" else SIGNIFICANT
    harmful = strength([1] * len(hurt) + [-1] * len(finding.cured)) >= needed
    return sorted(hurt, key=lambda pair: -pair.answer_loss) if harmful else []


def _cause(stage: Stage, finding: Finding, hurt: list[Pair]) -> Cause:
    return Cause(
        stage=stage,
        kind=finding.kind,
        confidence="medium" if finding.signature == "faint" else "high",
        summary=finding.summary,
        evidence=finding.evidence,
        examples=[finding.example(pair) for pair in hurt[:EXAMPLES]],
        fix=finding.fix,
        questions=list(dict.fromkeys(pair.id for pair in hurt)),
        runner_up=finding.rival,
    )
