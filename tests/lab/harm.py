"""How much worse one pipeline truly is than another, as a share of the questions."""

from collections.abc import Iterable

import numpy as np

from tests.lab.judge import judge
from tests.lab.pipeline import Pipeline
from tests.lab.truth import Truth, truth

HARMFUL = {30: 0.16, 60: 0.12, 100: 0.09}  # by the number of questions
HARMLESS = 0.02


def harm(before: Pipeline, after: Pipeline, stage: str | None = None, view: str = "full") -> float:
    """The largest drop in what a stage answers for, so far as the view can show it. With no stage, in anything."""
    if stage == "evaluation":
        return float(np.nanmean(_scores(before) - _scores(after), axis=0).max())
    drop = Truth(*(_table(map(truth, before.outcomes)) - _table(map(truth, after.outcomes))).mean(axis=0).tolist())
    if stage is None:
        return max(drop)
    if stage != "retrieval":
        return drop.answer
    return max(drop.document, drop.document_rank) if view == "ids" else max(drop.evidence, drop.evidence_rank)


def _scores(pipeline: Pipeline) -> np.ndarray:
    return _table(list(judge(outcome, pipeline).values()) for outcome in pipeline.outcomes)


def _table(rows: Iterable) -> np.ndarray:
    return np.array(list(rows), dtype=float)
