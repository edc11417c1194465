"""Finds the smallest set of changes whose undoing restores the hurt questions. A change is a setting or a hunk.

Such a set is called a cure. Likely single suspects are tried first, then whole groups such as commits, and only then
halves. A trial's outcome is the share of questions that recover. It is compared with a trial in which nothing is
undone, and repeated while chance could explain the difference.
"""

import math
from collections.abc import Callable, Hashable, Sequence
from statistics import fmean
from typing import Generic, TypeVar

T = TypeVar("T", bound=Hashable)

SINGLES = 3  # This many suspects are tried alone, and this many groups whole, before halving.
CURE_SHARE = 0.6  # A cure must restore this share of what undoing everything restores.
NEARLY_ALL = 0.85  # If a set restores this share, no other set could do much better.
DECIDED_Z = 1.3  # An outcome this many standard errors from its threshold is not tried again.
PROVED_Z = 1.7  # A cure must beat the trial with nothing undone by this many standard errors.
MAX_TRIES = 3


class CureSearch(Generic[T]):
    """`trial(undone)` says which questions recovered, or gives None for a crash, which is no evidence.

    `widen(undone)` offers wider sets that might run where that one crashed, the smallest first. Suspects that
    are not `ranked` are not tried alone first.
    """

    def __init__(
        self,
        trial: Callable[[frozenset[T]], Sequence[bool] | None],
        widen: Callable[[frozenset[T]], Sequence[frozenset[T]]] = lambda _: (),
        ranked: bool = True,
    ) -> None:
        self._trial, self._widen = trial, widen
        self._singles = SINGLES * ranked
        self._outcomes: dict[frozenset[T], list[Sequence[bool]]] = {}
        self._everything: frozenset[T] = frozenset()

    def share(self, undone: frozenset[T]) -> float | None:
        """The share of the questions that recover, or None if the app crashes with this set undone."""
        if undone not in self._outcomes:
            self._outcomes[undone] = []
            self._run_trial(undone)
        return fmean(map(fmean, self._outcomes[undone])) if self._outcomes[undone] else None

    @property
    def chance_share(self) -> float:
        """The share that recovers with nothing undone, as questions that were picked for scoring badly often do."""
        return self.share(frozenset()) or 0.0

    def run(self, suspects: Sequence[frozenset[T]], groups: Sequence[frozenset[T]] = ()) -> frozenset[T] | None:
        """The suspects come likeliest first. Each is one change, or several that stand for one."""
        for suspect in suspects[: self._singles]:
            if (
                (undone := self._runnable(suspect))
                and self._restores(undone, NEARLY_ALL, tries=1)
                and self.proves(undone)
            ):
                return self._shrink(undone, suspects)
        self._everything = frozenset().union(*suspects)
        if self.share(self._everything) is not None and not self.proves(self._everything):
            return None
        for suspect in suspects[: self._singles]:
            if cure := self._as_cure(suspect):
                return self._shrink(cure, suspects)
        within = next(filter(None, map(self._as_cure, groups[: self._singles])), self._everything)
        cure = self._halve([suspect & within for suspect in suspects if suspect & within])
        return self._shrink(cure, suspects) if cure and self.proves(cure) else None

    def proves(self, undone: frozenset[T]) -> bool:
        """Whether undoing this restores more than chance does."""
        for tries in range(1, MAX_TRIES + 1):
            gain = (self.share(undone) or 0) - self.chance_share
            error = math.hypot(self._standard_error(undone), self._standard_error(frozenset()))
            if gain <= error or gain >= 2 * DECIDED_Z * error or tries == MAX_TRIES or not self.chance_share:
                break
            self._run_trial(undone)
            self._run_trial(frozenset())
        return gain > 0 and gain >= PROVED_Z * error

    def _as_cure(self, undone: frozenset[T]) -> frozenset[T] | None:
        """Return the set if it is a cure, or else None. If the app crashes with it, a wider set that runs is used."""
        runnable = self._runnable(undone)
        return runnable if runnable and self._restores(runnable, CURE_SHARE) else None

    def _halve(self, suspects: list[frozenset[T]]) -> frozenset[T] | None:
        """Bisect for the shortest prefix of suspects that cures, keep its last, and repeat until the kept ones do."""
        needed: frozenset[T] = frozenset()
        while suspects:
            low, high = 0, len(suspects)
            while high - low > 1:
                middle = (low + high) // 2
                low, high = (low, middle) if self._as_cure(needed.union(*suspects[:middle])) else (middle, high)
            needed, suspects = needed | suspects[low], suspects[:low]
            if cure := self._as_cure(needed):
                return cure
        return None

    def _shrink(self, cure: frozenset[T], suspects: Sequence[frozenset[T]]) -> frozenset[T]:
        """Halve each suspect that groups several changes, for as long as the smaller cure works about as well."""
        for suspect in suspects:
            members = sorted(suspect & cure, key=str)
            while len(members) > 1:
                goal = self.chance_share + NEARLY_ALL * ((self.share(cure) or 0) - self.chance_share)
                halves = members[: len(members) // 2], members[len(members) // 2 :]
                spare = next((half for half in halves[::-1] if (self.share(cure - {*half}) or 0) >= goal), None)
                if spare is None:
                    break
                cure, members = cure - {*spare}, [member for member in members if member not in spare]
        return cure

    def _runnable(self, undone: frozenset[T]) -> frozenset[T] | None:
        if self.share(undone) is not None:
            return undone
        return next((wider for wider in self._widen(undone) if self.share(wider) is not None), None)

    def _restores(self, undone: frozenset[T], fraction: float, tries: int = MAX_TRIES) -> bool:
        """Whether undoing this restores at least `fraction` of what can be restored beyond chance."""
        best = (self.share(self._everything) if self._everything else None) or 1.0
        goal = self.chance_share + fraction * (best - self.chance_share)
        while self.chance_share and len(self._outcomes[undone]) < tries:
            is_decided = abs((self.share(undone) or 0) - goal) >= DECIDED_Z * self._standard_error(undone)
            if is_decided or not self._run_trial(undone):
                break
        return (self.share(undone) or 0) >= goal - 1e-9

    def _run_trial(self, undone: frozenset[T]) -> bool:
        outcomes = self._trial(undone)
        self._outcomes[undone] += [outcomes] if outcomes else []
        return bool(outcomes)

    def _standard_error(self, undone: frozenset[T]) -> float:
        share, count = self.share(undone) or 0, sum(map(len, self._outcomes[undone]))
        return math.sqrt(share * (1 - share) / max(count, 1))
