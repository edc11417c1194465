"""Tests a verdict again by rerunning the app, where that is possible. One rerun of some questions is a "draw".

The hurt questions were chosen because they did badly, which sampled replies also do by chance. Reusing those scores
would bias the test, so only new draws count.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from operator import attrgetter

import numpy as np

from ragwhy.core.run import Row
from ragwhy.core.settings import Settings
from ragwhy.gate import rewording, rule
from ragwhy.gate.comparison import Comparison
from ragwhy.gate.limits import limit_for
from ragwhy.gate.results import Gate, MetricChange
from ragwhy.gate.sample import Sample, name_of
from ragwhy.gate.statistics import max_t
from ragwhy.gate.verdict import reasons, state

ROUND = 7  # Questions in one round.
CLEAR = 1 / 64  # The p-value that confirms a failure early. Six worse questions and no better one just reach it.
_LIKELY = 1 / 32  # The last round, on every question, needs less certainty, since a false pass is the worse mistake.

# Reruns both sides on these questions, and returns the baseline's rows and the head's. A saved baseline returns none.
Redraw = Callable[[list[Row]], tuple[list[Row], list[Row]]]
outcome = attrgetter("answer", "contexts", "context_ids", "scores")


def rounds(hurt: Sequence[str], others: Sequence[str]) -> Iterator[list[str]]:
    """Cycle through the hurt questions, a round at a time. Other questions fill up a short round."""
    while True:
        for start in range(0, len(hurt), ROUND):
            yield list(dict.fromkeys([*hurt[start:], *hurt, *others]))[:ROUND]


def repeats(fresh: Mapping[str, Row], earlier: Mapping[str, Row]) -> bool:
    """Whether a rerun gave exactly the same rows, so that chance had no part in them."""
    return all(
        outcome(row) == outcome(earlier[name]) and bool(row.error) == bool(earlier[name].error)
        for name, row in fresh.items()
    )


def chance_of(differences: Sequence[float]) -> float:
    """The one-sided p-value of the sum of these paired differences, by a sign-flip test."""
    return max_t([np.array(differences)])[0] if any(differences) else 1.0


def retest(comparison: Comparison, verdict: Gate, settings: Settings, redraw: Redraw) -> None:
    """Update the verdict: clear a failure that was chance, and fail an inconclusive drop that happens again."""
    changes = [*verdict.metrics, *verdict.slices]
    failed = [change for change in changes if change.status == "fail"]
    doubtful = [change for change in verdict.inconclusive if change.gated and change.reason != rewording.ADVICE]
    if not (failed or doubtful) or (failed and (comparison.edited or _breaks_a_limit(failed, settings))):
        return
    draws = _Draws(comparison, [moved.id for moved in verdict.hurt], settings, redraw)
    if not failed:
        draws.ask(draws.sample.names)
        for change in doubtful if draws.are_trustworthy(doubtful) else ():
            if (drop := float(np.mean(draws.losses([change]) or [0]))) > rule.TOLERANCE:
                change.fail("a large drop, which came again when the app was rerun")
            else:
                change.status, change.reason = "ok", ""
                verdict.notices.append(f"{change.name} fell, but by only {max(drop, 0):.2f} when the app was rerun.")
    elif not draws.confirm(failed):
        for change in (*failed, *doubtful):
            change.status, change.reason = "ok", ""
        names = ", ".join(dict.fromkeys(change.name for change in failed))
        verdict.notices.append(f"{names} fell in the first run, but no more than chance explains on fresh draws.")
    failed = [change for change in changes if change.status == "fail"]
    verdict.passed, verdict.state, verdict.reasons = not failed, state(verdict.metrics, failed), reasons(failed)


def _breaks_a_limit(failed: list[MetricChange], settings: Settings) -> bool:
    """Whether a limit of the user's applies. Those judge the run as it was, so they are not tested for chance."""
    limits = (limit_for(change, by_name) for change in failed for by_name in (settings.threshold, settings.floor))
    return any(limit is not None for limit in (*limits, settings.max_worse, settings.max_latency))


class _Draws:
    def __init__(self, comparison: Comparison, hurt: list[str], settings: Settings, redraw: Redraw) -> None:
        self.sample, self._settings, self._redraw = Sample(comparison, set(hurt)), settings, redraw
        self._hurt = [name for name in hurt if name in self.sample.head] or self.sample.names

    def ask(self, names: list[str]) -> None:
        self._names = names
        self._before, self._after = (
            self.sample.matched(names, rows) for rows in self._redraw(self.sample.asking(names))
        )
        self._latest = self.sample.compare(self._after, self._settings, self._before)

    def losses(self, changes: list[MetricChange], comparison: Comparison | None = None) -> list[float]:
        """Each scored question's loss in the latest draw, summed over these metrics as shares of their scales."""
        comparison = comparison or self._latest
        scales = {change.name: change.scale for change in changes if change.name in comparison.metrics}
        gains = np.reshape(
            [comparison.gain(name) / scale for name, scale in scales.items()], (-1, len(comparison.questions))
        )
        asked = np.array([name_of(row) in self._after for row in comparison.questions])
        return list(-np.nansum(gains, axis=0)[asked & ~np.isnan(gains).all(axis=0)])

    def are_trustworthy(self, changes: list[MetricChange]) -> bool:
        """False if the rerun crashed, or if the head did far worse than in its first run, as in an outage."""
        against_itself = self.sample.compare(self._after, self._settings, self.sample.head)
        answered = len(self._after) - sum(bool(row.error) for row in self._before.values())
        return 2 * answered > len(self._names) and chance_of(self.losses(changes, against_itself)) > CLEAR

    def confirm(self, failed: list[MetricChange]) -> bool:
        """Whether the failure happens again. Two rounds usually settle it, but a random fault needs every question."""
        batches, losses = rounds(self._hurt, self.sample.names), list[float]()
        for names, needed in ((next(batches), CLEAR), (next(batches), CLEAR), (self.sample.names, _LIKELY)):
            self.ask(names)
            losses += (new := self.losses(failed))
            is_same = repeats(self._before, self.sample.baseline) and repeats(self._after, self.sample.head)
            if is_same or not new or chance_of(losses) <= needed:
                return True
        return not self.are_trustworthy(failed)
