"""What a page shows beyond the result: the questions themselves, and a chart for each cause."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Literal

from msgspec import Struct

from ragwhy.evidence import Case, Cause, Kind, first_wrong
from ragwhy.evidence.case import Pair
from ragwhy.gate import Mover
from ragwhy.gate.movers import movers
from ragwhy.investigator.results import Investigation
from ragwhy.metrics import Stage
from ragwhy.text import clip

QUESTIONS, DEPTH, BARS = 10_000, 20, 6
TEXT, PASSAGE = 2_000, 600  # characters of each
PASSAGES = 4_000_000  # characters of them all; later passages keep only a name


class Question(Struct, omit_defaults=True):
    """Where a question was asked several times, its texts are those of the repeat that fared worst."""

    id: str
    text: str
    tags: list[str] = []
    outcome: Literal["hurt", "helped", "same"] = "same"
    stage: Stage | None = None
    gain: float = 0.0  # the mean over the gated metrics
    changes: dict[str, tuple[float, float]] = {}
    reference: str | None = None
    answers: tuple[str | None, str | None] = (None, None)
    errors: tuple[str | None, str | None] = (None, None)
    old: list[int] = []  # places in the table of passages; empty where nothing changed
    new: list[int] = []
    twins: dict[int, int] = {}  # a head passage -> the baseline passage that it is a version of
    reasons: dict[str, tuple[str, str]] = {}


class Chart(Struct):
    title: str
    bars: list[tuple[str, float, float]]  # label, baseline, head


class Details(Struct):
    questions: list[Question] = []
    passages: list[tuple[str, str]] = []  # name, text
    charts: dict[Kind, Chart] = {}
    left_out: list[str] = []


def describe(case: Case, found: Investigation) -> Details:
    comparison = case.comparison
    gated = [metric.name for metric in comparison.measured() if metric.gated]
    hurt, helped = movers(comparison, gated, -1), movers(comparison, gated, 1)
    stages = {mover.id: mover.stage for mover in found.gate.hurt}
    stages |= first_wrong(case, [mover for mover in hurt.values() if not stages.get(mover.id)])
    by_harm = sorted(case.pairs, key=lambda pair: (bool(pair.after.error), pair.retrieval_loss + pair.answer_loss))
    worst = {pair.question: pair for pair in by_harm}
    order = list(dict.fromkeys([*hurt, *helped, *sorted(worst)]))

    table, questions = _Passages(case), []
    for i in order[:QUESTIONS]:
        question = _question(case, worst[i], table, hurt.get(i) or helped.get(i))
        question.outcome = "hurt" if i in hurt else "helped" if i in helped else "same"
        question.stage = stages.get(worst[i].id) if i in hurt else None
        gains = ((new - old) * comparison.metrics[name].sign for name, (old, new) in question.changes.items())
        question.gain = round(sum(gains) / max(len(gated), 1), 3)
        questions.append(question)

    charts = {}
    for cause in (*found.causes, *found.leads):
        chart = _signature(case, cause.kind)
        if (chart := chart if chart and chart.bars else _scores(case, cause)).bars:
            charts[cause.kind] = chart
    left_out = [
        f"A question that changed shows its first {DEPTH} passages, cut at {PASSAGE} characters; other texts are cut "
        f"at {TEXT:,}. A repeated question shows the repeat that fared worst."
    ]
    if len(order) > QUESTIONS:
        left_out.append(f"{len(order) - QUESTIONS:,} more questions are left out; the hurt ones come first.")
    if table.unquoted:
        left_out.append(f"{table.unquoted:,} passages are only named, to keep this file small.")
    return Details(questions, table.rows, charts, left_out)


class _Passages:
    """Each passage once, however many questions retrieved it."""

    def __init__(self, case: Case) -> None:
        self.case, self.room, self.unquoted = case, PASSAGES, 0
        self.rows: list[tuple[str, str]] = []
        self._places: dict[str, int] = {}

    def place(self, passage: str) -> int:
        if passage not in self._places:
            self._places[passage] = len(self.rows)
            text = _cut(passage, PASSAGE) if self.case.has_text else ""
            self.room -= len(text)
            if self.room < 0:
                self.unquoted += 1
                self.rows.append((clip(self.case.name(passage), 200), ""))
            else:
                self.rows.append((clip(self.case.documents.get(passage, "" if text else passage), 200), text))
        return self._places[passage]


def _cut(text: str, width: int = TEXT) -> str:
    """Unlike `clip`, this keeps white space, which may be what changed."""
    return text if len(text) <= width else text[:width] + "…"


def _question(case: Case, pair: Pair, table: _Passages, mover: Mover | None) -> Question:
    before, after = pair.before, pair.after
    question = Question(pair.id, _cut(before.question), before.tags or after.tags)
    question.reference = before.reference and _cut(before.reference)
    question.answers = (before.answer and _cut(before.answer), after.answer and _cut(after.answer))
    question.errors = (before.error and _cut(before.error), after.error and _cut(after.error))
    if mover:
        question.changes = {name: (round(old, 3), round(new, 3)) for name, (old, new) in mover.changes.items()}
    if mover or pair.old != pair.new or before.answer != after.answer:
        old, new = pair.old[:DEPTH], pair.new[:DEPTH]
        question.old, question.new = list(map(table.place, old)), list(map(table.place, new))
        twins = ((passage, case.twin(pair, passage)) for passage in new)
        question.twins = {table.place(p): table.place(twin.old) for p, twin in twins if twin and twin.old in old}
    for name in before.reasons | after.reasons:
        question.reasons[name] = (_cut(before.reasons.get(name, "")), _cut(after.reasons.get(name, "")))
    return question


def _signature(case: Case, kind: Kind) -> Chart | None:
    """The measurement in which this kind of fault is easiest to see."""
    pairs, answered = case.working, case.answered
    match kind:
        case "fewer_results" | "duplicates":
            originals = {passage: twin.old for passage, twin in case.twins.items()}
            counts = [len(set(p.old)) for p in pairs], [len({originals.get(c, c) for c in p.new}) for p in pairs]
            if counts[0] != counts[1]:
                return _histogram("Questions, by how many distinct passages came back", *counts)
        case "chunking" | "damaged_text":
            lengths = sorted(map(len, case.old_pool)), sorted(map(len, case.new_pool))
            if kind == "chunking" or 5 * sum(lengths[1]) < 4 * sum(lengths[0]):
                return _histogram("Passages, by length in characters", *lengths)
        case "missing_documents" | "new_documents":
            return _documents(case, gone=kind == "missing_documents")
        case "ranking" | "matching":
            return _ranks(case)
        case "truncated_answers":
            lengths = [len(p.before.answer or "") for p in answered], [len(p.after.answer or "") for p in answered]
            return _histogram("Answers, by length in characters", *lengths)
        case "refusals":
            return _tally("Answers", answered, lambda pair, side: "declined" if pair.said[side].refused else "given")
        case "malformed_answers":
            return _tally("Answers, by form", answered, lambda pair, side: pair.defects[side] or "well formed")
        case "errors":
            return _tally(
                "Calls", case.pairs, lambda p, side: "failed" if (p.before, p.after)[side].error else "worked"
            )
        case "latency":
            times = [(p.before.latency, p.after.latency) for p in pairs]
            known = [(round(old * 1000), round(new * 1000)) for old, new in times if old and new]
            return _histogram("Calls, by milliseconds taken", [old for old, _ in known], [new for _, new in known])
    return _versions(case) if kind in ("damaged_text", "changed_facts") and case.twins else None


def _scores(case: Case, cause: Cause) -> Chart:
    fallen = [change for change in case.fallen if change.tag is None] or case.fallen
    fallen = [change for change in fallen if change.stage == cause.stage] or fallen
    worst = sorted(fallen, key=lambda change: -change.drop)[:BARS]
    return Chart("Mean scores that fell", [(m.name, round(m.baseline, 2), round(m.head, 2)) for m in worst])


def _histogram(title: str, before: Sequence[int], after: Sequence[int]) -> Chart:
    values = sorted([*before, *after])
    if not values:
        return Chart(title, [])
    if len(distinct := sorted(set(values))) <= BARS:
        edges, labels = distinct, [f"{value:,}" for value in distinct]
    else:
        # Round widths, and an open last bin so that one outlier cannot flatten the rest.
        low, high = values[0], values[len(values) * 98 // 100]
        widths = (digit * 10**power for power in range(len(str(high)) + 1) for digit in (1, 2, 5))
        width = next(width for width in widths if high // width - low // width <= BARS)
        edges = list(range(low // width * width, high + 1, width))
        labels = [f"{a:,}" if width == 1 else f"{a:,}–{b - 1:,}" for a, b in pairwise(edges)] + [f"{edges[-1]:,}+"]
    old, new = (Counter(bisect_right(edges, value) - 1 for value in side) for side in (before, after))
    return Chart(title, [(label, old[i], new[i]) for i, label in enumerate(labels)])


def _tally(title: str, pairs: list[Pair], label: Callable[[Pair, int], str]) -> Chart:
    old, new = (Counter(label(pair, side) for pair in pairs) for side in (0, 1))
    return Chart(title, [(name, old[name], new[name]) for name in old + new])


def _versions(case: Case) -> Chart:
    new = [passage for pair in case.working for passage in pair.new]
    kept, altered = sum(p in case.old_pool for p in new), sum(p in case.twins for p in new)
    bars = [("as they were", sum(len(pair.old) for pair in case.working), kept), ("altered", 0, altered)]
    return Chart("Retrieved passages", [*bars, ("others", 0, max(0, len(new) - kept - altered))])


def _documents(case: Case, gone: bool) -> Chart:
    old = Counter(case.name(passage) for pair in case.working for passage in pair.old)
    new = Counter(case.name(passage) for pair in case.working for passage in pair.new)
    names = (old - new if gone else new - old).most_common(BARS)
    title = f"Times retrieved: the documents that {'fell' if gone else 'rose'} most"
    return Chart(title, [(clip(name, 60), old[name], new[name]) for name, _ in names])


def _ranks(case: Case) -> Chart:
    labels = ["1", "2", "3", "4–5", "6+", "not retrieved"]
    old, new = [0] * len(labels), [0] * len(labels)
    for pair in case.working:
        if key := case.key_passage(pair):
            now = [twin.old if (twin := case.twin(pair, passage)) else passage for passage in pair.new]
            for counts, passages in ((old, pair.old), (new, now)):
                counts[bisect_right([1, 2, 3, 5], passages.index(key)) if key in passages else -1] += 1
    bars = zip(labels, old, new, strict=True)
    return Chart("Questions, by the rank of their key passage", [bar for bar in bars if any(bar[1:])])
