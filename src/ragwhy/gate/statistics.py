"""Significance tests and confidence intervals for paired differences. They are seeded, so a verdict repeats."""

import math
from collections.abc import Iterable, Iterator
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ragwhy.core.progress import tracked

Array = NDArray[np.float64]

RESAMPLES = 10_000
SEED = 0
Z_95 = 1.96
LARGE = 400  # From this many questions on, the normal interval agrees with the bootstrap.
BLOCKS = 512
_BATCH = 2000  # Resamples are drawn this many at a time, since all at once would take tens of megabytes.
_EXACT = 13  # With up to this many questions, every pattern of signs is tried.


def intervals(changes: Array) -> list[tuple[float, float]]:
    """95% percentile bootstrap intervals of each column's mean (Efron and Tibshirani, 1993). NaN is ignored."""
    size, known = len(changes), ~np.isnan(changes)
    if size >= LARGE:
        mean, error = np.nanmean(changes, axis=0), np.nanstd(changes, axis=0) / np.sqrt(known.sum(axis=0))
        return list(zip((mean - Z_95 * error).tolist(), (mean + Z_95 * error).tolist(), strict=True))
    if not np.nan_to_num(changes).any():
        return [(0.0, 0.0)] * changes.shape[1]
    times = _resamples(size)
    sums, counts = np.split(np.hstack([np.nan_to_num(changes), known]).T @ times.T, 2)
    means = (total[count > 0] / count[count > 0] for total, count in zip(sums, counts, strict=True))
    return [
        (float(ordered[len(ordered) // 40]), float(ordered[-1 - len(ordered) // 40])) for ordered in map(np.sort, means)
    ]


@lru_cache(maxsize=4)
def _resamples(size: int) -> Array:
    """How often each resample draws each question."""
    picks = np.random.default_rng(SEED).integers(size, size=(RESAMPLES, size), dtype=np.int16)
    times = np.empty(picks.shape)
    for start in range(0, RESAMPLES, 250):  # Batches of this size stay in the processor's cache.
        batch = picks[start : start + 250] + np.arange(250)[:, None] * size
        times[start : start + 250] = np.bincount(batch.ravel(), minlength=batch.size).reshape(batch.shape)
    return times


def max_t(drops: Iterable[Array]) -> list[float]:
    """One-sided p-values, corrected for all the columns at once (Westfall and Young's step-down max-T, 1993).

    If nothing changed, each question's two outcomes could as well be swapped, so its signs are flipped at random.
    Flipping a question's metrics together means that correlated metrics need no larger correction than one. Each
    column is one metric's drops, without NaN and already divided by a scale that flips cannot change.
    """
    pooled = np.array([pool(column, np.arange(len(column)), len(column)) for column in drops])
    if not pooled.size:
        return []
    pooled = pooled[:, pooled.any(axis=0)]
    observed = pooled.sum(axis=1)
    order = np.argsort(observed, kind="stable")
    columns, least = pooled[order].astype(np.float32), observed[order] - 1e-4  # The margin keeps ties in float32.
    reached, tried = np.zeros(len(order)), 0
    for bits in tracked("Testing for chance, in batches", _flips(pooled.shape[1])):
        highest = np.maximum.accumulate((2 * bits - 1).astype(np.float32) @ columns.T, axis=1)
        reached += (highest >= least).sum(axis=0)
        tried += len(bits)
    p_values = np.empty(len(order))
    p_values[order[::-1]] = np.maximum.accumulate(reached[::-1] / tried)
    return [float(p) for p in p_values]


def _flips(size: int) -> Iterator[NDArray[np.int8]]:
    """Patterns of signs, as bits, in batches."""
    if size <= _EXACT:
        every = (np.arange(2**size)[:, None] >> np.arange(size) & 1).astype(np.int8)
        yield from np.array_split(every, len(every) // _BATCH + 1)
        return
    rng = np.random.default_rng(SEED)
    for start in range(0, RESAMPLES, _BATCH):
        bits = (np.frombuffer(rng.bytes(_BATCH * size), np.int8) < 0).view(np.int8).reshape(_BATCH, size)
        if not start:
            bits[0] = 1  # The observed pattern counts too.
        yield bits


def pool(values: Array, places: NDArray[np.intp], size: int) -> Array:
    """Sum a sparse column, which has `values` at `places` and zeros elsewhere, into at most BLOCKS blocks.

    Flipping whole blocks is still an exact test, and its cost does not grow with the number of questions.
    """
    return np.bincount(places % BLOCKS, values, min(size, BLOCKS)).astype(float)


def questions_to_settle(changes: Array) -> int:
    """Roughly how many questions would show a drop of this size as significant four times in five."""
    needed = (3.5 * np.std(changes) / np.mean(changes)) ** 2  # The z is 2.65 for the test plus 0.85 for its power.
    return math.ceil(max(needed, 1.5 * len(changes)) / 10) * 10
