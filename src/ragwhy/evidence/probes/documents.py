"""Probes for what the index holds: documents that left it, and documents that joined it."""

from collections import Counter
from collections.abc import Iterator

from ragwhy.core.text import clip
from ragwhy.evidence.case import Case, Pair
from ragwhy.evidence.finding import (
    BARS,
    FEW,
    STRONG,
    Finding,
    Specificity,
    count,
    count_lists,
    example,
    fit_from,
    probe,
    share,
)
from ragwhy.evidence.flow import fate, measure_flow
from ragwhy.evidence.results import Chart, Example
from ragwhy.evidence.weighing import MOST
from ragwhy.metrics.document_ids import without_fragment

NAMED = 5  # At most so many missing documents are listed.
# An old passage that moved up is weak evidence against "new documents", since adding documents shifts all scores.
OLD_PASSAGE_WEIGHT = 2 / 3


@probe(
    "retrieval",
    specificity=Specificity.INDIRECT,
    fix="check that these documents reached the index, and that no filter or permission hides them.",
    test="look one of the lost passages up in the index by its id",
)
def missing_documents(case: Case) -> Iterator[Finding]:
    """Some documents, or chunks of them, are gone for every question; the rest keep their order and move up."""
    flow = case.once(measure_flow)
    # A passage that fell off the end of a list says nothing; one that left from the top or the middle does.
    dropped = [p for move in flow.moves.values() if move.new for p in (move.holes if move.kept else move.lost)]
    if not (vanished := [passage for passage in dropped if passage not in flow.surviving]):
        return
    gone = case.old_pool - flow.surviving
    mask = case.mask(pair for pair in case.where(case.list_changed) if not gone.isdisjoint(pair.old))
    # An id may name a chunk. A document is missing only if none of its chunks is left.
    documents = {passage: without_fragment(name) for passage, name in case.documents.items()}
    present = {documents[passage] for passage in flow.surviving if passage in documents}
    missing = {documents[passage] for passage in vanished if passage in documents} - present
    if sum(documents.get(passage) in missing for passage in vanished) >= MOST * len(vanished):
        names, gone = sorted(missing), {passage for passage in gone if documents.get(passage) in missing}
        what = f"{len(names)} of {count(len({*map(documents.get, case.old_pool)} - {None}), 'document')}"
    else:
        names, what = [], f"{len(gone)} of {len(case.old_pool)} passages"
    times = Counter(p for _, p in {(pair.question, p) for pair in case.working for p in pair.old if p in gone})
    nothing_pushed_in = fit_from(flow.total("holes"), flow.total("intruders") + 1)
    gone_everywhere = fit_from(len(vanished), STRONG * (len(dropped) - len(vanished)))
    folder = _common_folder(names, present)
    evidence = [f"They came back {count(times.total(), 'time')} in the baseline and never in the head."]
    evidence[0] += f" All are under {folder}." if folder else ""
    if names:
        evidence.append(f"Gone: {', '.join(names[:NAMED])}{', …' if len(names) > NAMED else ''}")
    elif parts := sum(documents.get(passage) in present for passage in gone):
        evidence.append(f"For {parts} of them, other parts of the same document are still retrieved.")
    yield Finding(
        mask=mask,
        summary=f"{what} {'is' if len(names or gone) == 1 else 'are'} no longer retrieved for any question",
        evidence=evidence,
        chart=Chart("Times retrieved: what is gone", [(name, n, 0) for name, n in _commonest(case, times)]),
        fit=min(gone_everywhere, nothing_pushed_in, 1 - flow.disorder),
        fix=folder and f"check that {folder} reached the index, and that no filter or permission hides them.",
    )


def _common_folder(names: list[str], present: set[str]) -> str:
    """The folder that the missing ids share, unless most of what remains is there too."""
    folder = names[0].rpartition("/")[0] if len(names) > 1 else ""
    while folder and not all(name.startswith(f"{folder}/") for name in names):
        folder = folder.rpartition("/")[0]
    return f"{folder}/" if folder and 2 * sum(n.startswith(f"{folder}/") for n in present) < len(present) else ""


@probe(
    "retrieval",
    specificity=Specificity.INDIRECT,
    fix="check what was added to the index. Remove it, filter it out by source, or rank it lower.",
    test="check whether these passages were in the baseline's index",
)
def new_documents(case: Case) -> Iterator[Finding]:
    """New passages push in from above; the old ones keep their order and fall off the end."""
    flow = case.once(measure_flow)
    old_documents = {case.documents.get(passage) for passage in case.old_pool} - {None} if case.documents else set()
    pushed_in = {pair: move.intruders if move.kept else move.arrived for pair, move in flow.moves.items() if move.old}
    intruders = [passage for passages in pushed_in.values() for passage in passages]
    new = Counter(p for p in intruders if p not in case.old_pool and case.documents.get(p) not in old_documents)
    affected = [pair for pair, passages in pushed_in.items() if not new.keys().isdisjoint(passages)]
    taken = {(pair.question, passage) for pair in affected for passage in pushed_in[pair] if passage in new}
    places = _commonest(case, Counter(passage for _, passage in taken))
    are_new = fit_from(new.total(), OLD_PASSAGE_WEIGHT * (len(intruders) - new.total()))
    push_past = fit_from(flow.total("intruders"), flow.total("holes") + 1)
    # New documents that fill a list, or its end, overtake no kept passage, so recurring across questions counts too.
    arrivals = Counter(
        n for _, n in {(pair.question, case.name(p)) for pair, m in flow.moves.items() for p in m.arrived}
    )
    recur = share(sum(arrivals[name] for name in set(map(case.name, new)) if arrivals[name] >= FEW), arrivals.total())

    def show(pair: Pair) -> Example:
        newcomer = next((passage for passage in pushed_in.get(pair, ()) if passage in new), None)
        texts = (pair.old[0], newcomer) if case.has_text and newcomer else ()
        return example(pair, fate(case, pair).note, *texts)

    lists = count_lists(case, affected)
    yield Finding(
        mask=case.extrapolate(affected),
        summary=f"{count(len(new), 'passage')} that the baseline never retrieved came into {lists}",
        evidence=[
            f"They take {count(len(taken), 'place')} above the old passages, or in their stead.",
            f"Most often: {', '.join(name for name, _ in places[:3])}",
        ],
        chart=Chart("Places that the new passages take", [(name, 0, n) for name, n in places]),
        example=show,
        fit=min(are_new, max(push_past, recur), 1 - flow.disorder),
    )


def _commonest(case: Case, times: Counter[str]) -> list[tuple[str, int]]:
    """The most frequent passages, by id where they have one, and then the rest as one bar so that the bars add up."""
    by_id = Counter(case.documents.get(passage, passage) for passage in times.elements())
    ranked = sorted(by_id, key=lambda key: (-by_id[key], key))
    top, rest = (ranked, []) if len(ranked) <= BARS else (ranked[: BARS - 1], ranked[BARS - 1 :])
    bars = [(clip(case.name(key) if key in times else key, 60), by_id[key]) for key in top]
    return bars + [(f"{len(rest)} others", sum(by_id[key] for key in rest))] * bool(rest)
