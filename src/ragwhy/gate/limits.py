"""The user's own rules: which metrics are gated, and their thresholds and floors."""

import difflib
from collections.abc import Collection, Mapping
from typing import get_args

from msgspec import structs

from ragwhy.core.errors import CannotCompare, SettingsError
from ragwhy.core.settings import ALL, Settings
from ragwhy.gate.results import MetricChange
from ragwhy.metrics import Metric, Stage
from ragwhy.metrics.health import ERRORS, LATENCY, REFUSALS, RETRIEVED, USAGE

_GROUPS = {ALL, *get_args(Stage)}


def _named_metrics(settings: Settings) -> set[str]:
    """The metrics that the user named in a rule, which must therefore be measured."""
    named = {*settings.gate, *settings.threshold, *settings.floor, *settings.lower_is_better} - _GROUPS
    return named | ({LATENCY.name} if settings.max_latency is not None else set())


def configure(metrics: Mapping[str, Metric], settings: Settings) -> dict[str, Metric]:
    """The metrics, each gated or not and with its direction, as the user's rules say."""
    for name in sorted({*_named_metrics(settings), *settings.ignore} - _GROUPS - metrics.keys()):
        close = difflib.get_close_matches(name, metrics, 1, 0.5)
        hint = f"Did you mean '{close[0]}'?" if close else f"They have: {', '.join(metrics)}."
        raise SettingsError(f"A rule names '{name}', but these runs have no such metric. {hint}")

    def adjusted(metric: Metric) -> Metric:
        # A rule for the metric itself beats one for its stage, which beats one for all.
        gated = metric.gated and ALL not in settings.ignore
        gated = (gated or (metric.gated and metric.stage in settings.gate)) and metric.stage not in settings.ignore
        named = metric.name in (*settings.gate, *settings.threshold, *settings.lower_is_better)
        gated = ((gated or named) and metric.name not in settings.ignore) or metric == ERRORS
        higher = metric.higher_is_better and metric.name not in settings.lower_is_better
        has_rule = gated or not {ALL, metric.name}.isdisjoint((*settings.ignore, *settings.floor))
        return structs.replace(
            metric, gated=gated, higher_is_better=higher, direction_known=metric.direction_known or has_rule
        )

    return {name: adjusted(metric) for name, metric in metrics.items()}


def check_measured(measured: Collection[str], settings: Settings) -> None:
    if missing := sorted(_named_metrics(settings) - set(measured)):
        raise CannotCompare(f"A rule names {', '.join(missing)}, which could not be measured in both runs.")


def limit_for(change: MetricChange, limits: Mapping[str, float]) -> float | None:
    groups = (change.stage, ALL) if change.gated and change.name not in (ERRORS.name, *USAGE) else ()
    return next((limits[key] for key in (change.name, *groups) if key in limits), None)


def apply_limits(change: MetricChange, settings: Settings) -> None:
    threshold, floor = limit_for(change, settings.threshold), limit_for(change, settings.floor)
    if change.gated and threshold is not None and change.drop > threshold + 1e-9:
        change.fail(f"worse by more than the threshold of {threshold:g}")
    if floor is not None and change.higher_is_better and change.head < floor - 1e-9:
        change.fail(f"below the floor of {floor:g}")
    # Where lower is better, a floor given for that metric by name is a ceiling.
    if not change.higher_is_better and change.head > settings.floor.get(change.name, change.head) + 1e-9:
        change.fail(f"above the limit of {floor:g}")
    served_share = change.head if change.higher_is_better else 1 - change.head
    measures_service = change.gated and change.name in (REFUSALS.name, RETRIEVED.name) and change.status != "fail"
    if measures_service and served_share < 0.5 and change.drop > 0.25 and change.worse != 1:
        change.fail("most questions go unserved, which no threshold allows")
