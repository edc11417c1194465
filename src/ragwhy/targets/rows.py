"""Turns replies into rows. What one reply leaves ambiguous is decided once, for the whole run."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from ragwhy.core.run import Row
from ragwhy.formats import lists
from ragwhy.metrics.document_ids import document_names
from ragwhy.targets.replies import Reply

_ID_LIKE = re.compile(r"[!-~]{1,200}")  # Only ASCII counts, since a Chinese or Thai passage has no spaces either.


def unanswered(row: Row) -> Row:
    """The question and its labels, without any earlier outcome."""
    outcome = dict.fromkeys(
        ("answer", "contexts", "context_ids", "random_ids", "error", "abstained", "latency", "tokens", "cost")
    )
    return replace(row, **outcome, scores={}, reasons={}, calls=[])


def settled(replies: Sequence[Reply]) -> list[Row]:
    answered = [reply for reply in replies if reply.row.error is None]
    relevant_ids = {name for reply in replies for name in reply.row.relevant_ids or ()}
    _resolve_bare_lists([reply.row for reply in answered if reply.bare], relevant_ids)
    _resolve_passage_ids(answered, relevant_ids)
    _resolve_gaps([reply.row for reply in answered], relevant_ids)
    return [reply.row for reply in replies]


def with_portable_ids(rows: list[Row], folder: Path) -> list[Row]:
    """Make absolute-path ids relative, so that they match across machines. Skip this if the labels are absolute too."""
    root = f"{folder.resolve()}{os.sep}"
    local = {name for row in rows for name in row.context_ids or () if name.startswith(root)}
    if not local or any(name.startswith(root) for row in rows for name in row.relevant_ids or ()):
        return rows
    names = {name: name.removeprefix(root).replace(os.sep, "/") for name in local}
    return [replace(row, context_ids=row.context_ids and [names.get(n, n) for n in row.context_ids]) for row in rows]


def _resolve_bare_lists(rows: list[Row], relevant_ids: set[str]) -> None:
    """Decide whether replies that are only lists of strings hold ids or passages."""
    strings = {text for row in rows for text in row.contexts or ()}
    if relevant_ids and strings and (strings & relevant_ids or all(map(_ID_LIKE.fullmatch, strings))):
        for row in rows:
            row.context_ids, row.contexts = lists.ids(row.contexts), None


def _resolve_passage_ids(replies: list[Reply], relevant_ids: set[str]) -> None:
    """A store's own ids are often random, so take the field that the golden set's labels refer to."""
    values: defaultdict[str, list[str]] = defaultdict(list)
    for reply in replies:
        for name, ids in reply.id_choices.items():
            values[name] += ids
    fits = {name: _fit(ids, relevant_ids) for name, ids in values.items()}
    for reply in replies:
        if reply.row.context_ids is None and reply.id_choices:
            reply.row.context_ids = reply.id_choices[max(reply.id_choices, key=fits.__getitem__)]


def _fit(ids: list[str], relevant_ids: set[str]) -> tuple[int, int, int]:
    """How well ids match the labels: the number that match, the number that match exactly, and the path depth."""
    names = document_names([Row("", context_ids=ids, relevant_ids=dict.fromkeys(relevant_ids, 1.0))])
    labelled = {names.get(label, label) for label in relevant_ids}
    matched = [name for name in ids if names.get(name, name) in labelled]
    depth = max((len(Path(name).parts) for name in set(matched)), default=0)
    return len(matched), sum(name in relevant_ids for name in matched), depth


def _resolve_gaps(rows: list[Row], relevant_ids: set[str]) -> None:
    """If other rows have an answer or passages, treat a missing one as empty, so that it is scored and not skipped."""
    answers = any(row.answer for row in rows)
    passages = any(row.contexts is not None for row in rows)
    retrieved_nothing = not any(row.contexts for row in rows)
    ids = any(row.context_ids is not None for row in rows) or bool(relevant_ids and passages and retrieved_nothing)
    for row in rows:
        if answers and row.answer is None:
            row.answer = ""
        if not row.contexts and not row.context_ids:
            row.contexts, row.context_ids = [] if passages else None, [] if ids else None
