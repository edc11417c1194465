"""Gives every row of a run each score that its fields allow."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from ragwhy.metrics import health, imported, lexical, ranking
from ragwhy.metrics.answers import read_answers
from ragwhy.metrics.boilerplate import Reading
from ragwhy.metrics.defects import Defect, find_defects
from ragwhy.metrics.metric import Metric
from ragwhy.run import Row
from ragwhy.text import Rarity

_KEYLESS = (
    *(lexical.CONTEXT_RECALL, lexical.CONTEXT_PRECISION, health.RETRIEVED),
    *(lexical.FAITHFULNESS, lexical.RELEVANCY, lexical.CORRECTNESS),
    *(health.WELL_FORMED, health.REFUSALS, health.ABSTENTION, health.ERRORS, health.LATENCY),
)


class Scored(Struct):
    rows: Sequence[Row]
    metrics: dict[str, Metric]  # every metric tried, whether or not the fields allowed it
    values: dict[str, NDArray[np.float64]]  # one for each row; NaN where there is no score
    excused: NDArray[np.bool_]  # rows that owe no scores: failed calls, and questions without an answer
    readings: list[Reading]
    defects: list[Defect | None]


def describe(name: str) -> Metric:
    """One of our own metrics, or else what the name of another tool's says about it."""
    cutoff = name.partition("@")[2]
    known = (*ranking.metrics([int(cutoff)] if cutoff.isdecimal() else []), *_KEYLESS)
    return next((metric for metric in known if metric.name == name), None) or imported.describe(name)


def golden_rarity(rows: Iterable[Row]) -> Rarity:
    """Word weights from the golden set alone, so that no output of a pipeline can move them."""
    return Rarity(f"{row.question} {row.reference or ''}" for row in rows)


def score(rows: Sequence[Row], rarity: Rarity, cutoffs: Sequence[int] = ()) -> Scored:
    ranked = ranking.metrics(cutoffs)
    metrics = {metric.name: metric for metric in (*ranked, *_KEYLESS)}
    # A file's own hit@5 stands in for ours when it has no ids to compute it from.
    given = [metrics.setdefault(n, imported.describe(n)) for n in dict.fromkeys(n for row in rows for n in row.scores)]
    readings = read_answers(rows, rarity)
    defects = find_defects(rows, readings, rarity)
    values = {name: np.full(len(rows), np.nan) for name in metrics}
    excused = np.zeros(len(rows), dtype=bool)

    for i, (row, answerable) in enumerate(zip(rows, health.answerable(rows), strict=True)):
        reading, defect = readings[i], defects[i]
        silent = reading.refused or defect == "empty"
        found = {health.ERRORS.name: float(bool(row.error))}
        excused[i] = bool(row.error) or answerable is False or (answerable is None and reading.refused)
        if not excused[i]:
            found |= _given(row, given, silent)
            found |= _retrieval(row, rarity, ranked, bool(answerable))
            found |= _generation(row, reading, rarity, silent, bool(answerable))
        if not row.error:
            if row.latency is not None:
                found[health.LATENCY.name] = row.latency
            if row.answer is not None:
                found[health.WELL_FORMED.name] = float(defect is None)
                if answerable is False:
                    found[health.ABSTENTION.name] = float(silent)
        for name, value in found.items():
            values[name][i] = value
    return Scored(rows, metrics, values, excused, readings, defects)


def _given(row: Row, metrics: list[Metric], silent: bool) -> dict[str, float]:
    """Other tools leave a gap where there was no answer or passage to judge. That is a bad result, not a gap."""
    found = {}
    for metric in metrics:
        if (value := row.scores.get(metric.name)) is not None:
            found[metric.name] = value
        elif metric.imported and metric.gated and (row.contexts == [] or (silent and metric.stage == "generation")):
            found[metric.name] = metric.worst
    return found


def _retrieval(row: Row, rarity: Rarity, ranked: list[Metric], answerable: bool) -> dict[str, float]:
    found = {}
    if judged := ranking.judge(row, rarity):
        found = {metric.name: ranking.value(metric.name, *judged) for metric in ranked}
    if row.contexts is not None and (wanted := lexical.evidence_terms(row)):
        recall = found[lexical.CONTEXT_RECALL.name] = rarity.share(wanted, row.contexts)
        found[lexical.CONTEXT_PRECISION.name] = lexical.context_precision(wanted, row.contexts, recall, rarity)
    if answerable and (row.contexts is not None or row.context_ids is not None):
        found[health.RETRIEVED.name] = float(any(map(str.strip, row.contexts or row.context_ids or ())))
    return found


def _generation(row: Row, reading: Reading, rarity: Rarity, silent: bool, answerable: bool) -> dict[str, float]:
    found = {}
    if answerable and (row.answer is not None or row.abstained is not None):
        found[health.REFUSALS.name] = float(reading.refused)
    if row.answer is not None:
        quality = {
            lexical.FAITHFULNESS.name: lexical.faithfulness(row, reading, rarity),
            lexical.RELEVANCY.name: lexical.relevancy(row, rarity),
            lexical.CORRECTNESS.name: lexical.correctness(row, reading, rarity),
        }
        if row.contexts is not None and not reading.claims:
            quality[lexical.FAITHFULNESS.name] = 0.0
        found |= {name: 0.0 if silent else value for name, value in quality.items() if not math.isnan(value)}
    return found
