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

_ID_LIKE = re.compile(r"[!-~]{1,200}")  # ASCII, since a Chinese or Thai passage has no spaces either


def unanswered(row: Row) -> Row:
    """The question and its labels, without any earlier outcome."""
    outcome = dict.fromkeys(
        ("answer", "contexts", "context_ids", "random_ids", "error", "abstained", "latency", "tokens", "cost")
    )
    return replace(row, **outcome, scores={}, reasons={}, calls=[])


def settled(replies: Sequence[Reply]) -> list[Row]:
    answered = [reply for reply in replies if reply.row.error is None]
    known = {name for reply in replies for name in reply.row.relevant_ids or ()}
    _resolve_bare_lists([reply.row for reply in answered if reply.bare], known)
    _resolve_passage_ids(answered, known)
    _resolve_gaps([reply.row for reply in answered], known)
    return [reply.row for reply in replies]


def with_portable_ids(rows: list[Row], folder: Path) -> list[Row]:
    """Loaders name a document by its absolute path, which is another in CI and in a copy. A labelled one is kept."""
    root = f"{folder.resolve()}{os.sep}"
    local = {name for row in rows for name in row.context_ids or () if name.startswith(root)}
    if not local or any(name.startswith(root) for row in rows for name in row.relevant_ids or ()):
        return rows
    names = {name: name.removeprefix(root).replace(os.sep, "/") for name in local}
    return [replace(row, context_ids=row.context_ids and [names.get(n, n) for n in row.context_ids]) for row in rows]


def _resolve_bare_lists(rows: list[Row], known: set[str]) -> None:
    strings = {text for row in rows for text in row.contexts or ()}
    if known and strings and (strings & known or all(map(_ID_LIKE.fullmatch, strings))):
        for row in rows:
            row.context_ids, row.contexts = lists.ids(row.contexts), None


def _resolve_passage_ids(replies: list[Reply], known: set[str]) -> None:
    """A store's own ids are often random, so take the field that the golden set's labels refer to."""
    values: defaultdict[str, list[str]] = defaultdict(list)
    for reply in replies:
        for name, ids in reply.id_choices.items():
            values[name] += ids
    fits = {name: _fit(ids, known) for name, ids in values.items()}
    for reply in replies:
        if reply.row.context_ids is None and reply.id_choices:
            reply.row.context_ids = reply.id_choices[max(reply.id_choices, key=fits.__getitem__)]


def _fit(ids: list[str], known: set[str]) -> tuple[int, int, int]:
    """The ids that name a labelled document, and that do so exactly; then the fuller path."""
    names = document_names([Row("", context_ids=ids, relevant_ids=dict.fromkeys(known, 1.0))])
    labelled = {names.get(label, label) for label in known}
    matched = [name for name in ids if names.get(name, name) in labelled]
    depth = max((len(Path(name).parts) for name in set(matched)), default=0)
    return len(matched), sum(name in known for name in matched), depth


def _resolve_gaps(rows: list[Row], known: set[str]) -> None:
    """A field that other rows have and this one lacks is an empty result, which counts against the run."""
    answers = any(row.answer for row in rows)
    passages = any(row.contexts is not None for row in rows)
    found_nothing = not any(row.contexts for row in rows)
    ids = any(row.context_ids is not None for row in rows) or bool(known and passages and found_nothing)
    for row in rows:
        if answers and row.answer is None:
            row.answer = ""
        if not row.contexts and not row.context_ids:
            row.contexts, row.context_ids = [] if passages else None, [] if ids else None
