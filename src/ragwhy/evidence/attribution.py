"""Decides which findings are causes, which are their symptoms, and which are harmless changes made at the same time.

Each stage's loss goes to the finding that explains most of it. That finding's questions are then set aside, and the
rest are tested for a further cause. If retrieval got worse, generation is blamed only for questions whose passages
still contain the evidence.
"""

from collections.abc import Sequence

import numpy as np
from msgspec import structs

from ragwhy.core.garbage import collector_paused
from ragwhy.core.overlap import Array, Mask
from ragwhy.core.progress import tracked
from ragwhy.core.tracing import step
from ragwhy.evidence import bystanders
from ragwhy.evidence.case import MATERIAL, Case, Pair
from ragwhy.evidence.finding import FEW, count, example, excerpts
from ragwhy.evidence.flow import fate
from ragwhy.evidence.probes import PROBES
from ragwhy.evidence.results import Cause, Change, Confidence, Evidence, Rival
from ragwhy.evidence.stages import first_wrong
from ragwhy.evidence.weighing import MOST, Candidate, Weighed, choose, runner_up, weigh
from ragwhy.gate import MetricChange, QuestionChange
from ragwhy.metrics import Stage
from ragwhy.metrics.health import figure

ALPHA = 0.05  # The gate has already shown that something fell, so a first cause needs only the usual level.
STRICT_ALPHA = 0.01  # The gate's level applies to a vague finding, and to one that bad retrieval could produce.
DOUBT = 0.15  # Up to this p-value, a loss that no cause explains still rules out high confidence.
LEAST_MEAN_LOSS = 0.04  # A smaller mean loss is a cause only when there is no other.
LEAST_KEPT = 10  # With fewer questions that kept their evidence, a second fault in the answers could go unseen.
STILL_EXPLAINED = 0.75  # A further cause must keep this share of its loss once earlier causes' questions are set aside.
EXAMPLES = 3
_RELABEL = "restore the old ids, or update `relevant_ids` and make a new baseline."


@collector_paused()
def attribute(case: Case, hurt: Sequence[QuestionChange], proposed: Sequence[Candidate] = ()) -> Evidence:
    """`proposed` holds further findings, such as an agent's. They meet the same test as those of the probes."""
    choice = _Choice(case, [*case.once(run_probes), *proposed])
    causes = sorted(map(choice.cause, choice.named), key=lambda cause: -len(cause.questions))
    if choice.unseen_retrieval_fell:
        causes.insert(0, _other(case, hurt, [change for change in case.fallen if change.stage == "retrieval"]))
    causes = causes or [_other(case, hurt, case.fallen)]
    hints = choice.doubts
    if (renamed := case.once(_renamed_ids)) and all(cause.fix != _RELABEL for cause in causes):
        hints.append(f"Some scores fell only because {_renaming(renamed)}: {_RELABEL}")
    symptoms, harmless = choice.symptoms_and_harmless()
    return Evidence(
        causes=causes,
        symptoms=symptoms,
        bystanders=[*harmless, *bystanders.harmless_changes(case)],
        hurt=first_wrong(case, hurt),
        hints=[*hints, *bystanders.changed_settings(case), *bystanders.missing_fields(case, {c.stage for c in causes})],
    )


def run_probes(case: Case) -> list[Candidate]:
    candidates = []
    for probe in tracked("Running the probes", PROBES.values()):
        with step(probe.kind, "probe") as span:
            findings = [finding for finding in probe.find(case) if finding.mask.any()]
            for finding in findings[:1]:
                span.attributes = {"plainness": round(finding.fit, 2), "rows": int(finding.mask.sum())}
                span.content = {"summary": finding.summary, "evidence": finding.evidence}
        candidates += [(probe, finding) for finding in findings]
    return candidates


