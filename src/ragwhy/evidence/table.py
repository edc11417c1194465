"""Turns everything that pairs of rows recorded, such as calls, inputs and tags, into one table for `columns`."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from ragwhy.core.conversation import HISTORY
from ragwhy.core.files import to_json
from ragwhy.core.run import MODEL_COLUMNS, Call, Row
from ragwhy.core.secrets import public
from ragwhy.evidence.calls import CallPair, align
from ragwhy.evidence.case import Pair
from ragwhy.metrics import Stage

Cell = str | float
Cells = dict[int, tuple[Cell, Cell]]  # The baseline's value and the head's, by the pair's position.

ANSWERING = "the answering call"


class Column(NamedTuple):
    name: str
    stage: Stage | None = None  # The only stage that it can bear on, where that is known.
    is_behaviour: bool = False  # It records what the app did, so even a change on every row may matter.
    step: str = ""  # The call that it is a field of.
    size_of: str = ""  # What it is the length of.


ANSWER = Column("the answer", "generation", is_behaviour=True)
CALLS = Column("the number of calls", is_behaviour=True)
FINAL_PROMPT = Column(f"the prompt of {ANSWERING}", "generation", is_behaviour=True, step=ANSWERING)
FINAL_REPLY = Column(f"the reply of {ANSWERING}", "generation", is_behaviour=True, step=ANSWERING)


def tabulate(pairs: list[Pair]) -> dict[Column, Cells]:
    """Calls come first and in their order, since a later difference may only follow from an earlier one."""
    table: dict[Column, Cells] = defaultdict(dict)
    for i, pair in enumerate(pairs):
        for column, old, new in _of_calls(pair):
            if old is not None and new is not None:
                table[column][i] = _cell(old), _cell(new)
    before, after = [_of_row(pair.before) for pair in pairs], [_of_row(pair.after) for pair in pairs]
    in_baseline, in_head = (dict.fromkeys(column for row in rows for column in row) for rows in (before, after))
    for column in in_head | in_baseline:
        # A column that only one run kept can still say which rows were hurt, but not what changed.
        is_shared = column in in_baseline and column in in_head
        olds, news = before if column in in_baseline else after, after if column in in_head else before
        for i, (earlier, later) in enumerate(zip(olds, news, strict=True)):
            # A missing input or tag counts as empty, but a missing outcome was not recorded, so its pair is skipped.
            if not column.stage or (is_shared and column in earlier and column in later):
                table[column][i] = _cell(earlier.get(column)), _cell(later.get(column))
    return table


def steps(pair: Pair) -> list[tuple[str, Stage | None, CallPair]]:
    """The aligned calls, each under a name that is the same for every question, and with the stage that it serves."""
    aligned = align(pair.before, pair.after).pairs if pair.before.calls and pair.after.calls else []
    kinds = [call.kind for each in aligned if (call := each.before or each.after)]
    named: list[tuple[str, Stage | None, CallPair]] = []
    for i, (kind, each) in enumerate(zip(kinds, aligned, strict=True)):
        if kind == "chat" and i == len(kinds) - 1:
            named.append((ANSWERING, "generation", each))
        else:
            named.append((f"{kind} call {kinds[: i + 1].count(kind)}", None if kind == "chat" else "retrieval", each))
    return named


def sources(row: Row) -> dict[str, str]:
    """The parts of a row that a prompt is expected to contain, by the names that reports give them."""
    history = str(_cell(public(row.inputs.get(HISTORY))))
    return {"the passages": " ".join(row.contexts or ()), "the question": public(row.question), "the history": history}


def _of_calls(pair: Pair) -> Iterator[tuple[Column, Any, Any]]:
    if named := steps(pair):
        yield CALLS, len(pair.before.calls), len(pair.after.calls)
    for step, stage, (old, new, _) in named:
        if old and new:
            before, after = _of_call(old), _of_call(new)
            for field, size_of in before | after:
                column = Column(f"the {field} of {step}", stage, is_behaviour=True, step=step, size_of=size_of)
                yield column, before.get((field, size_of), ""), after.get((field, size_of), "")


def _of_call(call: Call) -> dict[tuple[str, str], Any]:
    fields = {
        "model": call.model,
        **{f"parameter `{name}`": value for name, value in call.parameters.items()},
        "system prompt": call.instructions,
        "prompt" if call.kind == "chat" else "text": call.prompt,
        "model named in the reply": call.replied_model or None,
        "reply": call.reply,
        "tool use": " ".join(call.tool_calls),
        "finish reason": call.finish or None,
        "error": call.error or "",
    }
    sizes = {
        ("input token count", "prompt"): call.input_tokens,
        ("prompt length", "prompt"): len(call.prompt),
        ("output token count", "reply"): call.output_tokens,
    }
    return {(name, ""): value for name, value in fields.items()} | sizes


def _of_row(row: Row) -> dict[Column, Any]:
    cells = {
        ANSWER: row.answer,
        Column("the token count", "generation", is_behaviour=True, size_of="prompt"): row.tokens,
        Column("the latency", "generation"): row.latency,
        **{Column(f"the input `{name}`"): value for name, value in public(row.inputs).items()},
        **{Column(f"the tag `{tag}`"): True for tag in row.tags},
        **{_extra_column(name): value for name, value in row.extras.items()},
    }
    return {column: value for column, value in cells.items() if value is not None}


def _extra_column(heading: str) -> Column:
    name = f"the column `{heading}`"
    return Column(name, "generation", is_behaviour=True) if heading in MODEL_COLUMNS else Column(name)


def _cell(value: Any) -> Cell:
    if value in (None, [], {}):
        return ""
    return value if isinstance(value, str) or type(value) in (int, float) else to_json(value, order="sorted").decode()
