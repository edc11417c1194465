"""Gives every row of a run each score that its fields allow."""

from collections.abc import Sequence
from itertools import chain
from typing import get_args

import numpy as np
from msgspec import Struct, structs

from ragwhy.core.index import TextIndex
from ragwhy.core.overlap import Array, Weights
from ragwhy.core.run import Row
from ragwhy.core.score_names import meaning_of
from ragwhy.metrics import health, lexical, ranking  # noqa: F401 (importing a metric registers it)
from ragwhy.metrics.analysis import SCORERS, Analysis
from ragwhy.metrics.metric import Metric, Stage
from ragwhy.metrics.overlaps import Fields

_KEYLESS = sorted(
    SCORERS, key=lambda metric: (get_args(Stage).index(metric.stage), SCORERS[metric].__module__ != lexical.__name__)
)


class Scored(Struct):
    rows: Sequence[Row]
    metrics: dict[str, Metric]  # Every metric, even those that the run lacks the fields for.
    values: dict[str, Array]  # One for each row; NaN where there is no score.
    analysis: Analysis


def describe(name: str) -> Metric:
    """One of our own metrics, or else what the name of another tool's says about it."""
    cutoff = name.partition("@")[2]
    known = (*ranking.metrics([int(cutoff)] if cutoff.isdecimal() else []), *_KEYLESS)
    return next((metric for metric in known if metric.name == name), None) or describe_imported(name)


def describe_imported(name: str) -> Metric:
    return Metric(name, imported=True, **meaning_of(name)._asdict())


def score(runs: Sequence[Sequence[Row]], cutoffs: Sequence[int] = (), weights: Weights | None = None) -> list[Scored]:
    """Words are weighed by the first run's questions and references, so that no output of a pipeline can move them."""
    index = TextIndex()
    fields = [Fields(index, rows) for rows in runs]
    index.build()
    weights = weights or Weights(index, fields[0].question, fields[0].reference)
    scored = [_score(Analysis(rows, index, weights, texts), cutoffs) for rows, texts in zip(runs, fields, strict=True)]
    # Citation numbers may refer to something other than passages, so they count only if the baseline's mostly fit.
    name, citing = lexical.CITATION_ERRORS.name, [texts.cited.sizes > 0 for texts in fields]
    if 2 * (scored[0].values[name][citing[0]] == 0).sum() <= max(map(sum, citing)):
        for run in scored:
            run.values[name][:] = np.nan
    return scored


def _score(run: Analysis, cutoffs: Sequence[int]) -> Scored:
    judgements, ranked = ranking.Judgements(run), ranking.metrics(cutoffs)
    metrics = {metric.name: metric for metric in (*ranked, *_KEYLESS)}
    values = {metric.name: judgements.values(metric.name) for metric in ranked}
    values |= {metric.name: SCORERS[metric](run) for metric in _KEYLESS}
    for name in dict.fromkeys(chain.from_iterable([row.scores for row in run.rows])):
        theirs = _imported_values(run, metrics.setdefault(name, describe_imported(name)))
        # A file's own hit@5 stands in for ours where it has no ids to compute it from.
        values[name] = np.where(np.isnan(values[name]), theirs, values[name]) if name in values else theirs
    return Scored(run.rows, metrics, values, run)


def _imported_values(run: Analysis, metric: Metric) -> Array:
    """Other tools leave a gap where there was no answer or passage to judge. Such a row gets the worst score."""
    values = np.array([row.scores.get(metric.name) for row in run.rows], float)
    if metric.imported and metric.gated:
        nothing = (run.fields.has_passages & (run.fields.passages.sizes == 0)) | (
            run.silent & (metric.stage == "generation")
        )
        # Where lower is better the scale may be 0 to 100, so the worst score is the highest one seen, and at least 1.
        values[np.isnan(values) & nothing] = structs.replace(metric, scale=np.nanmax(values, initial=1.0)).worst
    return np.where(run.excused, np.nan, values)