class _Choice:
    """Takes the stages in order, and names in each the findings that explain its loss."""

    def __init__(self, case: Case, candidates: Sequence[Candidate]) -> None:
        self.case, self.candidates = case, candidates
        self.named: list[Weighed] = []
        self.weighed: dict[Stage, list[Weighed]] = {}
        self.failed = {change.stage for change in case.fallen if change.status == "fail"}
        for stage in ("pipeline", "evaluation", "retrieval", "generation"):
            self._explain(stage, self._losses(stage))
        if not self.named:
            self._guess()
        self.doubts = self._doubts()

    @property
    def _retrieval_fell(self) -> bool:
        """Even a loss too small to be reported as a cause counts, since it can do much harm to the answers."""
        small_losses = (
            item.fits_kind and item.specificity and item.p_value <= STRICT_ALPHA
            for item in self.weighed.get("retrieval", ())
        )
        return self.unseen_retrieval_fell or any(n.probe.stage == "retrieval" for n in self.named) or any(small_losses)

    @property
    def unseen_retrieval_fell(self) -> bool:
        """Whether retrieval's scores failed the gate, in runs that show no passages for a probe to read."""
        explained = any(named.probe.stage in ("pipeline", "evaluation") for named in self.named)
        return "retrieval" in self.failed and not self.case.shows_retrieval and not explained

    def _losses(self, stage: Stage) -> list[Array]:
        """The stage's loss as a whole, and then on each of its metrics."""
        case = self.case
        columns = [case.stage_loss(stage), *(case.loss(metric.name) for metric in case.metrics(stage))]
        if stage == "retrieval" and (moved := case.answered & ~case.same_evidence).any():
            # Where the evidence changed, retrieval is blamed for the answers' loss above the mean where it did not.
            answers, stayed = case.stage_loss("generation"), case.answered & case.same_evidence
            columns.append(moved * (answers - max(0, answers[stayed].sum() / max(stayed.sum(), FEW))))
            columns[0] = columns[0] + MOST * columns[-1]
        return columns

    def _weigh(self, stage: Stage, columns: list[Array], unexplained: Mask) -> list[Weighed]:
        candidates = [(probe, finding) for probe, finding in self.candidates if probe.stage == stage]
        masks = [
            unexplained & f.needs if f.needs is not None and self._retrieval_fell else unexplained
            for _, f in candidates
        ]
        return weigh(self.case, candidates, columns, masks)

    def _explain(self, stage: Stage, columns: list[Array]) -> None:
        unexplained = np.ones(len(self.case.pairs), bool)
        weighed = self.weighed[stage] = self._weigh(stage, columns, unexplained)
        if stage == "pipeline":
            # The gate compares errors and latency with fixed limits, so even one failed call is a cause.
            self.named += [structs.replace(item, p_value=0, share=1) for item in weighed if item.probe.kind in PROBES]
            return
        if not any(map(self._is_proven, weighed)):
            return
        # Once the stage's loss is proved, any finding that fits its kind well may be the one that explains it.
        first = choose([item for item in weighed if item.fits_kind and item.p_value <= DOUBT])
        at_first = {item.finding: item.explained for item in weighed}
        further = [first]
        while further:
            self.named.append(choose(further))
            unexplained &= ~self.named[-1].finding.mask
            # A further cause must be specific, be unable to follow from retrieval, and explain much on other questions.
            further = [
                item
                for item in self._weigh(stage, columns, unexplained)
                if self._is_proven(item) and item.specificity and item.finding.needs is None
                if not self._is_named(item)
                if item.explained >= max(MOST * first.explained, STILL_EXPLAINED * at_first[item.finding])
            ]

    def _is_named(self, item: Weighed) -> bool:
        return any(item.probe is named.probe for named in self.named)

    def _is_proven(self, item: Weighed) -> bool:
        may_follow = self._retrieval_fell and item.finding.needs is not None and item.mean_loss < MOST
        return (
            item.fits_kind
            and item.mean_loss >= LEAST_MEAN_LOSS
            and item.p_value <= (STRICT_ALPHA if may_follow else ALPHA)
        )

    def _guess(self) -> None:
        """When no loss is both large and significant, fall back on the best finding in a stage that fell."""
        stages = self.failed or {change.stage for change in self.case.fallen}
        stages = stages | {"evaluation"}  # A changed judge or label shows in the other stages' scores.
        leads = [item for stage in sorted(stages) for item in self.weighed[stage] if item.explained > 0]
        if leads and not self.unseen_retrieval_fell:
            stage = min(leads, key=lambda item: (item.p_value > ALPHA, -item.explained)).probe.stage
            self.named.append(choose([item for item in leads if item.probe.stage == stage]))

    def _doubts(self) -> list[str]:
        """Why there may be a fault beyond those named."""
        case, stages = self.case, {named.probe.stage for named in self.named}
        if "generation" in stages and not case.shows_retrieval:
            return ["The runs show no passages, so a fault of retrieval cannot be ruled out."]
        if stages == {"retrieval"} and "generation" in self.failed and not case.answered.any():
            return ["The runs show no answers, so a second fault in them cannot be ruled out."]
        others = [item for stage, items in self.weighed.items() if stage not in stages for item in items]
        if unproven := [
            item for item in others if item.p_value <= DOUBT and item.fits_kind and item.mean_loss >= LEAST_MEAN_LOSS
        ]:
            lead = choose(unproven)
            return [f"A second fault, in {lead.probe.stage}, is neither proved nor ruled out: {lead.finding.summary}."]
        answered, kept = (
            case.questions(case.answered & case.answerable),
            case.questions(case.answered & case.answerable & case.evidence_kept),
        )
        if stages == {"retrieval"} and kept < min(LEAST_KEPT, MOST * answered):
            return [
                f"{f'Only {kept}' if kept else 'None'} of the {answered} questions kept their evidence, so a second "
                "fault in the answers cannot be ruled out. Fix this one and run again."
            ]
        return []

    def cause(self, named: Weighed) -> Cause:
        probe, finding = named.probe, named.finding
        unnamed = [item for item in self.weighed[probe.stage] if not self._is_named(item)]
        rival = runner_up(named, unnamed)
        by_question = self.case.comparison.head.mean(named.loss)[self.case.question_of]
        # Each question is represented by its worst repeat, which comes last in this order.
        rows = np.lexsort((-named.loss, -by_question))[::-1]
        rows = rows[(by_question[rows] > 0) & (named.loss[rows] >= MATERIAL)]
        hurt = {self.case.pairs[i].id: self.case.pairs[i] for i in rows.tolist()}
        pairs = sorted(hurt.values(), key=lambda pair: -by_question[pair.index])
        changed, examined = (
            self.case.questions(m) for m in (self.case.list_changed, self.case.mask(self.case.examined))
        )
        scope = f"Passages were compared in the {examined} worst-hurt of {changed} changed lists."
        return Cause(
            stage=probe.stage,
            kind=probe.kind,
            confidence=self._confidence(named, rival),
            summary=finding.summary,
            evidence=finding.evidence + [scope] * (probe.stage == "retrieval" and examined < changed),
            chart=finding.chart,
            examples=[finding.example(p) if finding.example else fate(self.case, p) for p in pairs[:EXAMPLES]],
            fix=finding.fix or probe.fix,
            questions=[pair.id for pair in pairs],
            runner_up=Rival(rival.probe.kind, rival.probe.test) if rival else None,
            signed=named.fits_kind,
        )

    def _confidence(self, named: Weighed, rival: Weighed | None) -> Confidence:
        if named.p_value > DOUBT:
            return "low"
        proved = named.p_value <= (ALPHA if named.specificity else STRICT_ALPHA)
        sure = proved and named.fits_kind and named.share >= MOST
        return "high" if sure and not rival and not self.doubts else "medium"

    def symptoms_and_harmless(self) -> tuple[list[Change], list[Change]]:
        """Two lists: the findings that are side effects of a cause, and the findings that hurt no question."""
        symptoms: list[Change] = []
        harmless, in_retrieval = [], self._retrieval_fell
        for stage, items in self.weighed.items():
            loss = self.case.stage_loss(stage)
            covered = np.any([named.finding.mask for named in self.named if named.probe.stage == stage], 0)
            for item in items:
                mask, change = item.finding.mask, Change(stage, item.probe.kind, item.finding.summary)
                proven, is_downstream = item.p_value <= ALPHA, stage == "generation" and in_retrieval
                # A proven finding whose loss lies mostly outside every cause must not go unreported.
                is_separate = proven and not is_downstream and (item.loss * ~covered).sum() >= MOST * item.explained > 0
                if not item.fits_kind or self.case.questions(mask) < FEW or (self._is_named(item) and not is_separate):
                    continue
                if proven or (is_downstream and loss[mask].sum() > MOST * np.abs(loss[mask]).sum()):
                    if item.specificity or is_separate or (is_downstream and not symptoms):
                        symptoms.append(change)
                elif stage == "retrieval" and item.specificity and not in_retrieval and item.p_value > DOUBT:
                    harmless.append(change)
        return symptoms, harmless


