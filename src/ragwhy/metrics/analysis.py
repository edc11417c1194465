"""The measurements of one run that all keyless metrics share, and the registry of those metrics."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from ragwhy.core.index import TextIndex
from ragwhy.core.overlap import Array, Mask, Weights
from ragwhy.core.run import Row
from ragwhy.metrics.answers import Answers, reference_declines
from ragwhy.metrics.defects import find_defects
from ragwhy.metrics.metric import Metric
from ragwhy.metrics.overlaps import Fields, measure_overlaps


class Analysis:
    def __init__(self, rows: Sequence[Row], index: TextIndex, weights: Weights, fields: Fields) -> None:
        self.rows, self.index, self.weights, self.fields = rows, index, weights, fields
        fields.choose_references(index, weights)
        self.overlaps = measure_overlaps(index, weights, fields)
        self.answers = Answers(rows, index, fields, self.overlaps)
        self.defects = find_defects(rows, index, weights, fields, self.answers)
        self.failed = np.array([bool(row.error) for row in rows], bool)
        self.has_answer = np.array([row.answer is not None for row in rows], bool) & ~self.failed
        self.has_wording = np.array([row.question != row.id for row in rows], bool)
        self.silent = self.answers.refused | (self.defects == "empty") | (self.defects == "asking")

    @cached_property
    def answerable(self) -> Array:
        """1 where a question has an answer, 0 where it has none, and NaN where the golden set leaves that open."""
        labelled = [bool(row.reference or row.relevant_ids or row.relevant_passages) for row in self.rows]
        unlabelled = np.nan if 2 * sum(labelled) > len(labelled) else True

        def decide(row: Row) -> bool:
            return bool(row.relevant_ids or row.relevant_passages) or not reference_declines(row)

        return np.array(
            [
                row.answerable if row.answerable is not None else decide(row) if has_label else unlabelled
                for row, has_label in zip(self.rows, labelled, strict=True)
            ],
            float,
        )

    @cached_property
    def excused(self) -> Mask:
        """The rows that get no quality scores: failed calls, and questions that have no answer."""
        return np.asarray(self.failed | (self.answerable == 0) | (np.isnan(self.answerable) & self.answers.refused))

    def where(self, known: Mask, values: Array | Mask) -> Array:
        """The values, with NaN where they are not `known` or the row is excused."""
        return np.where(known & ~self.excused, values, np.nan)


Scorer = Callable[[Analysis], Array]
SCORERS: dict[Metric, Scorer] = {}


def scores(metric: Metric) -> Callable[[Scorer], Scorer]:
    """Register the function that gives each row this metric, or NaN."""
    return lambda scorer: SCORERS.setdefault(metric, scorer)
