"""Metrics of basic health: empty results, malformed answers, refusals, errors, time and cost."""

import numpy as np
from msgspec import structs

from ragwhy.core.overlap import Array
from ragwhy.core.run import Row
from ragwhy.metrics.analysis import Analysis, scores
from ragwhy.metrics.answers import reference_declines
from ragwhy.metrics.metric import Metric


@scores(RETRIEVED := Metric("retrieved_any", "retrieval", "contexts or context_ids", sampled=False))
def _retrieved_any(run: Analysis) -> Array:
    lists = run.fields.passages
    has_text = np.bincount(lists.rows, run.index.text_lengths(lists.texts), len(run.rows)) > 0
    ids = np.array([np.nan if row.context_ids is None else any(row.context_ids) for row in run.rows], float)
    retrieved = np.where((lists.sizes > 0) | np.isnan(ids), has_text, ids)
    return run.where((run.answerable == 1) & (run.fields.has_passages | ~np.isnan(ids)), retrieved)


@scores(WELL_FORMED := Metric("well_formed", "generation", "answer", sampled=False))
def _well_formed(run: Analysis) -> Array:
    return np.where(run.has_answer, run.defects == "", np.nan)


@scores(REFUSALS := Metric("refusals", "generation", "answer", higher_is_better=False))
def _refusals(run: Analysis) -> Array:
    stated = np.array([row.abstained is not None for row in run.rows], bool)
    return run.where((run.answerable == 1) & (run.has_answer | stated), run.answers.refused)


@scores(ABSTENTION := Metric("declined_unanswerable", "generation"))
def _declined_unanswerable(run: Analysis) -> Array:
    stated = np.array([row.abstained is not None for row in run.rows], bool)
    return np.where((run.has_answer | stated) & (run.answerable == 0), run.silent, np.nan)


@scores(ERRORS := Metric("errors", "pipeline", higher_is_better=False))
def _errors(run: Analysis) -> Array:
    return run.failed.astype(float)


@scores(LATENCY := Metric("latency", "pipeline", "a time for each row", gated=False, higher_is_better=False))
def _latency(run: Analysis) -> Array:
    return np.where(run.failed, np.nan, np.array([row.latency for row in run.rows], float))


@scores(TOKENS := Metric("tokens", "pipeline", gated=False, higher_is_better=False))
def _tokens(run: Analysis) -> Array:
    return np.where(run.failed, np.nan, np.array([row.tokens for row in run.rows], float))


@scores(COST := Metric("cost", "pipeline", gated=False, higher_is_better=False))
def _cost(run: Analysis) -> Array:
    return np.where(run.failed, np.nan, np.array([row.cost for row in run.rows], float))


SPENDING = (TOKENS.name, COST.name)
USAGE = (LATENCY.name, *SPENDING)  # These have their own units, and are gated only on request.


def figure(name: str, value: float, sign: str = "", places: int = 3) -> str:
    """A metric's value as text. Cost gets six decimals, since one call costs a fraction of a cent."""
    places = {TOKENS.name: 0, COST.name: 6}.get(name, places)
    return f"{value:{sign}.{places}f}"


def pin_answerable(row: Row) -> Row:
    """Set `answerable` if only the row's passages show that it is, so that it is still known once they are removed."""
    if row.answerable is None and row.reference and reference_declines(row, ()) and not reference_declines(row):
        return structs.replace(row, answerable=True)
    return row