def _other(case: Case, hurt: Sequence[QuestionChange], fallen: Sequence[MetricChange]) -> Cause:
    """The cause for a drop that no probe explains. It says what was seen."""
    worst = max(fallen, key=lambda change: (change.status == "fail", change.share))
    pairs = {pair.id: pair for pair in case.pairs}
    moves = {pairs[change.id]: change.changes.get(worst.name) for change in hurt if change.id in pairs}
    mask = case.mask(moves)
    passages, answers = (case.questions(mask & changed) for changed in (case.list_changed, case.answer_changed))
    seen = f"Of the {count(len(moves), 'hurt question')}, {passages} got other passages and {answers} another answer."
    drop = f"{worst.name} went from {figure(worst.name, worst.baseline)} to {figure(worst.name, worst.head)}"
    cause = Cause(
        stage=worst.stage,
        kind="other",
        confidence="low",
        summary=f"{drop}, in no pattern that a probe knows",
        evidence=[seen] if moves and case.answered.any() and case.shows_retrieval else [],
        examples=[
            example(pair, f"{worst.name} {move[0]:.2f} → {move[1]:.2f}", pair.old_answer, pair.new_answer)
            for pair, move in list(moves.items())[:EXAMPLES]
            if move
        ],
        fix="read the hurt questions with `ragwhy diff`, beside the change's own diff.",
        questions=[pair.id for pair in moves],
    )
    renamed = {pair: ids for pair, ids in case.once(_renamed_ids).items() if pair in moves}
    if worst.stage == "retrieval" and len(renamed) > MOST * len(moves):
        cause.summary, cause.fix = _renaming(renamed), _RELABEL
        cause.evidence = [f"{drop}, though {len(renamed)} of {len(moves)} hurt questions get the same text as before."]
        cause.examples = [example(pair, "another id", *renamed[pair]) for pair in list(renamed)[:EXAMPLES]]
    return cause


def _renamed_ids(case: Case) -> dict[Pair, tuple[str, str]]:
    """The pairs whose retrieval scores fell on the very same passages, each with an id before and after."""
    # An id that the baseline had too belongs to a copy of the passage, and was not renamed.
    old_ids = {name for pair in case.pairs for name in pair.before.context_ids or ()}
    return {
        pair: ids
        for pair in case.where(case.worked & ~case.list_changed & (case.stage_loss("retrieval") >= MATERIAL))
        for ids in reversed(list(zip(pair.before.context_ids or (), pair.after.context_ids or (), strict=False)))
        if ids[1] not in old_ids
    }


def _renaming(renamed: dict[Pair, tuple[str, str]]) -> str:
    return "the same passages have other ids, such as {} → {}".format(*excerpts(*next(iter(renamed.values())), 120))
