"""Proves the causes in turn. Each proved hunk or setting stays undone, and any loss that remains is diagnosed again."""

from collections.abc import Callable
from copy import copy

from msgspec import structs

from ragwhy.change.clues import Ranked
from ragwhy.change.hunks import Hunk
from ragwhy.core.errors import RagwhyError
from ragwhy.evidence import Cause
from ragwhy.evidence.attribution import attribute
from ragwhy.evidence.case import Case
from ragwhy.evidence.columns import observe
from ragwhy.evidence.finding import count
from ragwhy.evidence.results import Experiment, Status
from ragwhy.investigator.replay.proof import Cure, OutsideTheChange, Proof, Unproved
from ragwhy.investigator.replay.search import NEARLY_ALL
from ragwhy.investigator.replay.trials import PASSAGES, OutOfBudget, Parts, Trial, Trials, losses
from ragwhy.investigator.results import Replay
from ragwhy.investigator.state import Update
from ragwhy.investigator.suspects import OUTSIDE, as_suspects, ranking

_MAX_PROOFS = 4
_STAGES = ("pipeline", "evaluation", "retrieval", "generation")  # A fault in an earlier stage hides one in a later.
_DIAGNOSIS_FIELDS = ("stage", "kind", "confidence", "summary", "evidence", "chart", "examples", "signed", "source")
_STATUSES = ("confirmed", "unproved", "untested", "refuted")  # Causes are reported in this order.


