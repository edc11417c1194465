"""Reads a passage's text and id, in the same way from a file, a live reply and a span."""

import re
from reprlib import repr as brief
from typing import Any, NamedTuple

from ragwhy.core import conversation
from ragwhy.core.run import Row, with_labelled_ids
from ragwhy.formats import joined, literals, places, scalars
from ragwhy.formats.mapping import opened

TEXT_KEYS = ("text", "page_content", "content")
_FILE_KEYS = ("doc_uri", "file_name", "file_path", "file", "filename", "url", "doc")
ID_KEYS = ("id", "doc_id", "source", "chunk_id", "document_id", *_FILE_KEYS)
SCRUBBED = re.compile(r"\[Scrubbed due to [^\n]*\]")  # Logfire's mark for a value with a word such as "password"

_OTHER_TEXT_KEY = re.compile(r"(?i)(?:text|contents?|snippet|excerpt|preview)$|^(?:chunk|passage|node|document)$")
_HOLDERS = ("kwargs", "payload", "entity", "metadata", "meta")  # LangChain's, Qdrant's, Milvus's, and most others'
_FILE_NAME = re.compile(r"\.[a-zA-Z]{2,4}$")
_UUID = re.compile(r"[\da-f]{8}(?:-?[\da-f]{4}){3}-?[\da-f]{12}(?:#.*)?", re.IGNORECASE)


class Passage(NamedTuple):
    text: str | None
    id: str | None = None
    random_id: str | None = None  # the UUID that yielded to `id`


def read(item: Any) -> Passage:
    if not isinstance(item, dict):
        return Passage("" if scalars.is_blank(item) and not isinstance(item, str) else scalars.text(item))
    names = [each[0] for each in id_choices(item).values()]
    # A UUID is made anew with each index, so it names nothing.
    name = next((name for name in names if not _UUID.fullmatch(name)), names[0] if names else None)
    return Passage(_text(item), name, names[0] if names and names[0] != name else None)


def in_cell(value: Any) -> list[Passage]:
    """The passages in a list, or in the text of a cell. One without a text raises ValueError."""
    items = literals.parse(value.strip()) if isinstance(value, str) else value
    # A cell such as (1), {name} or {"port": 80} parses, and yet is text.
    if isinstance(value, str) and (
        not items.keys() & TEXT_KEYS if isinstance(items, dict) else items and not re.search("['\"]", value)
    ):
        items = value
    listed = flat(joined.split(items) if isinstance(items, str) else items)
    found = [read(item) for item in listed]
    if bad := [item for item, passage in zip(listed, found, strict=True) if passage.text is None]:
        raise ValueError(f"a passage needs one of the keys {', '.join(TEXT_KEYS)}, found {brief(list(bad[0]))}")
    return found


def in_result(result: Any) -> list[Any]:
    """The passages that a tool or a function returned, for `read`. What is no document is passed on as text."""
    result = opened(result)
    if message := conversation.read(result):
        return [item for each in message.results for item in in_result(each)]
    if isinstance(result, dict) and not is_document(result):
        inner = (item for name, item in result.items() if name in ("output", "outputs") or isinstance(item, list))
        if (found := max(map(in_result, inner), key=are_documents, default=None)) is not None:
            return found
    items = flat(joined.split(result) if isinstance(result, str) else result)
    return [opened(item) if is_document(opened(item)) else scalars.output(item) for item in items if item]


def settled(rows: list[Row]) -> list[Row]:
    """A file's rows. A list with a scrubbed item is unknown: the rest would look like a search that lost one."""
    for row in rows:
        row.contexts = None if any(map(SCRUBBED.fullmatch, row.contexts or ())) else row.contexts
        row.context_ids = None if any(map(SCRUBBED.match, row.context_ids or ())) else row.context_ids
    return with_labelled_ids(rows)


def is_document(item: Any) -> bool:
    return isinstance(item, dict) and _text(item) is not None


def are_documents(items: Any) -> bool:
    return isinstance(items, list) and bool(items) and all(map(is_document, items))


def every(names: list[str | None]) -> list[str] | None:
    """The passages' ids, if each has one."""
    return [name for name in names if name] if names and all(names) else None


def flat(value: Any) -> list[Any]:
    """A list of objects for each search is one list. Other inner lists may be pairs, such as of text and score."""
    items = value if isinstance(value, list) else [value]
    if all(isinstance(item, list) and all(isinstance(part, dict) for part in item) for item in items):
        return [part for item in items for part in item]
    return items


def id_choices(item: dict[str, Any]) -> dict[str, list[str]]:
    """The ids that each field gives: one, or one for each place that is named beside a document."""
    holders, choices = _holders(item), {}
    beside = {name: value for holder in reversed(holders.values()) for name, value in holder.items()}
    for path, holder in holders.items():
        for key in ID_KEYS:
            if isinstance(value := holder.get(key), str | int | float) and not scalars.is_blank(value):
                name = scalars.identifier(value)
                is_chunk = key in ("id", "chunk_id") and not _FILE_NAME.search(name)
                choices[path + key] = [name] if is_chunk else places.ids(name, beside)
    return choices


def _holders(item: dict[str, Any], path: str = "") -> dict[str, dict[str, Any]]:
    """The object and those within it that describe the same passage, by their paths."""
    holders = {path: {name.removeprefix("document."): value for name, value in item.items()}}
    for name, value in holders[path].items():
        inner = opened(value) if name in _HOLDERS else value
        if isinstance(inner, dict) and (name in _HOLDERS or _OTHER_TEXT_KEY.search(name)):
            holders |= _holders(inner, f"{path}{name}.")
    return holders


def _text(item: dict[str, Any]) -> str | None:
    for holder in _holders(item).values():
        keys = [key for key in TEXT_KEYS if key in holder and not isinstance(holder[key], dict | list)]
        if keys := keys or [key for key in holder if isinstance(holder[key], str) and _OTHER_TEXT_KEY.search(key)]:
            return next((scalars.text(holder[key]) for key in keys if not scalars.is_blank(holder[key])), "")
    return None
