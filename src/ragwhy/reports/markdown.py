"""The result as Markdown that fits a pull-request comment."""

import re
from collections.abc import Iterable, Iterator, Sequence

from ragwhy.core.text import clip
from ragwhy.evidence import Cause
from ragwhy.evidence.results import Opinion
from ragwhy.investigator import Investigation
from ragwhy.reports import patches, pointers, wording
from ragwhy.reports.screen import printable

LIMIT = 60_000  # In bytes. GitHub takes 65,536 characters, and a caller may add a few lines.
LISTED = 30  # The most rows in a table of tags or questions.
PATCH_LIMIT = 20_000  # In bytes. A longer patch would crowd out the rest.
_MARKUP = re.compile(r"[\\`*_\[\]|~$!#]")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
# GitHub finds mentions, issue numbers, links and emoji after unescaping, so these need an invisible break instead.
_AUTOMATIC = re.compile(r"((?<!\w)@|@(?=\D)|#|\bGH-|\bwww(?=\.)|:)(?=\S)", re.IGNORECASE)


def text(value: str, width: int = 600) -> str:
    """Text on one line, escaped so that it makes no markup, link or mention."""
    return _escaped(clip(value, width))


def prose(sentence: str, width: int = 600) -> str:
    """Like `text`, but the parts between backticks are set as code. It is not for tables, where "|" ends a cell."""
    parts = wording.CODE_SPAN.split(clip(sentence, width))
    return "".join(_code(part) if i % 2 else _escaped(part) for i, part in enumerate(parts))


def _escaped(value: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", _AUTOMATIC.sub("\\1\u2060", printable(value))).translate(_ENTITIES)


def _code(value: str) -> str:
    """A code span, in which GitHub finds no markup. Unlike `text`, it can be copied."""
    fence = "`" * (1 + max(map(len, re.findall("`+", value)), default=0))
    padding = " " * ("`" in value)
    return f"{fence}{padding}{printable(' '.join(value.splitlines()))}{padding}{fence}"


def fenced(lines: str, language: str) -> str:
    """A code block whose fence is longer than any in `lines`, which must end in a newline."""
    fence = "`" * (1 + max(map(len, re.findall("```+", lines)), default=2))
    return f"{fence}{language}\n{lines}{fence}"


def render(result: Investigation) -> str:
    blocks, size = [], 0
    for block in _blocks(result):
        if (size := size + len(block.encode()) + 2) > LIMIT:
            blocks.append("The rest is too long for a comment: see the HTML report.")
            break
        blocks.append(block)
    return "\n\n".join(blocks) + "\n"


def _blocks(result: Investigation) -> Iterator[str]:
    gate = result.gate
    yield f"## {wording.verdict(gate)}: {text(wording.headline(gate, result.causes))}"
    if result.answer:
        yield f"**You asked:** {text(result.question or '')}\n\n{_opinion('In the model’s words', result.answer)}"
    if result.summary:
        yield f"**In the model’s words:** {prose(result.summary)}"
    for title, cause in wording.titled_causes(result):
        yield _cause(title, cause, result)
    if result.fix and patches.can_be_quoted(diff := result.fix.diff) and len(diff.encode()) <= PATCH_LIMIT:
        yield _folded("The whole patch", fenced(diff.removesuffix("\n") + "\n", "diff"))
    if result.replay and result.replay.findings:
        yield f"**Replay:** {prose(wording.replay_text(result.replay), 2000)}"
    remarks = [
        *filter(None, [wording.tally(gate)]),
        *gate.reasons[:5],
        *wording.inconclusive(gate),
        *wording.other_changes(result),
        *gate.notices,
        *result.notices,
        *wording.spending(gate),
    ]
    if remarks:
        yield "\n".join(f"- {prose(remark)}" for remark in remarks)
    metrics = _table(["Metric", *wording.COLUMNS], map(wording.metric_cells, gate.metrics[:100]))
    yield _folded(
        f"Metrics: {wording.coverage(gate)}".removesuffix(": "),
        "\n\n".join([metrics, *map(prose, [*wording.rules(gate)[:LISTED], *wording.unmeasured(gate)])]),
    )
    if slices := wording.worst_slices(gate):
        yield _folded(f"Tags ({len(slices)})", _table(wording.SLICE_COLUMNS, map(wording.slice_cells, slices[:LISTED])))
    listed = [change for change in gate.hurt[:LISTED] if change.question]
    if listed and (gate.inconclusive or not gate.passed):  # On a clear pass, listing losses would suggest a failure.
        rows = (
            [wording.question_text(change, len(change.question)), change.stage or "", wording.score_changes(change)]
            for change in listed
        )
        title = f"Questions that got worse ({len(gate.hurt)}{f', the first {LISTED}' * (len(gate.hurt) > LISTED)})"
        yield _folded(title, _table(["Question", "Stage", "Change"], rows))
    if result.causes or result.leads:
        yield f"<sub>{text(wording.provenance(result))}</sub>"


def _cause(title: str, cause: Cause, result: Investigation) -> str:
    parts = [f"**{title}** ({text(wording.cause_label(cause))}): **{prose(cause.summary)}**"]
    for pointer in pointers.for_cause(cause, result):
        gap = " " * pointer.text.startswith(" ")
        parts.append(f"**{pointer.label}:** {pointer.code and _code(pointer.code)}{gap}{prose(pointer.text)}")
        if pointer.note:
            parts.append(f"> {prose(pointer.note)}")
        if pointer.diff:  # Each line starts with its sign, so none can close the fence.
            parts.append("\n".join(["```diff", *map(printable, pointer.diff), "```"]))
    points = [*cause.evidence, *([f"{wording.accounts_for(cause, result.gate)}."] if cause.questions else [])]
    if tested := wording.experiment(cause):
        points.append(f"{tested.status.capitalize()}: {tested.result}")
    if cause.runner_up:
        points.append(f"Or {cause.runner_up.kind}: to tell, {cause.runner_up.test}.")
    tips = [f"- **Try:** {prose(tip)}" for tip in wording.advice(cause, result)]
    parts.append("\n".join([*(f"- {prose(point)}" for point in points), *tips]))
    if cause.opinion:
        parts.append(_opinion(wording.opinion_title(cause), cause.opinion))
    if cause.examples:
        width = 4 if any(example.before or example.after for example in cause.examples) else 2
        rows = ([example.question, example.note, example.before, example.after][:width] for example in cause.examples)
        parts.append(_folded("Examples", _table(["Question", "What happened", "Before", "After"][:width], rows)))
    return "\n\n".join(parts)


def _opinion(title: str, opinion: Opinion) -> str:
    return f"> **{text(title)}:** {prose(f'{opinion.explanation} {opinion.fix}', 1200)}"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [[title[:1].upper() + title[1:] for title in header], ["---"] * len(header)]
    lines += ([text(cell, 200) for cell in row] for row in rows)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _folded(title: str, body: str) -> str:
    return f"<details><summary>{title}</summary>\n\n{body}\n\n</details>"
