"""Runs the app with changes undone, within a budget, and scores what comes back against the baseline."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from msgspec import structs

from ragwhy import gate
from ragwhy.change.hunks import Hunk
from ragwhy.change.patch import Edits, File
from ragwhy.core.errors import CannotCompare
from ragwhy.core.overlap import Array
from ragwhy.core.progress import log
from ragwhy.core.run import Row
from ragwhy.core.secrets import MASK, public
from ragwhy.core.settings import Settings
from ragwhy.core.text import clip
from ragwhy.core.tracing import step
from ragwhy.evidence.case import MATERIAL, Case
from ragwhy.gate.redraw import ROUND
from ragwhy.gate.sample import MOST_QUESTIONS, Sample
from ragwhy.metrics import Stage
from ragwhy.targets.process import Crashed
from ragwhy.targets.runner import Runner, Side

Part = Hunk | str  # What can be undone: a hunk, or a recorded setting by its name.
Parts = frozenset[Part]
PASSAGES = "(passages)"  # Undoing this pseudo-setting makes the head answer from the baseline's passages.


class OutOfBudget(Exception):
    """Its message says which limit was reached."""


class Trial(NamedTuple):
    rows: dict[str, Row]  # The rows that were answered again, by question.
    case: Case  # The baseline compared with the head, in which these rows replace the recorded ones.


class Trials:
    def __init__(self, case: Case, runner: Runner, hurt: Collection[str]) -> None:
        self.runner, self.change, settings = runner, runner.change if runner.in_copy else None, runner.settings
        self.runs = self.calls = 0
        self.errors: dict[Parts, str] = {}  # The error of each set with which the app crashed.
        self.max_runs = settings.max_replay_runs
        # With no hunks to undo, the app is live and each question is one call to it.
        self.max_calls = None if self.change else settings.max_replay_calls
        self._scoring, self._relabelled = Settings(k=settings.k), bool(case.comparison.edited)
        size = MOST_QUESTIONS if self.change else max(6, settings.max_replay_calls // 5)
        self.sample = Sample(case.comparison, hurt, size)
        # Replay does not run the judge, so scores that came with the rows count only if there are no others.
        self._keeps_scores = not (case.metrics("retrieval") or case.metrics("generation"))
        self.sample.baseline, self.sample.head = map(self._without_scores, (self.sample.baseline, self.sample.head))
        self.recorded, self.hurt = self._case({}), hurt
        self._fallen_stages = dict.fromkeys(change.stage for change in case.fallen)

        recorded = [side.run.settings for side in (case.comparison.baselines[0], case.comparison.head)]
        # Skip settings with "env:", or a run file could choose which secret is sent, and those whose value is masked.
        withheld = {k for run in recorded for k, v in run.items() if "env:" in str(v) or MASK in str(public({k: v}))}
        self._before, self._after = ({k: v for k, v in run.items() if k not in withheld} for run in recorded)
        differ = [k for k in self._before | self._after if self._before.get(k, ...) != self._after.get(k, ...)]
        # With hunks, only settings given by --set are undone: the others are defaults, which undoing a hunk restores.
        undoable = (name for name in differ if not self.change or name in settings.set)
        self.settings = sorted(undoable) if all(recorded) and not settings.run else []

    @property
    def parts(self) -> Parts:
        return frozenset([*self.settings, *(self.change.hunks if self.change else ())])

    @property
    def worth_asking(self) -> list[str]:
        """The questions for trying a cure: all, or where calls cost money, the hurt ones and a few more."""
        if self.change and not self.runner.replays:
            return self.sample.names
        others = [name for name in self.sample.names if name not in self.hurt]
        return [name for name in self.sample.names if name in self.hurt] + others[:: len(others) // ROUND + 1]

    @property
    def paid_calls(self) -> int:
        return spent.paid_calls if (spent := self.runner.spent()) else 0

    def run(
        self,
        undone: Parts,
        names: Sequence[str],
        draw: int | None = None,
        known: Mapping[str, Row] = {},
        edits: Mapping[str, File | None] = {},
    ) -> Trial | None:
        """None if the app crashed, which is no evidence either way. `known` are rows that need not be asked again."""
        if not names:
            return Trial(dict(known), self._case(known))
        if self.runner.place.stopped or self.runs >= self.max_runs:
            raise OutOfBudget(f"The budget of {self.max_runs} runs ran out (--max-replay-runs).")
        if self.max_calls is not None and self.calls + len(names) > self.max_calls:
            raise OutOfBudget(f"The budget of {self.max_calls} calls ran out (--max-replay-calls).")
        self.runs, self.calls = self.runs + 1, self.calls + len(names)
        tried = "a patch" if edits else f"{self.describe(undone) or 'nothing'} undone"
        summary = f"{tried}, on {len(names)} questions{' afresh' * bool(draw)}"
        log.info(f"Run {self.runs} of at most {self.max_runs}: {summary}")
        with step("experiment", "node", calls=len(names), hunks=len(undone)) as this:
            this.content["summary"] = summary
            try:
                paid, rows = self.paid_calls, {**known, **self._answers(undone, names, draw, edits)}
                this.attributes["paid_calls"] = self.paid_calls - paid
                trial = Trial(rows, self._case(rows))
            except (Crashed, CannotCompare) as error:
                self.errors[undone] = this.content["crashed"] = str(error)
                this.content["summary"] += ". The app crashed"
                return None
            this.content["summary"] += self._outcome(trial.case, names)
            return trial

    def _outcome(self, case: Case, names: Sequence[str]) -> str:
        """How many of the questions asked are still hurt, in each stage that fell and is scored again."""
        scored = (s for s in self._fallen_stages if case.metrics(s) or case.metrics(s, judged=True))
        by_stage = {stage: losses(case, stage) for stage in scored}
        counts = [f"{sum(loss.get(n, 0) >= MATERIAL for n in names)} in {stage}" for stage, loss in by_stage.items()]
        return f". Worse than the baseline: {', '.join(counts)}" * bool(counts)

    def describe(self, parts: Parts) -> str:
        hunks = sorted((part for part in parts if isinstance(part, Hunk)), key=lambda hunk: hunk.number)
        named = [self._describe_setting(part) for part in sorted(part for part in parts if isinstance(part, str))]
        named += [f"{hunk.file}:{hunk.start}" for hunk in hunks[:1]] + [f"{len(hunks) - 1} more"] * (len(hunks) > 1)
        return " and ".join(named)

    def between(self, before: Trial, after: Trial) -> Case:
        return Case(self.sample.compare(after.rows, self._scoring, before.rows))

    def verdict(self, case: Case) -> gate.Gate | None:
        try:
            return gate.decide(case.comparison, self._scoring)
        except CannotCompare:
            return None

    def _describe_setting(self, name: str) -> str:
        if name == PASSAGES:
            return "the passages"
        now, was = (clip(str(side.get(name, "its default")), 40) or '""' for side in (self._after, self._before))
        return f"{name} ({now} to {was})"

    def _setting_values(self, undone: Parts) -> dict[str, Any]:
        """The settings to pass to the app: the head's, with the baseline's values for those that are undone."""
        values, reverted = self.runner.settings.set, undone.intersection(self.settings)
        if not self.change:
            values = self._after | {k: v for k, v in values.items() if k not in self._before | self._after}
        kept = {name: value for name, value in values.items() if name not in reverted}
        return kept | {name: value for name, value in self._before.items() if name in reverted}

    def _answers(self, undone: Parts, names: Sequence[str], draw: int | None, edits: Edits) -> dict[str, Row]:
        hunks = frozenset(part for part in undone if isinstance(part, Hunk))
        side = Side(undone=hunks, edits=edits, values=self._setting_values(undone), swap=PASSAGES in undone, draw=draw)
        rows, head = self.sample.matched(names, self.runner.run(self.sample.asking(names), side).rows), self.sample.head
        # Many apps catch an exception for each row, so a crash may look like a run in which the calls fail.
        broken = [row.error for name, row in rows.items() if row.error and not head[name].error]
        if 2 * (len(rows) - len(broken)) <= len(names):
            raise Crashed(broken[0] if broken else f"It answered only {len(rows)} of {len(names)} questions.")
        return self._without_scores({name: row for name, row in rows.items() if head[name].error or not row.error})

    def _without_scores(self, rows: Mapping[str, Row]) -> dict[str, Row]:
        return {name: row if self._keeps_scores else structs.replace(row, scores={}) for name, row in rows.items()}

    def _case(self, rows: Mapping[str, Row]) -> Case:
        comparison = self.sample.compare(rows, self._scoring)
        return Case(comparison if self._relabelled else structs.replace(comparison, own_labels=None, edited={}))


def losses(case: Case, stage: Stage) -> dict[str, float]:
    """Each question's loss in one stage. For retrieval, the answer's loss stands in if only that shows the harm."""
    if stage == "evaluation":
        loss: Array = case.mask(case.pairs[i] for i in case.comparison.edited).astype(float)
    else:
        loss = case.stage_loss(stage)
        if stage == "retrieval":
            loss = np.where(loss > 0, loss, case.stage_loss("generation") * ~case.evidence_kept)
    return dict(zip((pair.id for pair in case.pairs), loss.tolist(), strict=True))
