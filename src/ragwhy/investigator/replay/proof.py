"""Proves one cause: finds the parts of the change whose undoing cures it, then tests that cure on fresh draws.

A fresh draw is a run of the app that reuses none of the model replies that were recorded earlier.
"""

from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from ragwhy.change.hunks import Hunk
from ragwhy.change.needs import wider_sets
from ragwhy.core.run import Row
from ragwhy.evidence import Cause
from ragwhy.evidence.case import MATERIAL, Case
from ragwhy.evidence.finding import count
from ragwhy.gate import redraw
from ragwhy.investigator.replay.search import CureSearch
from ragwhy.investigator.replay.trials import Part, Parts, Trial, Trials, losses

_FEW, _MANY = 6, 40  # How many hurt questions a trial asks if the app is deterministic, and if it is not.
_MAX_PRUNED = 6  # A cure of more suspects is not pruned, since its hunks probably cannot run without each other.


class Cure(NamedTuple):
    parts: Parts
    trial: Trial  # The run with these parts undone, on top of the earlier cures.
    result: str  # What the report says about the experiment.


class Unproved(Exception):
    """The experiments proved no cure. The message says what they showed."""


class OutsideTheChange(Unproved):
    """Even undoing everything restores nothing."""


class Proof:
    """`undone` holds the cures of earlier causes, and `current` is the head with those undone."""

    def __init__(self, trials: Trials, undone: Parts, current: Trial, cause: Cause) -> None:
        self._trials, self._undone, self._current, self._stage = trials, undone, current, cause.stage
        self._loss = losses(current.case, cause.stage)
        lost = [name for name in cause.questions if self._loss.get(name, 0) >= MATERIAL]
        self.hurt = [name for name in lost if name in trials.hurt] or lost
        self._latest: dict[Parts, Trial] = {}  # The search's last trial of each set.
        self._asked: dict[str, float] = {}  # By question in the search, the loss below which it counts as recovered.
        self._drawn: dict[str, Row] = {}  # The cure's rows from fresh draws.
        self._is_deterministic = False  # Whether the fresh draws repeated the earlier rows exactly.

    def run(self, suspects: Sequence[Parts], groups: Sequence[Parts]) -> Cure:
        """The suspects come likeliest first, and `groups` are the commits."""
        runs, paid = self._trials.runs, self._trials.paid_calls
        tested = self._retest(parts := self._search(suspects, groups, afresh=False), suspects)
        if not tested and (len(self.hurt) >= redraw.ROUND or not self._undone):
            # Undoing any edit to a request changes the recorded reply, which can look like a cure by luck alone.
            tested = self._retest(parts := self._search(suspects, groups, afresh=True), suspects)
        if not tested:
            raise Unproved(f"Undoing {self._trials.describe(parts)} restored its questions, but not on fresh draws.")
        parts, trial = tested
        paid = self._trials.paid_calls - paid
        cost = count(self._trials.runs - runs, "run") + f", {count(paid, 'paid call')}" * self._trials.runner.replays
        alone = "it alone" if len(parts) == 1 else f"these {len(parts)} hunks"
        what = alone if all(isinstance(part, Hunk) for part in parts) else self._trials.describe(parts)
        return Cure(parts, trial, f"undoing {what} {self.restores(trial.case, self.hurt)} ({cost})")

    def restores(self, case: Case, names: Sequence[str]) -> str:
        """A phrase for the report. A question is restored if it is no longer hurt, and in part if its loss halved."""
        loss = losses(case, self._stage)
        whole = sum(loss[name] < MATERIAL for name in names)
        partly = sum(MATERIAL <= loss[name] < self._loss[name] / 2 for name in names)
        in_part = f", and {partly} {'more ' * bool(whole)}in part" if partly else ""
        return f"restores {whole or 'none'} of the {len(names)}{in_part}"

    def _search(self, suspects: Sequence[Parts], groups: Sequence[Parts], afresh: bool) -> Parts:
        thresholds = {name: self._loss[name] / 2 for name in self.hurt}
        self._asked = _spread(thresholds, _MANY if afresh and self._trials.change else _FEW)
        search = self._new_search(afresh)
        if search.share(frozenset()) is None:
            raise Unproved(f"The app could not be run: {self._trials.errors[self._undone]}")
        if search.chance_share > 1 / 2:  # The fault may hit other questions each time, so all of them are asked.
            self._asked = dict.fromkeys(self._loss, median(thresholds.values())) | thresholds
            search = self._new_search(afresh)
            if (still_hurt := round((1 - search.chance_share) * len(self._asked))) < len(thresholds) / 2:
                raise Unproved(
                    f"It does not reproduce: run again, {still_hurt} questions are hurt, not {len(thresholds)}."
                )
        elif search.chance_share and len(thresholds) > len(self._asked) == _FEW and self._trials.change:
            self._asked = _spread(thresholds, _MANY)
            search = self._new_search(afresh)
        if cure := search.run(suspects, groups):
            return cure
        everything = frozenset[Part]().union(*suspects)
        if search.share(everything) is None:
            raise Unproved("The app crashed on every set of changes that might have shown the cause.")
        outcome = f"Undoing all that changed {self.restores(self._latest[everything].case, list(self._asked))} asked"
        if search.proves(everything):
            raise Unproved(f"{outcome}, but no smaller part was proved to.")
        raise OutsideTheChange(f"{outcome}, so the cause lies outside the change.")

    def _new_search(self, afresh: bool) -> CureSearch[Part]:
        trials, asked = self._trials, self._asked

        def trial(parts: Parts) -> list[bool] | None:
            draw = trials.runner.new_draw() if afresh else None
            if not (outcome := trials.run(self._undone | parts, list(asked), draw)):
                return None
            self._latest[parts], loss = outcome, losses(outcome.case, self._stage)
            return [loss[name] < threshold for name, threshold in asked.items()]

        def widen(parts: Parts) -> list[Parts]:
            crashed = self._undone | parts
            hunks = frozenset(part for part in crashed if isinstance(part, Hunk))
            wider = wider_sets(trials.change, hunks, trials.errors[crashed]) if trials.change else []
            return [(parts | more) - self._undone for more in wider]

        return CureSearch(trial, widen, ranked=bool(trials.change))

    def _retest(self, parts: Parts, suspects: Sequence[Parts]) -> tuple[Parts, Trial] | None:
        """If fresh draws confirm the cure: the parts of it that are needed, and the run with those undone."""
        self._drawn = {}
        if not self._beats(parts, frozenset()):
            return None
        # Undoing a harmless edit to a request brings back the baseline's recorded replies, and so can seem to help.
        members = [] if self._is_deterministic else [parts & suspect for suspect in suspects if parts & suspect]
        for member in members[::-1] if 1 < len(members) <= _MAX_PRUNED else ():
            rest = parts - member
            if rest and not self._beats(parts, rest) and self._undone | rest not in self._trials.errors:
                return self._retest(rest, suspects)
        missing = [name for name in self._trials.worth_asking if name not in self._drawn]
        trial = self._trials.run(self._undone | parts, missing, known=self._drawn)
        return (parts, trial) if trial else None

    def _beats(self, parts: Parts, rival: Parts) -> bool:
        """Whether undoing `parts` does better on fresh draws than undoing `rival`.

        The search ran the unchanged head first and the cure second, so the order is reversed here. A provider's outage
        that begins or ends between two runs then cannot favour the cure both times.
        """
        trials, gains = self._trials, list[float]()
        hits_any_question = len(self._asked) > len(self.hurt)
        # The search's own questions come last, since the cure was selected for doing well on them.
        rounds = redraw.rounds(sorted(self.hurt, key=self._asked.__contains__), trials.worth_asking)
        for chosen in (next(rounds), next(rounds), max(next(rounds), self.hurt[:_MANY], key=len)):
            names, draw = list(self._asked) if hits_any_question else chosen, trials.runner.new_draw()
            # If no replies are replayed, every run is fresh, so the first draw also serves as the cure's full run.
            extra = [] if self._drawn or trials.runner.replays else trials.worth_asking
            cured = trials.run(self._undone | parts, list(dict.fromkeys([*extra, *names])), draw)
            if not (cured and (rival_trial := trials.run(self._undone | rival, names, draw))):
                return False
            self._drawn |= cured.rows
            cure_loss, rival_loss = losses(cured.case, self._stage), losses(rival_trial.case, self._stage)
            answered = [name for name in names if name in cured.rows and name in rival_trial.rows]
            gains += [rival_loss[name] - cure_loss[name] for name in answered]
            searched = self._latest[parts].rows if parts in self._latest else {}
            again = {name: row for name, row in cured.rows.items() if name in searched}
            rival_repeats = redraw.repeats(rival_trial.rows, trials.sample.head | self._current.rows)
            self._is_deterministic = rival_repeats and redraw.repeats(again, searched)
            if sum(gains) <= 0:
                return False
            if self._is_deterministic or redraw.chance_of(gains) <= redraw.CLEAR:
                return True
        return False


def _spread(thresholds: dict[str, float], size: int) -> dict[str, float]:
    """Questions at even steps from the most to the least hurt, since the two ends may have different faults."""
    return dict(list(thresholds.items())[:: max(1, len(thresholds) // size)][:size])
