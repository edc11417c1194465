"""The steps of the graph's cycle: prove a cause, keep its cure, and diagnose what is left."""

from copy import copy

from msgspec import structs

from ragwhy.change.clues import Ranked
from ragwhy.change.hunks import Hunk
from ragwhy.core.errors import RagwhyError
from ragwhy.evidence import Cause, Change
from ragwhy.evidence.attribution import attribute
from ragwhy.evidence.case import MATERIAL, Case
from ragwhy.evidence.columns import observe
from ragwhy.evidence.finding import count
from ragwhy.evidence.results import Experiment, Status
from ragwhy.gate.statistics import z_score
from ragwhy.investigator.replay.proof import Cure, Proof, Unproved
from ragwhy.investigator.replay.search import AS_GOOD, PROVED
from ragwhy.investigator.replay.trials import PASSAGES, OutOfBudget, Parts, Trial, Trials, losses
from ragwhy.investigator.results import Investigation, Replay
from ragwhy.investigator.state import Update
from ragwhy.investigator.suspects import OUTSIDE, as_suspects, ranking

_MOST_FAULTS = 4
_ORDER = ("pipeline", "evaluation", "retrieval", "generation")  # An earlier stage's fault hides a later one's.
_DIAGNOSIS = ("stage", "kind", "confidence", "summary", "evidence", "chart", "examples", "signed", "source")
_STATUSES = ("confirmed", "unproved", "untested", "refuted")


