"""Pairs of runs, labelled by the harm that their changes truly did."""

import random
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from tests.lab import faults
from tests.lab.change import VIEWS, Change
from tests.lab.corpus import Corpus
from tests.lab.harm import HARMFUL, HARMLESS, harm
from tests.lab.pipeline import Pipeline, Row
from tests.lab.setups import healthy
from tests.lab.views import record

GROUPS = {"single": 46, "double": 14, "masked": 15, "benign": 15, "rerun": 5, "fixed": 5}  # in a hundred
TRIES = 6

Setup = Callable[[Corpus, random.Random], Pipeline]


@dataclass(frozen=True)
class Incident:
    group: str
    view: str
    changes: tuple[Change, ...]
    baseline: list[Row]
    head: list[Row]

    @property
    def causes(self) -> list[Change]:
        return [] if self.group == "fixed" else [change for change in self.changes if change.kinds]

    @property
    def title(self) -> str:
        return " + ".join(change.name for change in self.changes) or "nothing"


def generate(
    corpus: Corpus, count: int, seed: int = 0, changes: Sequence[Change] = faults.ALL, setup: Setup = healthy
) -> Iterator[Incident]:
    rng, used = random.Random(seed), Counter()
    usable = [change for change in changes if change.needs(corpus)]
    for group in rng.choices(list(GROUPS), list(GROUPS.values()), k=count):
        for _ in range(100):
            chosen = _choose(group, usable, used, rng)
            used.update(chosen)
            attempts = (stage(group, chosen, setup(corpus, rng), rng) for _ in range(TRIES))
            if incident := next(filter(None, attempts), None):
                used.update(change.kinds[0] for change in incident.causes)
                yield incident
                break
        else:
            raise ValueError(f"No {group} incident could be staged: the corpus is too small or too hard.")


def stage(group: str, changes: tuple[Change, ...], base: Pipeline, rng: random.Random) -> Incident | None:
    """The incident, unless its harm lies between harmless and harmful, where neither verdict would be wrong."""
    views = [view for view in VIEWS if all(view in change.views for change in changes)]
    if not views:
        return None
    view = rng.choice(views)
    base = replace(base, variant=rng.getrandbits(32))
    before, after = _resampled(base, rng), _resampled(replace(base, changes=changes), rng)
    if not all(_is_clear(change, before, after, view) for change in changes):
        return None
    if group == "fixed":
        if harm(replace(before, changes=changes), before) >= HARMLESS:
            return None
        before, after = after, before
    head = record(after, view)
    rng.shuffle(head)
    return Incident(group, view, changes, record(before, view), head)


def _is_clear(change: Change, before: Pipeline, after: Pipeline, view: str) -> bool:
    alone = replace(before, changes=(change,))  # with the same sampling, so that the harm is the change's own
    if not change.kinds:
        return harm(before, alone) < HARMLESS and record(before, view) != record(alone, view)
    enough = HARMFUL[len(before.corpus.questions)]
    if min(harm(before, other, change.stage, view) for other in (alone, after)) < enough:
        return False
    # Nor may another change bury it: a refusal cannot show where all the evidence was lost anyway.
    others = tuple(other for other in after.changes if other is not change)
    return not others or harm(replace(after, changes=others), after, change.stage, view) >= enough * 0.75


def _resampled(pipeline: Pipeline, rng: random.Random) -> Pipeline:
    return replace(pipeline, config=replace(pipeline.config, seed=rng.getrandbits(32)))


def _choose(group: str, changes: Sequence[Change], used: Counter, rng: random.Random) -> tuple[Change, ...]:
    def rarest(*stages: str | None) -> Change:
        """Kinds and mechanisms take turns, so that those that seldom do enough harm still appear."""
        fitting = [change for change in changes if change.stage in stages]
        return min(fitting, key=lambda c: sum(used[kind] for kind in c.kinds[:1]) + used[c] + 2 * rng.random())

    anywhere = ("retrieval", "generation", "pipeline", "evaluation")
    parts = {
        "single": [anywhere],
        "double": [("retrieval",), ("generation",)],
        "masked": [(None,), anywhere],
        "benign": [(None,)],
        "rerun": [],
        "fixed": [anywhere],
    }
    return tuple(rarest(*stages) for stages in parts[group])