class Inquiry:
    def __init__(self, case: Case, trials: Trials, causes: list[Cause]) -> None:
        self._case, self.trials = case, trials
        self._causes, self._demoted = list(map(copy, causes)), list[Cause]()
        self._replay = Replay(budget=0)
        self.undone: Parts = frozenset()  # The cures so far.
        self.current = Trial({}, trials.recorded)  # The head, with those parts undone.

    def run(self, report: Callable[[Update], object]) -> Update:
        """`report` gets the findings along the way, so that an interruption loses none."""
        waiting = sorted(self._causes, key=lambda cause: _STAGES.index(cause.stage))
        report(self._update())
        for _ in range(_MAX_PROOFS):
            undone_before = self.undone
            try:
                self._prove(waiting.pop(0))
            except (OutOfBudget, RagwhyError) as error:
                is_budget = isinstance(error, OutOfBudget)
                self._replay.findings.append(str(error) if is_budget else f"The app could not be replayed: {error}")
                break
            report(self._update())
            if self.undone != undone_before:
                waiting = self._remaining_causes(waiting)
            if not waiting or self.undone in self.trials.errors:
                break
        if self.undone:
            self._sum_up()
        return self._update()

    def _update(self) -> Update:
        untested = Experiment("untested", "No experiment was run on this.")
        tested = [(cause.experiment or untested, cause) for cause in self._causes]
        tested.sort(key=lambda pair: _STATUSES.index(pair[0].status))
        causes = [structs.replace(cause, experiment=experiment) for experiment, cause in tested]
        replay = structs.replace(self._replay, findings=self._replay.findings.copy())
        return Update(causes=causes, demoted=self._demoted.copy(), replay=replay)

    def _prove(self, cause: Cause) -> None:
        trials, proof = self.trials, Proof(self.trials, self.undone, self.current, cause)
        if not proof.hurt:
            return self._record(cause, "untested", "None of its questions got worse by a measure that can be replayed.")
        ranked = ranking(self.current.case, trials.change, cause) if trials.change else []
        suspects: list[Parts] = [frozenset([name]) for name in trials.settings]
        suspects += [frozenset(item.hunks) for item in ranked]
        if not (suspects := [rest for suspect in suspects if (rest := suspect - self.undone)]):
            hint = "" if trials.change else " --change REV names the hunks."
            return self._swap_passages(cause, "untested", f"No hunk or recorded setting is left to undo.{hint}")
        runs_before = trials.runs
        try:
            cure = proof.run(suspects, _commits(ranked, self.undone))
        except OutOfBudget:
            if trials.runs > runs_before:
                self._record(cause, "unproved", "The budget ran out before the experiments had decided.")
            raise
        except OutsideTheChange as outcome:
            cause.suspects = []
            return self._swap_passages(cause, "unproved", str(outcome))
        except Unproved as outcome:
            return self._record(cause, "unproved", str(outcome))
        self._diagnose_alone(cause, cure)
        self._confirm(cause, cure, ranked)
        self.undone, self.current = self.undone | cure.parts, cure.trial
        return None

    def _swap_passages(self, cause: Cause, status: Status, result: str) -> None:
        """With nothing to undo, answering from the baseline's passages can still show which stage is at fault."""
        proof = Proof(self.trials, self.undone, self.current, structs.replace(cause, stage="generation"))
        if proof.hurt and self._case.has_text and self.trials.runner.takes_contexts():
            try:
                restores = proof.restores(proof.run([frozenset([PASSAGES])], []).trial.case, proof.hurt)
            except OutsideTheChange:
                status, result = "unproved", f"{result} With the baseline's passages, its answers stay hurt."
            except Unproved:
                status = "unproved"
            else:
                status = "confirmed" if cause.stage == "retrieval" else "refuted"
                result += f" Handing the generator the baseline's passages {restores} hurt answers."
        self._record(cause, status, result)

    def _is_reported(self, cause: Cause) -> bool:
        """Whether the cause is in the report. One that surfaced after an earlier cure is added only once proved."""
        return any(cause is reported for reported in self._causes)

    def _record(self, cause: Cause, status: Status, result: str) -> None:
        if self._is_reported(cause):
            cause.experiment = Experiment(status, result)
            cause.confidence = "low" if status == "refuted" else cause.confidence
        elif cause.confidence == "high":
            self._replay.findings.append(f"With the cause undone, {cause.summary}. Nothing was proved to cause that.")

    def _diagnose_alone(self, cause: Cause, cure: Cure) -> None:
        """Diagnose again, with the cured head as the baseline, so that the runs differ only in the cure."""
        pair = self.trials.between(cure.trial, self.current)
        verdict = self.trials.verdict(pair)
        if not verdict or verdict.passed or cause.checked:
            return
        pair = Case(pair.comparison, verdict.metrics)
        causes = observe(pair, attribute(pair, verdict.hurt).causes)
        alone = min(causes, key=lambda other: (other.kind != cause.kind, _STAGES.index(other.stage)))
        # To save money, the cure may have run on only some questions. Such a run must not change the cause's kind.
        is_complete = len(cure.trial.rows) >= len(self.trials.sample.names)
        if alone.kind != cause.kind and alone.signed and is_complete and cure.parts != self.trials.parts:
            for field in _DIAGNOSIS_FIELDS:
                setattr(cause, field, getattr(alone, field))
        if alone.kind == cause.kind and alone.signed and not alone.runner_up:
            cause.confidence = "high"

    def _confirm(self, cause: Cause, cure: Cure, ranked: list[Ranked]) -> None:
        reasons = {hunk: item.reason for item in ranked for hunk in item.hunks if hunk in cure.parts}
        earlier_reasons = {suspect.hunk: suspect.reason for suspect in cause.suspects}
        reason = next((earlier_reasons.get(hunk.number, text) for hunk, text in reasons.items()), "")
        proved = [structs.replace(suspect, status="confirmed") for suspect in as_suspects(list(reasons), reason)]
        self._replay.culprits = self._replay.culprits + sorted(part for part in cure.parts if isinstance(part, str))
        # What remains after a partial cure is often more of the same fault, so causes of one kind are merged.
        merged = next((other for other in self._causes if other.kind == cause.kind and _is_proved(other)), cause)
        self._causes = [other for other in self._causes if other.kind != cause.kind] + [merged]
        earlier = merged.experiment.result if merged.experiment and _is_proved(merged) else None
        merged.suspects = merged.proved_hunks + proved
        merged.experiment = Experiment("confirmed", f"{earlier}; then {cure.result}" if earlier else cure.result)
        merged.evidence, merged.outside = [line for line in merged.evidence if line != OUTSIDE], []
        # A kind's usual advice only guesses where the fault is, so the proved place replaces it.
        merged.runner_up, merged.fix = None, f"undo the change to {self.trials.describe(cure.parts)}, or mend it there."

    def _demote(self, cause: Cause) -> None:
        """A cause that goes away with another's cure is a symptom of that one."""
        self._causes = [other for other in self._causes if other is not cause]
        self._demoted.append(cause)

    def _remaining_causes(self, waiting: list[Cause]) -> list[Cause]:
        """The causes still to prove: those in `waiting` that survived the cures so far, and any that now surface."""
        remaining = []
        for cause in filter(self._is_reported, waiting):
            before, after = losses(self.trials.recorded, cause.stage), losses(self.current.case, cause.stage)
            names = [name for name in cause.questions if name in before]
            if sum(2 * after[name] < before[name] for name in names) >= NEARLY_ALL * len(names) > 0:
                self._demote(cause)
            else:
                remaining.append(cause)
        verdict = self.trials.verdict(self.current.case)
        if verdict and not verdict.passed:
            for cause in attribute(Case(self.current.case.comparison, verdict.metrics), verdict.hurt).causes:
                if same_stage := next((other for other in remaining if other.stage == cause.stage), None):
                    same_stage.questions = list(dict.fromkeys(same_stage.questions + cause.questions))
                else:
                    remaining.append(cause)
        return sorted(remaining, key=lambda cause: _STAGES.index(cause.stage))

    def _sum_up(self) -> None:
        verdict, others = self.trials.verdict(self.current.case), self.trials.parts - self.undone
        asked, total = len(self.current.rows), len(self._case.comparison.questions)
        finding = "With the cause undone" + f", tried on {asked} of the {total} questions," * (asked < total)
        finding += " the gate passes" if verdict and verdict.passed else " the gate still does not pass"
        if verdict and verdict.passed and not verdict.inconclusive:
            for cause in [cause for cause in self._causes if not _is_proved(cause)]:
                # Replay does not run the judge, so a pass says nothing about its scores.
                if cause.stage != "evaluation" and not self._case.metrics(cause.stage, judged=True):
                    self._demote(cause)
            if others:
                cleared = self._replay.cleared = [name for name in self.trials.settings if name in others]
                finding += f", which clears {count(len(others), 'other change' if cleared else 'other hunk')}"
        self._replay.findings.append(f"{finding}.")


def _is_proved(cause: Cause) -> bool:
    return cause.experiment is not None and cause.experiment.status == "confirmed"


def _commits(ranked: list[Ranked], undone: Parts) -> list[Parts]:
    """The hunks of each commit, if there are several commits. The one with the likeliest hunk comes first."""
    by_commit: dict[str | None, set[Hunk]] = {}
    for hunk in (hunk for item in ranked for hunk in item.hunks if hunk not in undone):
        by_commit.setdefault(hunk.commit, set()).add(hunk)
    return list(map(frozenset, by_commit.values())) if len(by_commit) > 1 else []
