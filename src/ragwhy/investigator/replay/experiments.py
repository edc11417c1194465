"""The experiments of one investigation. The supervisor, the proof and the fix share their budget."""

from functools import cached_property

from msgspec import structs

from ragwhy.change.hunks import Hunk
from ragwhy.core.progress import log
from ragwhy.evidence import Cause
from ragwhy.evidence.case import Case
from ragwhy.gate import Gate
from ragwhy.investigator.replay.proof import Proof
from ragwhy.investigator.replay.trials import Trial, Trials
from ragwhy.investigator.results import Replay
from ragwhy.recorder.tape import cost_of
from ragwhy.targets.runner import Runner


class Experiments:
    def __init__(self, case: Case, verdict: Gate, runner: Runner) -> None:
        self._case, self._runner, self._hurt = case, runner, {moved.id for moved in verdict.hurt}

    @cached_property
    def trials(self) -> Trials:
        trials = Trials(self._case, self._runner, self._hurt)
        log.getChild("cost").info(_estimate(trials))
        return trials

    def try_undoing(self, causes: list[Cause], names: list[str]) -> str:
        """One experiment that an agent chose. Raises ValueError for a setting or hunk that did not change."""
        trials = self.trials
        parts = {str(part.number) if isinstance(part, Hunk) else part: part for part in trials.parts}
        if not set(names) <= parts.keys():
            hunks = f"hunks 1 to {len(trials.change.hunks)}" if trials.change else ""
            raise ValueError(f"What changed is: {', '.join(filter(None, [*trials.settings, hunks])) or 'nothing'}")
        proofs = [Proof(trials, frozenset(), Trial({}, trials.recorded), cause) for cause in causes]
        asked = [proof.hurt[:10] for proof in proofs]
        questions = list(dict.fromkeys(question for each in asked for question in each))
        trial = trials.run(frozenset(parts[name] for name in names), questions)
        if trial is None:
            return "The app crashed, which shows nothing. Other hunks may have to be undone with these."
        results = zip(causes, proofs, asked, strict=True)
        return " ".join(
            f"It {proof.restores(trial.case, hurt)} hurt by {cause.kind}." for cause, proof, hurt in results
        )

    def with_spending(self, replay: Replay) -> Replay:
        trials = self.trials
        runs, budget = (trials.runs, trials.max_runs) if trials.max_calls is None else (None, trials.max_calls)
        return structs.replace(replay, calls=trials.calls, runs=runs, budget=budget)

    def stop(self) -> None:
        """Stop the app. Another thread may call this."""
        self._runner.place.stop()


def _estimate(trials: Trials) -> str:
    limit = f"{trials.max_runs} runs" if trials.max_calls is None else f"{trials.max_calls} calls"
    plan = f"Replaying in at most {limit}, on up to {len(trials.sample.names)} questions at a time"
    if not (calls := [call for row in trials.sample.head.values() for call in row.calls if call.kind != "embedding"]):
        return plan
    price = f", or ${cost:.2f}" if (cost := cost_of(calls) or 0) >= 0.005 else ""
    return f"{plan}. A proof seldom costs more than one full run: {len(calls):,} paid calls{price}"
