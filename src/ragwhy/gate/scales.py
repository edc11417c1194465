"""Works out the scale of another tool's score, such as 1 to 5 or 0 to 100, and drops the values that are off it."""

from collections.abc import Sequence

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from ragwhy.core.errors import CannotCompare
from ragwhy.gate.statistics import Array
from ragwhy.metrics import Metric
from ragwhy.metrics.health import SPENDING

SCALES = (1.0, 5.0, 10.0, 100.0)
SCALE_PERCENTILE = 80  # This percentile sets the scale, so that a few misparsed values cannot.
ROUNDING_MARGIN = 1.001


def fit_scales(metrics: dict[str, Metric], runs: Sequence[dict[str, Array]]) -> dict[str, list[float]]:
    """Set each metric's scale in place. Values that are off it are replaced by NaN in `runs`, and returned."""
    dropped: dict[str, list[float]] = {}
    for name, metric in metrics.items():
        columns = [scores[name] for scores in runs if name in scores]
        if metric.imported:
            scale = _common_scale(name, columns) if metric.gated else max(map(scale_of, columns))
        elif name in SPENDING and (columns[0] > 0).any():  # A rise is judged as a share of the baseline's mean.
            scale = float(np.nanmean(columns[0]))
        else:
            continue
        metric = metrics[name] = structs.replace(metric, scale=scale, step=metric.step * scale)
        for column in columns if metric.imported and metric.gated else ():
            if (off := _is_off_scale(metric, column)).any():
                dropped.setdefault(name, []).extend(column[off].tolist())
                column[off] = np.nan
    return dropped


def scale_of(values: Array) -> float:
    known = np.abs(values[~np.isnan(values)])
    typical = float(np.percentile(known, SCALE_PERCENTILE, method="lower")) if known.size else 0.0
    return next((scale for scale in SCALES if typical <= scale * ROUNDING_MARGIN), typical)


def _common_scale(name: str, columns: Sequence[Array]) -> float:
    """The scale of one score in several runs, which must agree on it."""
    scales = [scale_of(column) for column in columns]
    for column, scale in zip(columns, scales, strict=True):
        if scale == 1 and _has_fractions(column) and any(_median(other) >= 2 for other in columns):
            raise CannotCompare(
                f"{name} runs from 0 to 1 in one run and up to {max(scales):g} in another. Put both on one scale."
            )
    return max(scales)


def _is_off_scale(metric: Metric, values: Array) -> NDArray[np.bool_]:
    """Values far above the scale, and the -1 that some tools write for a failed judgement."""
    fractions = _has_fractions(values)
    is_count = not (metric.higher_is_better or fractions)  # A count of faults has no upper limit.
    may_be_negative = ((values < 0) & (values != -1)).any() or not (fractions or metric.scale > 1)
    return np.asarray(((values >= 2 * metric.scale) & (not is_count)) | ((values == -1) & (not may_be_negative)))


def _has_fractions(values: Array) -> bool:
    return bool(((values > 0) & (values < 1)).any())


def _median(values: Array) -> float:
    known = values[~np.isnan(values)]
    return float(np.median(known)) if known.size else 0.0
