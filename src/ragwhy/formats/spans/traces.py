"""Joins spans into traces, and makes a row of each trace that asks a question."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from ragwhy.core.conversation import leaves
from ragwhy.core.errors import InputError
from ragwhy.core.progress import log
from ragwhy.core.run import Surroundings
from ragwhy.core.text import words
from ragwhy.formats import passages, scalars
from ragwhy.formats.source import Document, located
from ragwhy.formats.spans import calls, messages, retrieval
from ragwhy.formats.spans.span import AGENT, EMBEDDING, MODEL, RERANK, SEARCH, TOOL, Span, walk

Trace = list[Span]  # These are a trace's outermost spans, in order of time.

_STEPS = (MODEL, SEARCH, RERANK, TOOL, EMBEDDING)


def as_run(path: str, spans: Iterable[Span]) -> Document:
    try:
        traces = [part for trace in joined(spans) for part in _requests(trace)]
    except ValueError as error:
        raise InputError(f"{path}, {error}") from None
    # A question that was refused or cached calls no model, but its root span has the same name as the others.
    root_names = {trace[0].name for trace in traces if _kinds(trace) & {MODEL, SEARCH}}
    records, asked, origins = [], [], dict[str, str]()
    for trace in (trace for trace in traces if not root_names or trace[0].name in root_names):
        with located(path, where := f"{trace[0].where}, trace {trace[0].trace[:32]}"):
            record, names = fields(trace)
        if record:
            records.append((where, record))
            asked += trace
            origins = names | origins
    if not records:
        raise InputError(
            f"{path}: no trace records a question. Spans need OpenInference's input.value or GenAI's "
            "gen_ai.input.messages; switch on the capture of content in the instrumentation"
        )
    if left_out := len(traces) - len(records):
        log.warning(f"{path}: left out {left_out} of {len(traces)} traces, which show no question (indexing, say).")
    if any("logfire.scrubbed" in span.attributes for trace in traces for span in walk(trace)):
        log.warning(f"{path}: Logfire scrubbed some texts, which count as not recorded. scrubbing=False keeps them.")
    model_calls = [call for _, record in records for call in record["calls"]]
    models = sorted({call.replied_model for call in model_calls} - {""})
    about = {
        "settings": calls.settings(walk(asked), model_calls),
        "surroundings": Surroundings(models=models) if models else None,
    }
    return Document(records, about, origins=origins)


def joined(spans: Iterable[Span]) -> list[Trace]:
    """A trace's spans may lie anywhere in the file. An exporter that retries writes some twice, as does Logfire."""
    by_id = {(s.trace, s.id): s for s in spans if s.attributes.get("logfire.span_type") != "pending_span"}
    traces: dict[str, Trace] = {}
    for span in sorted(by_id.values(), key=lambda span: span.start or 0):
        parent = by_id.get((span.trace, span.parent))
        (parent.children if parent else traces.setdefault(span.trace, [])).append(span)
    reached = {span for trace in traces.values() for span in walk(trace)}
    if lost := next((span for span in by_id.values() if span not in reached), None):
        raise ValueError(f"{lost.where}: the parents of span {lost.id[:32]} form a loop".removeprefix(": "))
    return list(traces.values())


def _requests(trace: Trace) -> list[Trace]:
    """The trace, or each call of the pipeline if a script made them all under one span, at any depth."""
    entries, work = list(_entries(trace)), MODEL if MODEL in _kinds(trace) else SEARCH
    asks = [span for span in entries if span.kind not in _STEPS and work in _kinds([span])]
    # If some spans hold the whole pipeline, their siblings are checks or judges, and not requests.
    whole = [span for span in asks if SEARCH in _kinds([span])]
    names = Counter(re.sub(r"\d+", "", span.name) for span in whole or asks)
    if len(whole) > 1 or max(names.values(), default=0) > 1:
        parts = [[span] for span in entries if re.sub(r"\d+", "", span.name) in names]
    elif len(whole or asks) == 1:
        parent = (whole or asks)[0]
        inner = _requests(parent.children)
        wraps = any(s.kind not in _STEPS and _kinds([s]) >= _kinds([parent]) & {*_STEPS} for s in _entries(inner[0]))
        return inner if (len(inner) > 1 or wraps) and not _is_request(parent, inner) else [trace]
    else:
        return _rounds(entries) or [trace]
    return [request for part in parts for request in _requests(part)]


def _rounds(steps: list[Span]) -> list[Trace]:
    """Splits steps into requests where these have no spans of their own. Each request opens with a search.

    If the last round still shows the first one's question, they are all one request, and nothing is returned.
    """
    rounds: list[Trace] = []
    for span in (span for span in steps if span.kind != EMBEDDING):
        if not rounds or (SEARCH in _kinds([span]) and MODEL in _kinds(rounds[-1])):
            rounds.append([])
        rounds[-1].append(span)
    opens_with_search = len(rounds) > 1 and SEARCH in _kinds(rounds[0][:1])
    return rounds if opens_with_search and not _reaches(messages.question(rounds[0][0]), rounds[-1]) else []


