"""Probes for the shape of the lists of results: their length, order and repeats."""

from collections import Counter
from collections.abc import Iterator
from statistics import fmean, median

import numpy as np

from ragwhy.evidence.case import MATERIAL, Case, Pair
from ragwhy.evidence.finding import FEW, Finding, Specificity, count, count_lists, fit_from, out_of, probe, share
from ragwhy.evidence.flow import Flow, fate, measure_flow
from ragwhy.evidence.results import Chart

_FILTER = "a filter that is applied after an approximate search has picked its few candidates"
NEAR_COPY = 0.6  # Near copies have this share of their terms in common.
COPY_DEPTH = 10  # Only so many results are searched for copies, since that is quadratic.
SHUFFLED = 0.5  # This is the disorder of a random order.
REVERSED = 0.75  # With more disorder than this, the order counts as reversed.
# The weight of a lost passage as evidence against a ranking fault: the first if the rest kept their order, which
# suggests a different search, and the second if they are shuffled, which suggests a scrambled pool of candidates.
LOST_WEIGHTS = (3, 0.4)


@probe(
    "retrieval",
    fix=f"look for a score threshold, a limit on the context's size, or {_FILTER}.",
    test="ask for the old number of results, with no threshold or filter",
)
def fewer_results(case: Case) -> Iterator[Finding]:
    """The head's list is the start of the baseline's, or empty."""
    was, now = np.array([(len(pair.old), len(pair.new)) for pair in case.pairs]).T
    shorter, longer = case.worked & (now < was), case.worked & (now > was)
    if shorter.sum() <= longer.sum():
        return
    moves, examined = case.once(measure_flow).moves, [pair for pair in case.examined if shorter[pair.index]]
    cut = {pair for pair in examined if pair not in moves or not (moves[pair].holes or moves[pair].arrived)}
    usual, (size, _) = median(was[shorter].tolist()), Counter(now[shorter].tolist()).most_common(1)[0]
    if size > 0 and now[case.worked].max() == size:
        summary = f"{count(usual, 'passage')} became {size}"
        fix = f"raise top-k, or the limit on the context's size, back to {count(usual, 'passage')}."
    elif not now[shorter].any():
        summary = f"{out_of(case, shorter, case.worked, 'question')} now get no passages at all"
        fix = f"look for swallowed errors or timeouts from the index, a new score threshold, or {_FILTER}."
    else:
        lists, fix = out_of(case, shorter, case.worked, "list"), ""
        summary = f"{lists} got shorter, typically from {usual:g} passages to {median(now[shorter].tolist()):g}"
    starts = out_of(case, case.mask(cut), case.mask(examined), "shorter list")
    yield Finding(
        mask=shorter | longer,
        summary=summary,
        evidence=[f"In {starts}, what is left is the start of the baseline's."] * bool(now[shorter].any()),
        example=lambda pair: fate(case, pair, f"{count(len(pair.old), 'passage')} became {len(pair.new)}; "),
        fit=share(len(cut), len(examined)),
        fix=fix,
    )


@probe(
    "retrieval",
    specificity=Specificity.INDIRECT,
    fix="check the reranker, and any step after the search that sorts, merges or deduplicates the results.",
    test="compare the candidates before the reranker: they are the same if only it changed",
)
def ranking(case: Case) -> list[Finding]:
    """The same passages come in a worse order, or without the top ones."""
    flow = case.once(measure_flow)
    return [_reordered(case, flow), _without_top(case, flow)]


def _reordered(case: Case, flow: Flow) -> Finding:
    swapped = {pair: move for pair, move in flow.moves.items() if move.swaps}
    hurt = [move for pair, move in flow.moves.items() if pair.retrieval_loss >= MATERIAL] or swapped.values()
    kept, lost = sum(len(move.kept) for move in hurt), sum(len(move.lost) for move in hurt)
    whole = {pair.question for pair in swapped} - {pair.question for pair, move in swapped.items() if move.lost}
    is_reversed = flow.disorder > REVERSED
    return Finding(
        mask=case.extrapolate(swapped),
        summary=f"{count_lists(case, swapped)} hold passages that they had before, but in "
        f"{'reverse' if is_reversed else 'another'} order",
        evidence=[f"{len(whole)} of them lost no passage; {flow.disorder:.0%} of pairs of passages changed places."],
        fit=fit_from(kept, lost * float(np.interp(flow.disorder, (0, SHUFFLED), LOST_WEIGHTS))),
        fix="check the direction of the sort: a distance may be sorted as if it were a similarity." * is_reversed,
    )


