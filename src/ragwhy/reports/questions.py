"""Gathers the questions and passages that a page shows, within a size that a browser can open."""

from functools import partial
from math import isnan

from msgspec import structs

from ragwhy.core.conversation import HISTORY, caption, leaves, messages
from ragwhy.core.files import to_json
from ragwhy.core.run import Call, Row
from ragwhy.core.secrets import public
from ragwhy.core.text import clip, squash
from ragwhy.evidence.calls import PARAMETER, CallPair, align
from ragwhy.evidence.case import Case, Pair
from ragwhy.evidence.stages import first_wrong
from ragwhy.gate import Comparison, QuestionChange
from ragwhy.gate.question_changes import changed_questions, decisive_metrics
from ragwhy.investigator.results import Investigation
from ragwhy.reports.charts import chart_for
from ragwhy.reports.details import QUESTIONS, Details, Field, Question, Scores, ShownCall
from ragwhy.reports.excerpts import around_differences, cut

MAX_PASSAGES = 20
TEXT_CHARACTERS, PASSAGE_CHARACTERS, NAME_CHARACTERS = 2_000, 600, 200
TOTAL_CHARACTERS = 4_000_000  # This is for all passages together. Later passages show only a name.
MAX_CALLS, MAX_PARAMETERS, PROMPT_CHARACTERS = 20, 20, 4_000
CALLS_BYTES = 2_000_000  # This is for all calls together. Later questions show none.

Passage = tuple[str, str]  # A passage's id in its row, or "" if it has none, and its text.
_cut = partial(cut, width=TEXT_CHARACTERS)


def describe(case: Case, result: Investigation) -> Details:
    comparison = case.comparison
    decisive = decisive_metrics(result.gate.metrics, result.gate.slices)
    # The gate says which questions got worse, so that the filter counts what the headline counts.
    places = {row.id or row.question: i for i, row in enumerate(comparison.questions)}
    hurt = {places[change.id]: change for change in result.gate.hurt if change.id in places}
    helped = changed_questions(comparison, decisive, 1)
    stages = {change.id: change.stage for change in hurt.values()}
    stages |= first_wrong(case, [change for change in hurt.values() if not change.stage])
    by_harm = sorted(case.pairs, key=lambda pair: (bool(pair.after.error), pair.retrieval_loss + pair.answer_loss))
    worst = {pair.question: pair for pair in by_harm}
    order = list(dict.fromkeys([*hurt, *helped, *sorted(worst)]))

    table, calls, questions = _Passages(case), _Calls(), []
    for i in order[:QUESTIONS]:
        question = _question(case, worst[i], table, hurt.get(i) or helped.get(i))
        question.outcome = "hurt" if i in hurt else "helped" if i in helped else "same"
        question.stage = stages.get(worst[i].id) if i in hurt else None
        gains = ((new - old) * comparison.metrics[name].sign for name, (old, new) in question.changes.items())
        question.gain = round(sum(gains) / max(len(decisive), 1), 3)
        calls.add(question, worst[i])
        questions.append(question)

    charts = {cause.kind: chart for cause in (*result.causes, *result.leads) if (chart := chart_for(case, cause)).bars}
    left_out = [
        f"A question that changed shows its first {MAX_PASSAGES} passages, and as many that were lost, gained or "
        f"edited. Passages are cut at {PASSAGE_CHARACTERS} characters and other texts at {TEXT_CHARACTERS:,}, first "
        "where the runs agree (…). A repeated question shows the repeat that fared worst."
    ]
    if len(order) > QUESTIONS:
        left_out.append(f"{len(order) - QUESTIONS:,} more questions are left out; the hurt ones come first.")
    if table.unquoted:
        left_out.append(f"{table.unquoted:,} passages are only named, to keep this file small.")
    if any(question.calls for question in questions):
        left_out.append(f"Up to {MAX_CALLS} calls to models are shown, around the first that differs.")
    if calls.left_out:
        left_out.append(f"The calls of {calls.left_out:,} questions are left out, to keep this file small.")
    return Details(questions, table.rows, charts, left_out, _scores(comparison, order[:QUESTIONS]))


def _scores(comparison: Comparison, order: list[int]) -> dict[str, Scores]:
    scores = {}
    for metric in comparison.measured():
        before, after = (side[metric.name][order].round(6).tolist() for side in (comparison.before, comparison.after))
        values = [None if isnan(old - new) else (old, new) for old, new in zip(before, after, strict=True)]
        scores[metric.name] = Scores(int(metric.sign), values)
    return scores


