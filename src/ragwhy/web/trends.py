"""Where to draw each metric's mean, run by run."""

from collections.abc import Sequence
from typing import NamedTuple

from ragwhy.metrics.health import USAGE
from ragwhy.storage.history import Entry

LEFT, RIGHT, TOP, BOTTOM = 34, 232, 8, 68  # The plot's edges, within a picture of 240 by 76.
_LEAST_SPAN = 0.1  # A shorter axis would make noise look like a large change.


class Point(NamedTuple):
    run: Entry
    mean: float
    x: float
    y: float


class Trend(NamedTuple):
    metric: str
    points: list[Point]  # The oldest comes first.
    line: str  # An SVG path, with gaps at runs that lack the metric or are not drawn.
    low: float
    high: float
    baseline: Point | None
    reach: float  # How far to each side of a point a tap still opens it.


def trends(runs: Sequence[Entry], baseline: Entry | None = None) -> list[Trend]:
    """The trends of consecutive runs. The baseline is drawn even where it is not among them."""
    drawn = sorted([*runs, baseline] if baseline and baseline not in runs else runs, key=lambda run: run.id)
    metrics = dict.fromkeys(name for entry in reversed(drawn) for name in entry.means)
    return [_trend(metric, drawn, baseline, detached=baseline not in runs) for metric in metrics]


def _trend(metric: str, runs: Sequence[Entry], baseline: Entry | None, detached: bool) -> Trend:
    means = {i: run.means[metric] for i, run in enumerate(runs) if metric in run.means}
    low, high = min(means.values()), max(means.values())
    if high - low < (span := _LEAST_SPAN * (high if metric in USAGE else 1)):
        low = min(low, max(0.0, high - span))
        high = low + span
    points, line = [], ""
    for i, mean in means.items():
        across = i / (len(runs) - 1) if len(runs) > 1 else 1
        x, y = LEFT + across * (RIGHT - LEFT), BOTTOM - (mean - low) / (high - low or 1) * (BOTTOM - TOP)
        points.append(Point(runs[i], mean, round(x, 1), round(y, 1)))
        joined = i - 1 in means and not (detached and baseline in (runs[i - 1], runs[i]))
        line += f"{'L' if joined else 'M'}{x:.1f} {y:.1f}"
    level = next((point for point in points if point.run == baseline), None)
    return Trend(metric, points, line, low, high, level, min(20, (RIGHT - LEFT) / 2 / max(1, len(runs) - 1)))
