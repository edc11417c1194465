"""Chooses the chart that the HTML page shows beside a cause."""

from bisect import bisect_right
from collections import Counter
from math import ceil

from ragwhy.evidence import Cause
from ragwhy.evidence.case import Case, Pair
from ragwhy.evidence.finding import BARS
from ragwhy.evidence.results import Chart
from ragwhy.metrics.health import figure


def chart_for(case: Case, cause: Cause) -> Chart:
    """The cause's own chart, or one that suits its kind, or else the mean scores that fell."""
    # A question that was asked several times counts once, as it does in the evidence.
    pairs = list({pair.question: pair for pair in sorted(case.working, key=lambda pair: pair.retrieval_loss)}.values())
    chart = cause.chart
    if not chart and cause.kind == "fewer_results":
        chart = _list_lengths(pairs)
    if not chart and cause.kind in ("ranking", "matching"):
        chart = _ranks(case, pairs)
    return chart if chart and chart.bars else _scores(case, cause)


def _scores(case: Case, cause: Cause) -> Chart:
    fallen = [change for change in case.fallen if change.tag is None] or case.fallen
    fallen = [change for change in fallen if change.stage == cause.stage] or fallen
    worst = sorted(fallen, key=lambda change: -change.drop)[:BARS]
    bars = [(m.name, float(figure(m.name, m.baseline)), float(figure(m.name, m.head))) for m in worst]
    return Chart("Mean scores that fell", bars)


def _list_lengths(pairs: list[Pair]) -> Chart:
    old, new = Counter(len(pair.old) for pair in pairs), Counter(len(pair.new) for pair in pairs)
    lengths = sorted(old | new)
    step = ceil(len(lengths) / BARS) or 1  # Neighbouring lengths share a bar if there are too many.
    chart = Chart("Questions, by how many passages came back", [])
    for group in (lengths[i : i + step] for i in range(0, len(lengths), step)):
        label = f"{group[0]}–{group[-1]}" if group[1:] else str(group[0])
        chart.bars.append((label, sum(old[n] for n in group), sum(new[n] for n in group)))
    return chart


def _ranks(case: Case, pairs: list[Pair]) -> Chart:
    labels = ["1", "2", "3", "4–5", "6+", "not retrieved"]
    old, new = [0] * len(labels), [0] * len(labels)
    for pair in pairs:
        if key := case.key_passage(pair):
            now = [twin.old if (twin := case.twin(pair, passage)) else passage for passage in pair.new]
            for counts, passages in ((old, pair.old), (new, now)):
                counts[bisect_right([1, 2, 3, 5], passages.index(key)) if key in passages else -1] += 1
    bars = zip(labels, old, new, strict=True)
    return Chart("Questions, by the rank of their key passage", [bar for bar in bars if any(bar[1:])])