class _Passages(dict[tuple[str, str, str, int], int]):
    """Maps (id, baseline text, head text, side) to an index into `rows`, so that a page holds each passage once."""

    def __init__(self, case: Case) -> None:
        self.has_text, self.budget, self.unquoted = case.has_text, TOTAL_CHARACTERS, 0
        self.rows: list[tuple[str, str]] = []

    def __missing__(self, key: tuple[str, str, str, int]) -> int:
        name, old, new, side = key
        text = ""
        if self.has_text and self.budget > 0:
            text = around_differences(old, new, PASSAGE_CHARACTERS, TEXT_CHARACTERS)[side]
            self.budget -= len(text)
        elif self.has_text:
            self.unquoted += 1
            text = "" if name else cut(squash((old, new)[side][:200]), 50)  # The case's rows are masked already.
        self.rows.append((cut(name, NAME_CHARACTERS), text))
        return self.setdefault(key, len(self))


class _Calls:
    """Adds each question's calls to it, until the page's budget for calls is used up."""

    def __init__(self) -> None:
        self.budget, self.left_out = CALLS_BYTES, 0

    def add(self, question: Question, pair: Pair) -> None:
        aligned = align(pair.before, pair.after)
        if not aligned.pairs or (aligned.first is None and question.outcome == "same"):
            return
        if self.budget <= 0:
            self.left_out += 1
            return
        question.call_count = len(aligned.pairs)
        question.calls = [_call(n, each, n - 1 == aligned.first) for n, each in aligned.around_first(MAX_CALLS)]
        self.budget -= len(to_json(question.calls))


def _call(number: int, pair: CallPair, first: bool) -> ShownCall:
    calls = [call for call in (pair.before, pair.after) if call]
    changed = [name for name in pair.differs if name.startswith(PARAMETER)][:MAX_PARAMETERS]
    old, new = _fields(calls[0], changed), _fields(calls[-1], changed)
    in_title = {("model", calls[0].model), ("replied_model", calls[0].model)}
    fields = [
        _compared(name, was, new[name], name in pair.differs, PASSAGE_CHARACTERS if calls[1:] else TEXT_CHARACTERS)
        for name, was in old.items()
        if was != new[name] or (was and (name, was) not in in_title)
    ]
    models = " → ".join(dict.fromkeys(call.model for call in calls if call.model))
    shown = ShownCall(number, cut(f"{calls[0].kind} {models}".strip(), NAME_CHARACTERS), fields, first=first)
    shown.only = None if len(calls) == 2 else "baseline" if pair.before else "head"
    return shown


def _fields(call: Call, changed: list[str]) -> dict[str, str]:
    """Each field as text. A parameter that changed is a field of its own."""
    parameters = {
        PARAMETER + name: to_json(value, "sorted").decode() for name, value in sorted(call.parameters.items())
    }
    others = (f"{name.removeprefix(PARAMETER)} {value}" for name, value in parameters.items() if name not in changed)
    counts = (("in", call.input_tokens), ("out", call.output_tokens))
    return {
        "model": call.model,
        **{name: parameters.get(name, "") for name in changed},
        "parameters": ", ".join(others),
        "instructions": call.instructions,
        "prompt": call.prompt,
        "replied_model": call.replied_model,
        "reply": call.reply,
        "tool_calls": "\n".join(call.tool_calls),
        "finish": call.finish,
        "error": call.error or "",
        "tokens": ", ".join(f"{count:,} {way}" for way, count in counts if count is not None),
    }


def _compared(name: str, old: str, new: str, differs: bool, width: int = PASSAGE_CHARACTERS) -> Field:
    values = around_differences(old, new, width, PROMPT_CHARACTERS)
    return Field(cut(name, NAME_CHARACTERS), values[:1] if old == new else values, differs)


def _originals(case: Case, pair: Pair, old: list[Passage], new: list[Passage]) -> dict[Passage, Passage]:
    """Maps each head passage that was renamed or edited to its original in the baseline's list."""
    kept = set(old).intersection(new)
    removed = [passage for passage in old[::-1] if passage not in kept]
    by_text = {passage[1]: passage for passage in (*old, *removed)}
    # `case.twin` covers only a sample of the questions, so a long shared beginning also counts as a match.
    openings = {passage[1][:PASSAGE_CHARACTERS]: passage for passage in removed}
    originals = {}
    for name, text in (passage for passage in new if passage not in kept):
        twin = case.twin(pair, text)
        if original := by_text.get(twin.old if twin else text) or openings.get(text[:PASSAGE_CHARACTERS]):
            originals[name, text] = original
    return originals


