"""Describes the app's calls to models for the questions that got worse: a span per question, an event per call."""

from collections.abc import Iterator

from ragwhy.core.run import Call
from ragwhy.evidence.calls import align
from ragwhy.evidence.case import Case
from ragwhy.gate import Comparison, Gate
from ragwhy.telemetry.attributes import Attributes, sendable, text

# Together these keep an export under the 4 MB that collectors commonly accept.
MAX_QUESTIONS, MAX_CALLS, TEXT_CHARACTERS = 20, 8, 2_000

_TEXTS = ("parameters", "instructions", "prompt", "reply", "tool_calls", "error")


def hurt_questions(comparison: Comparison, gate: Gate, content: bool) -> Iterator[tuple[Attributes, list[Attributes]]]:
    rows = (*comparison.baselines[0].run.rows, *comparison.head.run.rows)
    if not (gate.hurt and any(row.calls for row in rows)):
        return
    case = Case(comparison)
    by_harm = sorted(case.pairs, key=lambda pair: (bool(pair.after.error), pair.retrieval_loss + pair.answer_loss))
    worst = {pair.id: pair for pair in by_harm if pair.before.calls or pair.after.calls}
    hurt = [(rank, worst[change.id]) for rank, change in enumerate(gate.hurt, 1) if change.id in worst]
    for rank, pair in hurt[:MAX_QUESTIONS]:
        aligned = align(pair.before, pair.after)
        summary: Attributes = {"ragwhy.question.rank": rank, "ragwhy.calls": len(aligned.pairs)}
        if aligned.first is not None:
            summary["ragwhy.first_difference.call"] = aligned.first + 1
            summary["ragwhy.first_difference.fields"] = aligned.pairs[aligned.first].differs
        if content:
            summary |= _content({"id": pair.before.id, "question": pair.before.question})
        events = [
            {"ragwhy.call.number": number, "ragwhy.call.run": run, "ragwhy.call.differs": both.differs or None}
            | _of_call(call, content)
            for number, both in aligned.around_first(MAX_CALLS)
            for run, call in (("baseline", both.before), ("head", both.after))
            if call
        ]
        yield sendable(summary), list(map(sendable, events))


def _of_call(call: Call, content: bool) -> Attributes:
    return {
        "ragwhy.call.kind": call.kind,
        "ragwhy.call.tool_calls": len(call.tool_calls),
        "ragwhy.call.failed": call.error is not None,
        "gen_ai.request.model": call.model or None,
        "gen_ai.response.model": call.replied_model or None,
        "gen_ai.response.finish_reasons": [call.finish] if call.finish else None,
        "gen_ai.usage.input_tokens": call.input_tokens,
        "gen_ai.usage.output_tokens": call.output_tokens,
        # A parameter that is not a number, such as a stop word or a tool's description, is the user's text.
        **{f"gen_ai.request.{name}": value for name, value in call.parameters.items() if _is_sendable_number(value)},
        **_content({name: getattr(call, name) for name in _TEXTS} if content else {}),
    }


def _is_sendable_number(value: object) -> bool:
    """OTLP's integers have 64 bits, and a seed may have more."""
    return isinstance(value, int | float) and abs(value) < 2**63


def _content(values: Attributes) -> Attributes:
    return {f"ragwhy.content.{name}": text(value)[:TEXT_CHARACTERS] for name, value in values.items() if value}