class Inquiry:
    """How far the cycle has come. It travels in the graph's state."""

    def __init__(self, case: Case, trials: Trials, found: Investigation) -> None:
        self._case, self.trials = case, trials
        self._causes, self._symptoms = list(map(copy, found.causes)), list(found.symptoms)
        self._replay = Replay(budget=0)
        self.undone: Parts = frozenset()
        self.now = Trial({}, trials.recorded)  # The head, with the cures so far.
        self._waiting = sorted(self._causes, key=lambda cause: _ORDER.index(cause.stage))
        self._turns_left, self._has_new_cure = _MOST_FAULTS, False

    @property
    def is_open(self) -> bool:
        return bool(self._waiting and self._turns_left and self.undone not in self.trials.errors)

    def prove_next(self) -> None:
        self._turns_left, self._has_new_cure = self._turns_left - 1, False
        try:
            self._has_new_cure = self._prove(self._waiting.pop(0))
        except OutOfBudget as error:
            self._stop(str(error))
        except RagwhyError as error:
            self._stop(f"The app could not be replayed: {error}")

    def diagnose_the_rest(self) -> None:
        if self._has_new_cure:
            self._waiting = self._what_is_left(self._waiting)
        if self.undone and not self.is_open:
            self._sum_up()

    def update(self) -> Update:
        untested = Experiment("untested", "No experiment was run on this.")
        tested = [(cause.experiment or untested, cause) for cause in self._causes]
        tested.sort(key=lambda pair: _STATUSES.index(pair[0].status))
        causes = [structs.replace(cause, experiment=experiment) for experiment, cause in tested]
        replay = structs.replace(self._replay, findings=self._replay.findings.copy())
        return Update(causes=causes, symptoms=self._symptoms.copy(), replay=replay)

    def _stop(self, why: str) -> None:
        self._replay.findings.append(why)
        self._waiting = []

    def _prove(self, cause: Cause) -> bool:
        trials, proof = self.trials, Proof(self.trials, self.undone, self.now, cause)
        ranked = ranking(self.now.case, trials.change, cause) if trials.change else []
        suspects: list[Parts] = [
            *(frozenset([name]) for name in trials.settings),
            *(frozenset(item.hunks) for item in ranked),
        ]
        suspects = [left for suspect in suspects if (left := suspect - self.undone)]
        if not proof.hurt:
            return self._record(cause, "untested", "None of its questions got worse by a measure that can be replayed.")
        if not suspects:
            nothing = "No hunk or recorded setting is left to undo." + " --change REV names the hunks." * (
                not trials.change
            )
            return self._swap_passages(cause, Experiment("untested", nothing))
        started = trials.runs
        try:
            cure = proof.run(suspects, _commits(ranked, self.undone))
        except OutOfBudget:
            if trials.runs > started:
                self._record(cause, "unproved", "The budget ran out before the experiments had decided.")
            raise
        except Unproved as unproved:
            cause.suspects = [] if unproved.clears else cause.suspects
            result = Experiment("unproved", str(unproved))
            return (
                self._swap_passages(cause, result)
                if unproved.clears
                else self._record(cause, "unproved", result.result)
            )
        self._diagnose_alone(cause, cure)
        self._confirm(cause, cure, ranked)
        self.undone, self.now = self.undone | cure.parts, cure.fixed
        return True

    def _swap_passages(self, cause: Cause, otherwise: Experiment) -> bool:
        """With nothing to undo, the baseline's passages can still show which stage is at fault."""
        answers = Proof(self.trials, self.undone, self.now, structs.replace(cause, stage="generation"))
        if not (answers.hurt and self._case.has_text and self.trials.runner.takes_contexts()):
            return self._record(cause, otherwise.status, otherwise.result)
        swap: Parts = frozenset([PASSAGES])
        try:
            restored = answers.restores(answers.run([swap], []).fixed.case, answers.hurt)
        except Unproved as unproved:
            stays = " With the baseline's passages, its answers stay hurt." * unproved.clears
            return self._record(cause, "unproved", otherwise.result + stays)
        result = f"{otherwise.result} Handing the generator the baseline's passages {restored} hurt answers."
        return self._record(cause, "confirmed" if cause.stage == "retrieval" else "refuted", result)

    def _record(self, cause: Cause, status: Status, result: str) -> bool:
        if any(cause is known for known in self._causes):
            cause.experiment = Experiment(status, result)
            cause.confidence = "low" if status == "refuted" else cause.confidence
        elif cause.confidence == "high":
            self._replay.findings.append(f"With the cause undone, {cause.summary}. Nothing was proved to cause that.")
        return False

    def _diagnose_alone(self, cause: Cause, cure: Cure) -> None:
        """Compare the head with and without the guilty part, a pair that no other change blurs."""
        pair = self.trials.between(cure.fixed, self.now)
        verdict = self.trials.verdict(pair)
        if not verdict or verdict.passed or cause.checked:
            return
        pair = Case(pair.comparison, verdict.metrics)
        seen = observe(pair, attribute(pair, verdict.hurt).causes)
        alone = min(seen, key=lambda other: (other.kind != cause.kind, _ORDER.index(other.stage)))
        # Where calls are paid for, the cure ran on a few questions, and such a patchwork must not rename a cause.
        is_whole = len(cure.fixed.rows) >= len(self.trials.sample.names)
        if alone.kind != cause.kind and alone.signed and is_whole and cure.parts != self.trials.parts:
            for field in _DIAGNOSIS:
                setattr(cause, field, getattr(alone, field))
        if alone.kind == cause.kind and alone.signed and not alone.runner_up:
            cause.confidence = "high"

    def _confirm(self, cause: Cause, cure: Cure, ranked: list[Ranked]) -> None:
        reasons = {hunk: item.reason for item in ranked for hunk in item.hunks if hunk in cure.parts}
        said = {suspect.hunk: suspect.reason for suspect in cause.suspects}
        reason = next((said.get(hunk.number, text) for hunk, text in reasons.items()), "")
        proved = [structs.replace(suspect, status="confirmed") for suspect in as_suspects(list(reasons), reason)]
        self._replay.culprits = self._replay.culprits + sorted(part for part in cure.parts if isinstance(part, str))
        # What is left after a partial fix is often more of the same fault.
        alike = [known for known in self._causes if known.kind == cause.kind]
        same = next(filter(_is_proved, alike), cause)
        self._causes = [known for known in self._causes if known.kind != cause.kind] + [same]
        earlier = same.experiment.result if same.experiment and _is_proved(same) else None
        same.suspects = same.proved_hunks + proved
        same.experiment = Experiment("confirmed", f"{earlier}; then {cure.result}" if earlier else cure.result)
        same.evidence, same.outside = [line for line in same.evidence if line != OUTSIDE], []
        # The advice of a kind is a guess at where the fault lies, and the proof knows.
        same.runner_up, same.fix = None, f"undo the change to {self.trials.describe(cure.parts)}, or mend it there."

    def _drop(self, cause: Cause) -> None:
        """What another cause's cure also cures is its symptom."""
        self._causes = [known for known in self._causes if known is not cause]
        self._symptoms.append(Change(cause.stage, cause.kind, cause.summary))

    def _what_is_left(self, waiting: list[Cause]) -> list[Cause]:
        """The causes that outlived the fix, and those that it uncovered."""
        left = []
        for cause in (cause for cause in waiting if any(cause is known for known in self._causes)):
            was, now = losses(self.trials.recorded, cause.stage), losses(self.now.case, cause.stage)
            own = [name for name in cause.questions if name in was]
            if sum(2 * now[name] < was[name] for name in own) >= AS_GOOD * len(own) > 0:
                self._drop(cause)
            else:
                left.append(cause)
        verdict = self.trials.verdict(self.now.case)
        if verdict and not verdict.passed:
            for cause in attribute(Case(self.now.case.comparison, verdict.metrics), verdict.hurt).causes:
                if known := next((known for known in left if known.stage == cause.stage), None):
                    known.questions = list(dict.fromkeys(known.questions + cause.questions))
                else:
                    left.append(cause)
        return sorted(left, key=lambda cause: _ORDER.index(cause.stage))

    def _sum_up(self) -> None:
        verdict, others = self.trials.verdict(self.now.case), self.trials.parts - self.undone
        asked, size = len(self.now.rows), len(self._case.comparison.questions)
        said = "With the cause undone" + f", tried on {asked} of the {size} questions," * (asked < size)
        said += " the gate passes" if verdict and verdict.passed else " the gate still does not pass"
        is_cured = verdict and verdict.passed and not verdict.inconclusive
        for cause in (cause for cause in self._causes if is_cured and not _is_proved(cause)):
            # A judge's scores are not made again, so a pass says nothing about them.
            if cause.stage != "evaluation" and not self._case.metrics(cause.stage, judged=True):
                self._drop(cause)
        if is_cured and others:
            self._replay.cleared = [name for name in self.trials.settings if name in others]
            said += f", which clears {count(len(others), 'other change' if self._replay.cleared else 'other hunk')}"
        was, now = (
            {p.id: p.retrieval_loss + p.answer_loss + bool(p.after.error) for p in case.pairs}
            for case in (self.trials.recorded, self.now.case)
        )
        # A question is harmed only if it ends below both runs. A plain reversal is the baseline, and can harm none.
        moves = [now[name] - max(was[name], 0) for name in self.now.rows if was[name] < MATERIAL]
        harmed = sum(move >= 2 * MATERIAL for move in moves)
        if others and harmed and z_score(moves) >= PROVED:
            said += f". It harms {harmed} of the {len(moves)} others"
        self._replay.findings.append(f"{said}.")


def _is_proved(cause: Cause) -> bool:
    return cause.experiment is not None and cause.experiment.status == "confirmed"


def _commits(ranked: list[Ranked], undone: Parts) -> list[Parts]:
    """Each commit's hunks, in the order of their likeliest one."""
    by_commit: dict[str | None, set[Hunk]] = {}
    for hunk in (hunk for item in ranked for hunk in item.hunks if hunk not in undone):
        by_commit.setdefault(hunk.commit, set()).add(hunk)
    return list(map(frozenset, by_commit.values())) if len(by_commit) > 1 else []
