"""The runs as an agent sees them: compact text, with users' words always inside JSON quotes."""

import json
from collections.abc import Iterable, Sequence
from heapq import nlargest

from ragwhy.core.text import squash
from ragwhy.evidence import Cause
from ragwhy.evidence.case import Case, Pair
from ragwhy.evidence.flow import fate
from ragwhy.gate import MetricChange
from ragwhy.investigator.results import Investigation

# For each cause, a few hurt rows are shown, and only the questions of some more.
ROWS, QUESTIONS = 3, 6


def quote(text: str | None, width: int) -> str:
    """A long text is shortened in the middle, since its end shows whether it was truncated or has junk appended."""
    text = squash(text or "")
    shown = text if len(text) <= width else f"{text[: width * 3 // 4]}…{text[-width // 4 :]}"
    return json.dumps(shown, ensure_ascii=False)


def metric_lines(changes: Iterable[MetricChange]) -> list[str]:
    return [
        f"{c.name}{f' in tag {quote(c.tag, 40)}' if c.tag else ''}: {c.baseline:.2f} -> {c.head:.2f} "
        f"({c.status}; {c.worse} worse, {c.better} better)"
        for c in changes
    ]


def difference(case: Case, pair: Pair, width: int = 120) -> str:
    """What changed in one row."""
    before, after = pair.before, pair.after
    lines = [f"row {pair.index + 1}: {quote(before.question, width)}"]
    if before.reference:
        lines.append(f"reference: {quote(before.reference, width)}")
    if after.error:
        lines.append(f"error: {quote(after.error, width)}")
    elif pair.old != pair.new:
        lines.append(f"passages: {len(pair.old)} -> {len(pair.new)}; {quote(fate(case, pair).note, width)}")
    if before.answer != after.answer:
        lines += [f"answer before: {quote(before.answer, width)}", f"answer after: {quote(after.answer, width)}"]
    return "\n  ".join(lines)


def in_full(case: Case, pair: Pair, width: int = 500) -> str:
    """What changed in one row, with its passages and the judge's reasons."""
    lines = [difference(case, pair, width)]
    if pair.before.answer == pair.after.answer and pair.after.answer is not None:
        lines.append(f"answer (unchanged): {quote(pair.after.answer, width)}")
    for rank, passage in enumerate(pair.old[:5], 1):
        now = f"now rank {pair.new.index(passage) + 1}" if passage in pair.new else "gone"
        lines.append(f"baseline rank {rank} ({now}): {_passage(case, passage, width if rank < 3 else 80)}")
    if copies := len(pair.new) - len(set(pair.new)):
        lines.append(f"{copies} of the head's passages repeat an earlier one")
    gained = [(rank, passage) for rank, passage in enumerate(pair.new, 1) if passage not in pair.old]
    lines += [f"new at rank {rank}: {_passage(case, passage, width)}" for rank, passage in gained[:3]]
    lines += [f"{name}: {quote(reason, 200)}" for name, reason in list(pair.after.reasons.items())[:4]]
    return "\n  ".join(lines)


def _passage(case: Case, passage: str, width: int) -> str:
    name = case.documents.get(passage) if case.has_text else None
    return f"{quote(name, 80)} {quote(passage, width)}" if name else quote(passage, width)


def cause_lines(cause: Cause) -> list[str]:
    rival = f"; runner-up {cause.runner_up.kind}" if cause.runner_up else ""
    lines = [
        f"{cause.kind} ({cause.stage}, {cause.confidence} confidence{rival}; "
        f"{len(cause.questions)} hurt questions): {quote(cause.summary, 200)}",
        *(f"  {quote(line, 240)}" for line in cause.evidence),
    ]
    if opinion := cause.opinion:
        places = [f"hunk {s.hunk} ({s.file}:{s.start})" for s in cause.suspects if s.hunk in opinion.hunks]
        lines.append(
            f"  Its agent names {opinion.kind}: {quote(opinion.explanation, 1200)} Fix: {quote(opinion.fix, 600)}"
        )
        lines += [f"  It suspects {(' together with ' if opinion.together else ', then ').join(places)}"] * bool(places)
    return lines


def digest(case: Case, investigation: Investigation, causes: Sequence[Cause]) -> str:
    """The measurements over all rows, then what changed in a few hurt rows, and the questions of some more."""
    gate = investigation.gate
    lines = [f"The gate {'passed' if gate.passed else 'failed'} on {gate.questions} questions."]
    moved = sorted((c for c in gate.metrics if c.gated and c.status != "ok"), key=lambda change: -abs(change.delta))
    worst = {c.tag: c for c in sorted(gate.slices, key=lambda change: change.drop) if c.status == "fail"}
    lines += metric_lines([*moved[:3], *nlargest(3, worst.values(), key=lambda change: change.drop)])
    lines += ["", "Measured causes:" if causes else "No cause was measured."]
    lines += [line for cause in causes for line in cause_lines(cause)]
    lines += [f"Another agent has: {cause_lines(cause)[0]}" for cause in investigation.causes if cause not in causes]
    others = (("Symptom", investigation.symptoms), ("Harmless", investigation.bystanders))
    lines += [f"{title}: {quote(change.summary, 160)}" for title, changes in others for change in changes]
    # The hints that begin with "With" tell the user which fields to record, which is of no use to an agent.
    lines += [quote(hint, 300) for hint in investigation.hints if not hint.startswith("With ")]
    pairs = {pair.id: pair for pair in case.pairs}
    for cause in causes:
        hurt = [pairs[name] for name in cause.questions[: ROWS + QUESTIONS] if name in pairs]
        lines += ["", f"Rows hurt by {cause.kind}:"]
        lines += [(in_full if cause.stage == "retrieval" else difference)(case, pair, 240) for pair in hurt[:ROWS]]
        lines += [f"row {pair.index + 1}: {quote(pair.before.question, 80)}" for pair in hurt[ROWS:]]
    explained = {name for cause in investigation.causes for name in cause.questions}
    if rest := [pairs[q.id] for q in gate.hurt if q.id not in explained and q.id in pairs]:
        lines += ["", f"{len(rest)} hurt rows that no cause explains, such as:"]
        lines += [difference(case, pair, 240) for pair in rest[:ROWS]]
    return "\n".join(lines)