def _without_top(case: Case, flow: Flow) -> Finding:
    moves = {pair: move for pair, move in flow.moves.items() if move.new and move.lost}
    lost_top = {
        pair
        for pair, move in moves.items()
        if move.kept and move.lost == move.old[: len(move.lost)] and not (move.swaps or move.intruders)
    }
    # Passages that are lost at other ranks point to missing documents instead.
    other_holes = sum(len(move.holes) for pair, move in moves.items() if pair not in lost_top)
    return Finding(
        mask=case.extrapolate(lost_top | {pair for pair, move in moves.items() if not move.kept}) & bool(lost_top),
        summary=f"{count_lists(case, lost_top)} lost their top results, and kept the rest in order",
        fit=fit_from(len(lost_top), other_holes + 1),
        fix="look for a score threshold that points the wrong way (a distance taken for a similarity), or an offset.",
    )


@probe(
    "retrieval",
    specificity=Specificity.REMAINDER,
    fix="check the embedding model, tokenizer and query rewriting, and that index and queries agree on them.",
    test="search for one of the lost passages by its own text",
)
def matching(case: Case) -> Iterator[Finding]:
    """Lists have holes and a new order; what one question lost, another still gets."""
    flow = case.once(measure_flow)
    if not (lost := {(pair.question, passage) for pair, move in flow.moves.items() for passage in move.lost}):
        return
    elsewhere = sum(passage in flow.surviving for _, passage in lost)
    kept = share(flow.total("kept"), flow.total("old"))
    yield Finding(
        mask=case.list_changed,
        summary=f"{out_of(case, case.list_changed, case.worked, 'question')} now get other passages, or another order",
        evidence=[
            f"The changed lists keep {kept:.0%} of their passages. Of the {len(lost)} that they lost, {elsewhere} are "
            "still retrieved for other questions."
        ],
    )
    changed = case.where(case.list_changed)
    lists = Counter(results for _, results in {(pair.question, tuple(pair.new)) for pair in changed if any(pair.new)})
    for results, times in lists.most_common(1):
        if times >= FEW and times > FEW * len({pair.question for pair in case.working if tuple(pair.old) == results}):
            yield Finding(
                mask=case.mask(pair for pair in changed if tuple(pair.new) == results),
                summary=f"{times} different questions now get one and the same list, whatever they ask",
                evidence=[f"It starts with {case.name(results[0])}."],
                fit=float(len(results) > 1),
                fix="look for an empty query, a constant vector, or a cache key that leaves the question out.",
                specificity=Specificity.DIRECT,
            )


@probe(
    "retrieval",
    fix="clear the index before ingesting, or upsert by a stable id; drop near copies before the top-k cut.",
    test="count how often one passage's text stands in the index",
)
def duplicates(case: Case) -> Iterator[Finding]:
    """Copies or near copies fill the list."""
    was = {pair: _copies(case, pair, pair.old) for pair in case.examined}
    now = {pair: _copies(case, pair, pair.new) for pair in case.examined}
    more, fewer = [pair for pair in now if now[pair] > was[pair]], [pair for pair in now if now[pair] < was[pair]]
    if len(more) <= len(fewer):
        return
    exact = 2 * sum(len(set(pair.new)) < len(pair.new) for pair in more) > len(more)
    what = ("copies" if exact else "near copies") if case.has_text else "more results from the same document"
    size = fmean(min(len(pair.new), COPY_DEPTH) for pair in more)
    distinct_was, distinct = (round(size - fmean(side[pair] for pair in more), 1) for side in (was, now))
    yield Finding(
        mask=case.extrapolate(more + fewer),
        summary=f"{what} fill {count_lists(case, more)}",
        evidence=[f"Of {size:.0f} results, {distinct:.1f} are distinct on average."],
        chart=Chart("Results in these lists, on average", [("distinct", distinct_was, distinct)]),
        example=lambda pair: fate(case, pair, "its results repeat each other; "),
        fit=share(len(more) - len(fewer), len(more)),
    )


def _copies(case: Case, pair: Pair, passages: list[str]) -> int:
    """How many passages of one of the pair's lists nearly repeat a passage above them."""
    # Both lists are cut to one depth, since a longer list holds more repeats by chance.
    passages = passages[: min(len(pair.old), len(pair.new), COPY_DEPTH)]
    if not case.has_text:
        return len(passages) - len({*map(str.rstrip, passages)})
    terms = _terms(case, passages)
    repeats = [a for i, a in enumerate(terms) if any(len(a & b) >= NEAR_COPY * len(a | b) for b in terms[:i])]
    # Passages that resemble each other, but none of the baseline's, are new documents rather than copies.
    familiar = _terms(case, pair.old[:COPY_DEPTH]) if repeats else []
    return sum(any(len(a & b) >= NEAR_COPY * max(len(a), len(b) / 2) for b in familiar) for a in repeats)


def _terms(case: Case, passages: list[str]) -> list[frozenset[int]]:
    """Each passage's terms. A passage of a word or two resembles anything, so it is left out."""
    return [terms for terms in map(case.head.analysis.index.key_set, passages) if len(terms) > 2]
