"""One agent's working copy of the investigation, which gets its tested hypotheses and its final diagnosis."""

from msgspec import structs
from pydantic_ai import ModelRetry

from ragwhy.change.hunks import GitChange
from ragwhy.core.text import clip
from ragwhy.evidence import Cause
from ragwhy.evidence.case import Case
from ragwhy.evidence.columns import observe
from ragwhy.evidence.probes import PROBES
from ragwhy.investigator import hypothesis
from ragwhy.investigator.grounding import Diagnosis, KnownKind
from ragwhy.investigator.results import Investigation
from ragwhy.investigator.suspects import with_hunks_first, with_suspects
from ragwhy.metrics import Stage


class Draft:
    def __init__(
        self, case: Case, investigation: Investigation, change: GitChange | None, stage: Stage | None = None
    ) -> None:
        self.case, self.investigation, self.change = case, investigation, change
        # Other agents work on these stages at the same time, so this one may not change them.
        self._others_stages = {cause.stage for cause in investigation.causes} - {stage} if stage else set()

    def test_hypothesis(self, stage: Stage, kind: KnownKind, happened: str, fix: str, sql: str) -> str:
        """Test a cause on all rows. It passes if the rows that its query selects hold the loss.

        Args:
            stage: Where the fault is.
            kind: The kind that fits best.
            happened: What happened, in a few plain words and with no figures.
            fix: What to do about it, in one sentence.
            sql: Selects `row` where the head shows the fault, without scores, losses or row numbers. It is also run
                with the runs swapped, so "the runs differ" proves nothing: say which way.
        """
        if stage in self._others_stages:
            raise ModelRetry(f"Another agent is working on {stage}.")
        report, causes = hypothesis.check(
            self.case, self.investigation.gate, kind, stage, _headline(happened), fix, sql
        )
        if causes:
            kept = [c for c in self.investigation.causes if c.stage != stage and (c.kind != "other" or c.checked)]
            causes = observe(self.case, kept + causes)[len(kept) :]
            causes = [with_suspects(self.case, self.change, cause) if self.change else cause for cause in causes]
            self.investigation = structs.replace(
                self.investigation, causes=sorted(kept + causes, key=lambda c: -len(c.questions))
            )
        return report

    def add(self, diagnosis: Diagnosis) -> None:
        """Attach the diagnosis to a cause. It changes the kind only if it cites a row and no experiment has run."""
        causes, opinion = self.investigation.causes, diagnosis.opinion(self.case)
        its_causes = [cause for cause in causes if cause.stage not in self._others_stages] or causes
        opinion.symptoms = [
            cause.kind for cause in its_causes if cause.kind in diagnosis.symptoms and diagnosis.citations
        ]
        stage = PROBES[diagnosis.kind].stage if diagnosis.kind in PROBES else None
        target = max(
            its_causes, key=lambda c: (c.kind == diagnosis.kind, c.kind not in opinion.symptoms, c.stage == stage)
        )
        cause = structs.replace(target, opinion=opinion)
        may_rename = stage not in self._others_stages and target.kind not in (diagnosis.kind, *opinion.symptoms)
        if may_rename and diagnosis.citations and not target.experiment:
            cause = _renamed(cause, diagnosis, stage or cause.stage)
        if self.change and diagnosis.hunks:
            cause = with_hunks_first(self.case, self.change, cause, diagnosis.hunks)
            for suspect in cause.suspects:
                if opinion.together and suspect.hunk in diagnosis.hunks:
                    suspect.group, suspect.reason = diagnosis.hunks[0], "the model holds that these hunks act together"
        self.investigation = structs.replace(
            self.investigation, causes=[cause if other is target else other for other in causes]
        )


def called_symptoms(causes: list[Cause]) -> list[Cause]:
    """The causes that an agent called symptoms, if they share a hurt question with a cause that remains a cause."""
    kinds = {kind for cause in causes if cause.opinion for kind in cause.opinion.symptoms}
    explained = {name for cause in causes if cause.kind not in kinds for name in cause.questions}
    return [c for c in causes if c.kind in kinds and not c.experiment and explained.intersection(c.questions)]


def _renamed(cause: Cause, diagnosis: Diagnosis, stage: Stage) -> Cause:
    return structs.replace(
        cause,
        stage=stage,
        kind=diagnosis.kind,
        source="model",
        confidence="low" if cause.confidence == "low" else "medium",
        summary=_headline(diagnosis.happened or diagnosis.explanation) or cause.summary,
        evidence=[*cause.evidence, f"Before the model renamed it, this was {cause.kind}: {cause.summary}."],
        fix=diagnosis.fix or PROBES.get(diagnosis.kind, cause).fix,
        chart=None,
        runner_up=None,
        signed=False,
    )


def _headline(text: str) -> str:
    return clip(text, 200).rstrip(".")