def _is_request(parent: Span, parts: list[Trace]) -> bool:
    """Whether the parent is one request, with the parts as its steps, and not a script that makes the requests."""
    steps = list(walk([parent], MODEL)) or list(walk([parent], SEARCH))
    asked, question = {messages.question(part[0]) or "" for part in parts}, messages.question(parent) or ""
    parent_input = " ".join(leaves(messages.payload(parent, "input") or parent.get("arguments")))
    if len(asked) > 1 and parent_input.strip() != question and all(text in parent_input for text in asked):
        return False  # Its input is a batch of the questions.
    if len(parts) == 1 and (not question or not set(words(question)).isdisjoint(words(asked.pop()))):
        return True  # The span within may have been given the question in another form.
    answer = messages.answer(parent)
    # Unlike a script, a request returns its last step's output, or passes its own question to its steps.
    return bool(answer and answer == messages.answer(steps[-1])) or _reaches(question, [steps[0], steps[-1]])


def _reaches(question: str | None, spans: list[Span]) -> bool:
    """Whether the question's words occur, in order, in the input or prompt of any of the spans."""
    texts = [messages.question(span) for span in walk(spans)]
    texts += [message.text for span in walk(spans) for message in messages.prompt(span)]
    needle, *haystacks = (f" {' '.join(words(text or ''))} " for text in (question, *texts))
    return bool(question) and any(needle in haystack for haystack in haystacks)


def _entries(spans: list[Span]) -> Iterator[Span]:
    """The outermost spans that record content. Those of a web server, around them, do not."""
    for span in spans:
        if span.kind in (*_STEPS, AGENT) or span.get("input", "prompt") or messages.question(span):
            yield span
        else:
            yield from _entries(span.children)


def _kinds(trace: Trace) -> set[str]:
    return {span.kind for span in walk(trace)}


def fields(trace: Trace) -> tuple[dict[str, Any], dict[str, str]]:
    """The fields of a request's row, and the attribute that holds each. Both are empty if it shows no question."""
    spans, steps = list(walk(trace)), list(walk(trace, MODEL, SEARCH))
    entries = [span for span in _entries(trace) if span.kind != EMBEDDING]
    # If a span holds the whole pipeline, its siblings are checks or judges, and are ignored.
    entries = [span for span in entries if _kinds([span]) >= {MODEL, SEARCH}] or entries
    asker = next(filter(messages.question, entries + steps), None)
    if not asker or passages.SCRUBBED.fullmatch(question := messages.question(asker) or ""):
        return {}, {}
    # Where the outermost span holds only a stream, or no output, the model's last reply is the answer.
    speakers = [span for span in (*steps, *entries[-1:]) if span.kind not in (SEARCH, RERANK, TOOL)]
    speaker = next((span for span in reversed(speakers) if messages.answer(span) is not None), None)
    retrieved, holder = retrieval.of(trace, question)
    starts, ends = [span.start for span in spans if span.start], [span.end for span in spans if span.end]
    tokens = _spent(trace, "tokens")
    record = {
        "question": question,
        "answer": speaker and messages.answer(speaker),
        "contexts": _contexts(retrieved),
        "context_ids": passages.every([passage.id for passage in retrieved or ()]),
        "error": _error([*trace, *entries[-1:]], steps),
        "latency": round(max(ends) - min(starts), 6) if starts and ends else None,
        "tokens": tokens and round(tokens),
        "cost": _spent(trace, "cost"),
        "calls": calls.of(trace),
    }
    asked_in = ("prompt", "input") if asker.kind in (MODEL, AGENT) else ("input", "arguments", "query", "prompt")
    origins = {
        "question": _origin([asker], *asked_in),
        "answer": _origin([speaker] if speaker else [], "replies", "output"),
        **dict.fromkeys(("contexts", "context_ids"), holder),
        **{field: _origin(trace, field, f"{field}_in") for field in ("tokens", "cost")},
        "error": "status",
        "latency": "start and end time",
    }
    record = {field: value for field, value in record.items() if value is not None}
    return record, {field: name for field, name in origins.items() if name and field in record}


def _contexts(retrieved: list[passages.Passage] | None) -> list[Any] | None:
    """The passages' texts. One with a UUID is returned as an object that keeps it, since labels may refer to it."""
    if retrieved is None or (retrieved and not any(passage.text for passage in retrieved)):
        return None
    return [{"text": p.text, "id": p.random_id, "source": p.id} if p.random_id else p.text or "" for p in retrieved]


def _origin(spans: list[Span], *fields: str) -> str:
    return next(filter(None, (span.origin(*fields) for span in walk(spans))), "")


def _error(outermost: list[Span], steps: list[Span]) -> str | None:
    """The request failed, or all its searches or calls to a model did. A retry that worked is no failure."""
    for group in (outermost[:1], outermost[-1:], *([s for s in steps if s.kind == kind] for kind in (MODEL, SEARCH))):
        if group and all(span.error for span in group):
            return group[-1].error
    return None


def _spent(spans: list[Span], field: str) -> float | None:
    """The sum over the spans. A parent may repeat its children's total, so the larger of the two counts."""
    amounts = []
    for span in spans:
        total, *parts = (scalars.number(span.get(name)) for name in (field, f"{field}_in", f"{field}_out"))
        direct = sum(filter(None, parts)) if total is None and parts != [None, None] else total
        known = [amount for amount in (direct, _spent(span.children, field)) if amount is not None]
        if known and span.kind != EMBEDDING:
            amounts.append(max(0, *known))
    return sum(amounts) if amounts else None
