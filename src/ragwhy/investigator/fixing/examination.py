"""Tests a patch in the copy of the checkout. Code alone decides whether it is accepted."""

from collections.abc import Sequence

from msgspec import structs

from ragwhy import gate
from ragwhy.change.patch import Edits
from ragwhy.core.errors import CannotCompare, SettingsError
from ragwhy.evidence import Cause
from ragwhy.evidence.case import MATERIAL, Case
from ragwhy.investigator import briefing
from ragwhy.investigator.replay.trials import Trial, Trials, losses
from ragwhy.targets.process import Crashed

_ENOUGH = 0.75  # A patch must win back this share of the loss that undoing the guilty hunks wins back.
_ENOUGH_UNSEEN = 0.5  # The same on the questions kept from the agent, which are few and so noisier.
_MAX_SEEN, _SHOWN = 12, 3  # The hurt questions that the agent may see, and how many one message shows.


class Rejected(Exception):
    """The patch failed. The agent reads the message, so it must not quote a question that is kept from the agent."""


class Examination:
    """`cured` is the head with the guilty hunks undone, which a patch is measured against."""

    def __init__(self, trials: Trials, causes: Sequence[Cause], cured: Trial) -> None:
        self.trials, self._stages = trials, {cause.stage for cause in causes}
        self._head_loss, self._cured_loss = self._losses(trials.recorded), self._losses(cured.case)
        gains = {name: self._head_loss[name] - self._cured_loss[name] for name in cured.rows}
        hurt = [name for name, gain in gains.items() if name in trials.hurt and gain >= MATERIAL]
        self.seen = [name for place, name in enumerate(hurt) if place % 3 != 2][:_MAX_SEEN]
        self._hurt, self._unseen = hurt, [name for name in hurt if name not in self.seen]

    def rows(self, case: Case, names: Sequence[str]) -> str:
        pairs = [pair for pair in case.pairs if pair.id in names]
        return "\n".join(briefing.difference(case, pair, 400) for pair in pairs[:_SHOWN])

    def try_on_seen(self, edits: Edits) -> None:
        """The cheap first step, whose failures the agent may read in full."""
        trial = self._run(edits, self.seen, None)
        if self._won_back(trial, self.seen) < _ENOUGH:
            loss = self._losses(trial.case)
            still = [name for name in self.seen if 2 * loss[name] > self._head_loss[name]]
            shown = self.rows(trial.case, still)
            raise Rejected(
                f"{len(still)} of {len(self.seen)} hurt questions are still hurt. Against the baseline:\n{shown}"
            )

    def accept(self, edits: Edits) -> str:
        """Test on every question, reusing no recorded reply. Returns a phrase for the report, or raises Rejected."""
        trials, names, settings = self.trials, self.trials.sample.names, self.trials.runner.settings
        if settings.check:
            try:
                trials.runner.check(edits)
            except Crashed as error:
                raise Rejected(str(error)) from None
        trial = self._run(edits, names, trials.runner.new_draw())
        if self._won_back(trial, self._hurt) < _ENOUGH or self._won_back(trial, self._unseen) < _ENOUGH_UNSEEN:
            raise Rejected("On fresh draws of all the hurt questions, too few of them recover.")
        rules = structs.replace(settings, golden=None, sample=None)
        try:
            verdict = gate.decide(trials.sample.compare(trial.rows, rules), rules)
        except (CannotCompare, SettingsError) as error:
            raise Rejected(f"The gate cannot judge it: {error}") from None
        if not verdict.passed:
            raise Rejected(f"On all the questions the gate still fails: {verdict.reasons[0]}.")
        and_check = ", and so does --check" if settings.check else ""
        return f"the gate passes on fresh draws of {len(names)} questions{and_check}"

    def _run(self, edits: Edits, names: Sequence[str], draw: int | None) -> Trial:
        trial = self.trials.run(frozenset(), names, draw, edits=edits)
        if trial is None:
            raise Rejected(f"The app crashed: {self.trials.errors.pop(frozenset())}")
        if failed := len(names) - len(trial.rows):
            raise Rejected(f"{failed} of {len(names)} questions now fail with an error.")
        return trial

    def _losses(self, case: Case) -> dict[str, float]:
        by_stage = [losses(case, stage) for stage in self._stages]
        return {name: sum(each[name] for each in by_stage) for name in by_stage[0]}

    def _won_back(self, trial: Trial, names: Sequence[str]) -> float:
        loss = self._losses(trial.case)
        possible = sum(self._head_loss[name] - max(self._cured_loss[name], 0) for name in names)
        return sum(self._head_loss[name] - loss[name] for name in names) / possible if possible > 0 else 1.0
