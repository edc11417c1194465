"""How a filled cell is stored in each field of a row."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from ragwhy.core.run import Row
from ragwhy.formats import lists, passages, scalars
from ragwhy.formats.headings import guess

Store = Callable[[Row, Any], None]

PROSE = {"question", "id", "answer", "reference"}  # In these fields "None" or "N/A" is text, and not a gap.
PLACES = ("relevant_places", "context_places")  # These hold pages or sections, which are added to the ids.

_MILLISECONDS = re.compile(r"(?:[a-z]Ms|(?i:(?:^|[\W_])ms|millis|milliseconds))\W*$")


def store_for(field: str, column: str, decimal_comma: bool, seen: dict[str, str]) -> Store:
    """The function that stores a cell of the column in a row. `seen` holds the passages read so far."""
    plural = bool((named := guess(column)) and named.plural)
    per_second = 1000 if _MILLISECONDS.search(column) else 1
    stores: dict[str, Store] = {
        "contexts": partial(_store_contexts, seen),
        "reference": partial(_set_references, plural),
        "inputs": lambda row, value: row.inputs.update(lists.named(value)),
        "history": lambda row, value: row.inputs.update(history=lists.unpack(value)),
        "unanswerable": lambda row, value: setattr(row, "answerable", not scalars.flag(value)),
        "tags": lambda row, value: setattr(row, "tags", list(dict.fromkeys(row.tags + lists.tags(value)))),
        **dict.fromkeys(("tokens", "tokens_in", "tokens_out"), partial(_add_tokens, decimal_comma)),
        **dict.fromkeys(PLACES, partial(_add_places, field == "relevant_places", column)),
    }
    converters: dict[str, Callable[[Any], Any]] = {
        "question": lambda value: scalars.text(value).strip(),
        "id": scalars.identifier,
        "answer": _first_answer if plural else scalars.output,
        "context_ids": lists.ids,
        "relevant_ids": lists.grades,
        "relevant_passages": lambda value: _shared(seen, lists.texts(value)),
        "answerable": scalars.flag,
        "abstained": scalars.flag,
        "error": scalars.error,
        "latency": lambda value: scalars.seconds(value, per_second, decimal_comma),
        "cost": lambda value: scalars.number(value.strip(" $") if isinstance(value, str) else value, decimal_comma),
        "reasons": _reasons,
    }
    return stores.get(field) or (lambda row, value: setattr(row, field, converters[field](value)))


def store_input(path: str) -> Store:
    """Stores a flattened input, such as `filter.year`, as the nested object that it was."""
    *parents, name = path.split(".")

    def store(row: Row, value: Any) -> None:
        holder = row.inputs
        for parent in parents:
            if not isinstance(holder := holder.setdefault(parent, {}), dict):
                raise ValueError(f"the input {parent!r} is given twice")
        holder[name] = value

    return store


def keep_extra(column: str, row: Row, value: Any) -> None:
    """Only plain values and lists of them are kept, since a nested cell may be too deep to mask."""
    if scalars.is_plain(value):
        row.extras[column] = value


def _first_answer(value: Any) -> str:
    """A plural column may list a pipeline's answers, best first."""
    listed = lists.unpack(value) if isinstance(value, str) and value.startswith(("['", '["')) else value
    return scalars.output(next(iter(listed), "") if isinstance(listed, list) else value)


def _add_places(are_labels: bool, column: str, row: Row, value: Any) -> None:
    """Add pages or sections to the row's ids. The cell has one for each id, or several for the row's only id."""
    places, names = lists.tags(value), list((row.relevant_ids if are_labels else row.context_ids) or ())
    names *= len(places) if len(names) == 1 else 1
    if len(names) != len(places):
        return
    kind = passages.place_kind("_".join(column.split())) or "page"
    ids = [passages.ids_with_places(name, {kind: place})[0] for name, place in zip(names, places, strict=True)]
    if are_labels and row.relevant_ids:
        row.relevant_ids = {placed: row.relevant_ids[name] for placed, name in zip(ids, names, strict=True)}
    elif not are_labels:
        row.context_ids = ids


def _add_tokens(decimal_comma: bool, row: Row, value: Any) -> None:
    if (count := scalars.number(value, decimal_comma)) is not None and count >= 0:
        row.tokens = (row.tokens or 0) + round(count)


def _store_contexts(seen: dict[str, str], row: Row, value: Any) -> None:
    items = passages.in_cell(value)
    row.contexts = _shared(seen, passages.texts(items))
    if dict in map(type, items):
        read = list(map(passages.read, items))
        if row.context_ids is None:  # A column of ids outranks the ids within the passages.
            row.context_ids = passages.every([passage.id for passage in read])
        if any(passage.random_id for passage in read):
            row.random_ids = passages.every([passage.random_id or passage.id for passage in read])


def _shared(seen: dict[str, str], texts: list[str]) -> list[str]:
    """One copy of each passage, since the same ones come back for many questions."""
    return list(map(seen.setdefault, texts, texts))


def _set_references(holds_lists: bool, row: Row, value: Any) -> None:
    """A list holds alternatives. Only a plural column is unpacked: elsewhere "[1, 2]" may be the answer itself."""
    listed = isinstance(value, list) or (holds_lists and isinstance(lists.unpack(value), list))
    parts = lists.texts(value) if listed else [scalars.text(value)]
    if references := list(filter(None, parts)):
        row.reference, *row.other_references = references


def _reasons(value: Any) -> dict[str, str]:
    return {name: scalars.output(reason) for name, reason in lists.named(value).items() if reason is not None}
