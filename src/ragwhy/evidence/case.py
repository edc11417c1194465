"""The two runs as pairs of rows, with what each pair lost. Every probe reads this.

A mask is a boolean array, and a loss an array of numbers, with one entry for each pair.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable
from functools import cached_property
from itertools import compress
from typing import Any, TypeVar, cast

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from ragwhy.core.overlap import Array, Mask
from ragwhy.core.run import Row
from ragwhy.core.text import clip
from ragwhy.evidence.passages.kept_evidence import keeps_evidence
from ragwhy.evidence.passages.twins import Twin, find_twins
from ragwhy.gate import Comparison, MetricChange
from ragwhy.metrics import Metric, Scored, Stage
from ragwhy.metrics.analysis import Analysis
from ragwhy.metrics.health import LATENCY

T = TypeVar("T")

EXAMINED = 300  # Slow comparisons of text are made on at most so many pairs.
MATERIAL = 0.05  # A smaller loss on one question is noise.


class Pair(Struct, eq=False):
    """One head row and its baseline row. Losses are positive where the head is worse."""

    index: int  # The position of the head row, and of this pair.
    baseline_index: int
    question: int  # The question's position in the comparison.
    before: Row
    after: Row
    old: list[str]  # The baseline's passages, or their ids where the runs have no text.
    new: list[str]
    retrieval_loss: float
    answer_loss: float

    @property
    def id(self) -> str:
        return self.before.id or self.before.question

    @property
    def old_answer(self) -> str:
        return self.before.answer or ""

    @property
    def new_answer(self) -> str:
        return self.after.answer or ""


class Case:
    def __init__(self, comparison: Comparison, changes: Iterable[MetricChange] = ()) -> None:
        comparison = comparison.masked()
        self.comparison, self._memo = comparison, dict[object, object]()
        self.fallen = [c for c in changes if c.status == "fail" or (c.gated and c.status == "inconclusive")]
        self.baseline, self.head = comparison.baselines[0].scored, comparison.head.scored
        self.has_text = all(side.analysis.fields.has_passages.any() for side in (self.baseline, self.head))
        self.question_of, earlier = comparison.head.question_of, comparison.baselines[0].question_of
        # The nth repeat of a question is paired with the baseline's nth. `partners` holds each pair's baseline row.
        turn = np.arange(len(self.question_of)) - np.searchsorted(self.question_of, self.question_of)
        self.partners = np.searchsorted(earlier, self.question_of) + turn % np.bincount(earlier)[self.question_of]
        before, after = [self.baseline.rows[j] for j in self.partners.tolist()], self.head.rows
        losses = (self.stage_loss(stage).tolist() for stage in ("retrieval", "generation"))
        lists = (map(self._passages, rows) for rows in (before, after))
        places = range(len(after)), self.partners.tolist(), self.question_of.tolist()
        self.pairs = list(map(Pair, *places, before, after, *lists, *losses))
        # Each of these three masks is true for a pair only if the condition holds in both runs.
        self.worked = ~np.logical_or(*self.both(lambda run: run.failed))
        self.answered = np.logical_and(*self.both(lambda run: run.has_answer))
        self.answerable = ~np.logical_or(*self.both(lambda run: run.excused))
        self.list_changed = self.worked & np.array([pair.old != pair.new for pair in self.pairs])
        self.answer_changed = self.answered & np.array([pair.before.answer != pair.after.answer for pair in self.pairs])
        self.working = self.where(self.worked)

    def once(self, measure: Callable[["Case"], T]) -> T:
        """Cache a measurement that several probes share."""
        if measure not in self._memo:
            self._memo[measure] = measure(self)
        return cast(T, self._memo[measure])

    def both(self, measure: Callable[[Analysis], NDArray[Any]]) -> tuple[NDArray[Any], NDArray[Any]]:
        """A measurement of each row, for the baseline's side of each pair and for the head's."""
        return measure(self.baseline.analysis)[self.partners], measure(self.head.analysis)

    def where(self, mask: Mask) -> list[Pair]:
        return list(compress(self.pairs, mask.tolist()))

    def mask(self, pairs: Iterable[Pair]) -> Mask:
        mask = np.zeros(len(self.pairs), bool)
        mask[[pair.index for pair in pairs]] = True
        return mask

    def extrapolate(self, pairs: Collection[Pair]) -> Mask:
        """A mask of these pairs. If they are over half of the examined pairs, unexamined changed lists are added."""
        unexamined = self.list_changed & ~self.mask(self.examined)
        return self.mask(pairs) | unexamined if 2 * len(set(pairs)) > len(self.examined) else self.mask(pairs)

    def questions(self, mask: Mask) -> int:
        """The number of questions under a mask. Repeats of a question count once."""
        return int(np.count_nonzero(np.bincount(self.question_of[mask])))

    def loss(self, name: str) -> Array:
        """Each pair's loss on one metric, as a share of its scale; NaN where either row has no score."""
        if name not in self.baseline.values or name not in self.head.values:
            return np.full(len(self.partners), np.nan)
        change = self.baseline.values[name][self.partners] - self.head.values[name]
        return np.round(change * self._unit(self.comparison.metrics[name]), 9)

    def metrics(self, stage: Stage, judged: bool = False) -> list[Metric]:
        """The stage's gated metrics: the keyless ones, or with `judged` those of a judge or another tool."""
        failed = {change.name for change in self.fallen}
        gated = (metric for metric in self._measured if metric.gated or metric.name in failed)
        return [metric for metric in gated if metric.stage == stage and metric.imported == judged]

    def stage_loss(self, stage: Stage) -> Array:
        return self._blend(stage, lambda metric: self.loss(metric.name))

    def quality(self, scored: Scored, stage: Stage) -> Array:
        """Each row's mean keyless score in one stage. Higher is better, and the scale is that of the losses."""
        total = self._blend(stage, lambda metric: scored.values[metric.name] * self._unit(metric), judged=False)
        return total if stage == "pipeline" else np.where(scored.analysis.excused, np.nan, total)

    @cached_property
    def attempted(self) -> Mask:
        """Where neither run's answer is empty or a refusal."""
        return np.asarray(~np.logical_or(*self.both(lambda run: run.silent)))

    @cached_property
    def old_pool(self) -> set[str]:
        """Every passage that the baseline retrieved."""
        return {passage for pair in self.working for passage in pair.old}

    @cached_property
    def new_pool(self) -> set[str]:
        return {passage for pair in self.working for passage in pair.new}

    @property
    def shows_retrieval(self) -> bool:
        return bool(self.old_pool)

    @cached_property
    def examined(self) -> list[Pair]:
        """The pairs whose passages are compared closely: those with changed lists, the worst hurt first."""
        return sorted(self.where(self.list_changed), key=lambda pair: -pair.retrieval_loss)[:EXAMINED]

    @cached_property
    def twins(self) -> dict[str, Twin]:
        """A passage that only the head has may be a version of a baseline passage, which is called its twin."""
        lists = [(pair.old, pair.new) for pair in self.examined]
        return find_twins(lists, self.old_pool, self.new_pool) if self.has_text else {}

    def twin(self, pair: Pair, passage: str) -> Twin | None:
        """The baseline passage that this one replaces in the pair's list; None if the head's list still has both."""
        twin = self.twins.get(passage)
        if twin is None or twin.old in pair.new:
            return None
        return twin if twin.replaced or twin.old in pair.old else None

    @cached_property
    def documents(self) -> dict[str, str]:
        """Each passage's id, where the runs have ids."""
        return {
            passage: name
            for pair in self.working
            for passages, names in ((pair.new, pair.after.context_ids), (pair.old, pair.before.context_ids))
            if names and len(names) == len(passages)
            for passage, name in zip(passages, names, strict=True)
        }

    def name(self, passage: str) -> str:
        return self.documents.get(passage) or f'"{clip(passage, 50)}"'

    def key_passage(self, pair: Pair) -> str | None:
        """The baseline passage that mattered most to this question."""
        best = pair.old[max(0, self.baseline.analysis.overlaps.rows.key_passage[pair.baseline_index]) :][:1]
        labelled = (p for p in (*best, *pair.old) if self.documents.get(p) in (pair.before.relevant_ids or ()))
        return next(labelled, None) or next(iter(best), None)

    @property
    def evidence_kept(self) -> Mask:
        """Where the head's passages still have the evidence that the baseline's had."""
        return self._evidence[0]

    @property
    def same_evidence(self) -> Mask:
        """Where each run's passages have the evidence that the other's had, and the key passage was not altered."""
        return self._evidence[0] & self._evidence[1] & ~self._altered

    @property
    def same_evidence_and_rank(self) -> Mask:
        """Where retrieval's scores are unchanged too, since even a sound model may answer otherwise after a reorder."""
        return self.same_evidence & (np.abs(self.stage_loss("retrieval")) < MATERIAL)

    @cached_property
    def _altered(self) -> Mask:
        """Where the passage that mattered most was damaged or edited. It can keep every word and say another thing."""
        changed = {new: twin.old for new, twin in self.twins.items() if twin.edit.relation in ("damaged", "edited")}
        keys = ((pair, key) for pair in self.examined if (key := self.key_passage(pair)) and key not in pair.new)
        return self.mask(pair for pair, key in keys if key in map(changed.get, pair.new))

    @cached_property
    def _evidence(self) -> tuple[Mask, Mask]:
        """Where the head kept the baseline's evidence, and where the baseline already had the head's."""
        loss = self.stage_loss("retrieval")
        kept, old_has_new = loss < MATERIAL, loss > -MATERIAL
        if not self.shows_retrieval:
            return kept, old_has_new
        if self.has_text:
            rows = np.flatnonzero(self.list_changed)
            kept[rows], old_has_new[rows] = keeps_evidence(
                self.baseline.analysis, self.partners[rows], self.head.analysis, rows
            )
        return kept | ~self.list_changed, old_has_new | ~self.list_changed

    @cached_property
    def _measured(self) -> list[Metric]:
        return self.comparison.measured()

    def _passages(self, row: Row) -> list[str]:
        if self.has_text:
            return row.contexts or []
        # Without text, the second chunk of a document must not pass for its first.
        seen, names = Counter[str](), []
        for name in row.context_ids or ():
            names.append(name + " " * seen[name])
            seen[name] += 1
        return names

    def _unit(self, metric: Metric) -> float:
        """The factor that makes a metric's values comparable: higher is better, and the scale is 1."""
        slow = next((change.head for change in self.fallen if change.name == metric.name == LATENCY.name), None)
        return metric.sign / (slow or metric.scale)

    def _blend(self, stage: Stage, values: Callable[[Metric], Array], judged: bool = True) -> Array:
        """The mean of the stage's metrics. The ranking metrics are highly correlated, so they share a weight of 2."""
        metrics = self.metrics(stage) or (self.metrics(stage, judged=True) if judged else [])
        ranked = [metric.name == "mrr" or "@" in metric.name for metric in metrics]
        weights = [2 / sum(ranked) if is_ranked else 1 for is_ranked in ranked]
        columns = [np.nan_to_num(values(metric)) for metric in metrics]
        # Most faults move only about half of the metrics, so the mean is doubled to make a total loss about 1.
        return np.round(2 * np.average(columns, 0, weights), 9) if metrics else np.zeros(len(self.partners))