def _named(passages: list[str], row: Row) -> list[Passage]:
    ids = row.context_ids or []
    return list(zip(ids if len(ids) == len(passages) else [""] * len(passages), passages, strict=True))


def _add_passages(question: Question, case: Case, pair: Pair, table: _Passages) -> None:
    """A passage shown for one run is also shown for the other, whatever its rank, or it would seem lost or gained."""
    was, new = _named(pair.old, pair.before), _named(pair.new, pair.after)
    originals = _originals(case, pair, was, new)
    now = [originals.get(passage, passage) for passage in new]
    kept = set(was).intersection(now)
    lost, gained = ([passage for passage in side if passage not in kept] for side in (was, now))
    shown = {passage for part in (was, now, lost, gained, [*originals.values()]) for passage in part[:MAX_PASSAGES]}
    first_version = dict(zip(now[::-1], new[::-1], strict=True))

    def index(passage: Passage) -> int:
        if passage in originals:
            old = originals[passage][1]
            return table[passage[0], old, passage[1], int(old != passage[1])]
        return table[*passage, first_version.get(passage, passage)[1], 0]

    ranks = [[rank for rank, passage in enumerate(side, 1) if passage in shown] for side in (was, now)]
    question.old, question.new = (
        None if (row.contexts if case.has_text else row.context_ids) is None else [index(side[n - 1]) for n in listed]
        for row, side, listed in zip((pair.before, pair.after), (was, new), ranks, strict=True)
    )
    question.twins = {index(passage): index(original) for passage, original in originals.items() if original in shown}
    if sum(map(len, ranks)) < len(was) + len(now):
        question.ranks = (ranks[0], ranks[1])


def _inputs(row: Row, other: Row) -> dict[str, str]:
    """Each input as text. A run that recorded none is taken to have had the other's, as in the gate."""
    if not (inputs := row.inputs or other.inputs):
        return {}
    inputs = public(inputs)
    texts = {name: value if isinstance(value, str) else to_json(value).decode() for name, value in inputs.items()}
    turns = (f"{turn['role']}: {' '.join(leaves(turn['content']))}" for turn in messages(inputs.get(HISTORY)))
    return texts | {HISTORY: "\n".join(turns)}


def _question(case: Case, pair: Pair, table: _Passages, change: QuestionChange | None) -> Question:
    before, after = pair.before, pair.after
    question = Question(pair.id, clip(before.question, TEXT_CHARACTERS), before.tags or after.tags)
    question.inputs = caption(inputs) if (inputs := before.inputs or after.inputs) else ""
    question.reference = before.reference and _cut(before.reference)
    answers = around_differences(before.answer or "", after.answer or "", TEXT_CHARACTERS, TEXT_CHARACTERS)
    question.answers = (before.answer and answers[0], after.answer and answers[1])
    question.errors = (before.error and _cut(before.error), after.error and _cut(after.error))
    if change:
        question.changes = {name: (round(old, 6), round(new, 6)) for name, (old, new) in change.changes.items()}
    was, now = _inputs(before, after), _inputs(after, before)
    if change or (pair.old, before.context_ids, before.answer) != (pair.new, after.context_ids, after.answer):
        if recorded := case.comparison.recorded_ids:  # After a re-index, the gate's head has the baseline's ids.
            after = structs.replace(after, context_ids=public(recorded[pair.index]))
        _add_passages(question, case, structs.replace(pair, after=after), table)
        was["expected documents"] = now["expected documents"] = ", ".join(before.relevant_ids or ())
        # If the ids do not pair up with the passages, they are listed separately.
        if any(len(row.context_ids or side) != len(side) for row, side in ((before, pair.old), (after, pair.new))):
            was["retrieved ids"], now["retrieved ids"] = (", ".join(row.context_ids or ()) for row in (before, after))
    fields = ((name, was.get(name, ""), now.get(name, "")) for name in was | now)
    question.fields = [_compared(name, old, new, old != new) for name, old, new in fields if old or new]
    for name in before.reasons | after.reasons:
        question.reasons[name] = (_cut(before.reasons.get(name, "")), _cut(after.reasons.get(name, "")))
    return question
