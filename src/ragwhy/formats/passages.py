"""Reads a passage's text and id, in the same way from a file, a live reply and a span."""

import re
from collections.abc import Mapping
from functools import lru_cache
from reprlib import repr as brief
from typing import Any, NamedTuple

from ragwhy.core import conversation
from ragwhy.core.places import KINDS
from ragwhy.core.run import UUID, Row, with_labelled_ids
from ragwhy.formats import literals, scalars
from ragwhy.formats.mapping import opened

TEXT_KEYS = ("text", "page_content", "content")
_FILE_KEYS = ("doc_uri", "file_name", "file_path", "file", "filename", "url", "doc")
ID_KEYS = ("id", "doc_id", "source", "chunk_id", "document_id", *_FILE_KEYS)
SCRUBBED = re.compile(r"\[Scrubbed due to [^\n]*\]")  # Logfire writes this in place of a likely secret.

_OTHER_TEXT_KEY = re.compile(r"(?i)(?:text|contents?|snippet|excerpt|preview)$|^(?:chunk|passage|node|document)$")
# LangChain, Qdrant, Milvus and others keep a passage's details in an object under one of these keys.
_HOLDERS = ("kwargs", "payload", "entity", "metadata", "meta")
_FILE_NAME = re.compile(r"\.[a-zA-Z]{2,4}$")

PLACE = rf"({KINDS})s?(?:_?(?:num|number|no|index|idx|label|id|name|title)s?)?"

_SUFFIX = r"(?i:pdf|md|mdx|txt|rst|html?|docx?|pptx?|xlsx?|csv|json|xml|png|jpe?g)"
_FILE = rf"[^\s:\[\]][^\n:\[\]]{{0,150}}?\.{_SUFFIX}(?:\#[^\s:\]]*)?"
_OPENING = re.compile(
    rf"""(?:\A\s*|\n[ \t\r]*\n(?:[-=*]{{3,}}\s*\n)?)(?:
        (?P<file>{_FILE}|https?://\S+?):\s
      | \[(?P<bracketed>{_FILE})\]:?\s
      | (?:\[\d+\]\s)?\[(?i:source):\s*(?P<labelled>[^\]\n]+)\]:?\s
      | (?:\[\d+\]\s)?(?i:source):[ ]*(?P<line>[^\n]{{1,200}})\n
      | (?P<number>\[\d+\]:?|\[?(?i:doc|document|chunk|passage|source|context)[ ]?\d+(?:\]:?|:))\s
    )""",
    re.VERBOSE,
)


class Passage(NamedTuple):
    text: str | None
    id: str | None = None
    random_id: str | None = None  # This is the passage's UUID, if `id` was preferred to it.


def read(item: Any) -> Passage:
    if not isinstance(item, dict):
        return Passage("" if scalars.is_blank(item) and not isinstance(item, str) else scalars.text(item))
    names = [ids[0] for ids in id_choices(item).values()]
    # A UUID changes whenever the index is rebuilt, so any other id is preferred.
    name = next((name for name in names if not UUID.fullmatch(name)), names[0] if names else None)
    return Passage(_text(item), name, names[0] if names and names[0] != name else None)


def in_cell(value: Any) -> list[Any]:
    """The passages in a list, or in the text of a cell, for `read`."""
    if not isinstance(value, str):
        return flat(value)
    items = literals.parse(value.strip())
    # A cell such as (1), {name} or {"port": 80} parses, and yet is text.
    is_text = not items.keys() & TEXT_KEYS if isinstance(items, dict) else items and not re.search("['\"]", value)
    items = value if is_text else items
    return flat(_split_joined(items) if isinstance(items, str) else items)


def texts(items: list[Any]) -> list[str]:
    """The text of each passage. One without a text raises ValueError."""
    if set(map(type, items)) == {str}:  # This is the usual case, and much quicker.
        return items if all(map(str.isascii, items)) else list(map(scalars.valid_unicode, items))
    texts = [_text(item) if isinstance(item, dict) else read(item).text for item in items]
    if None in texts:
        keys = brief(list(items[texts.index(None)]))
        raise ValueError(f"a passage needs one of the keys {', '.join(TEXT_KEYS)}, found {keys}")
    return [text or "" for text in texts]


def in_result(result: Any) -> list[Any]:
    """The passages that a tool or a function returned, for `read`. Anything else is passed on as text."""
    result = opened(result)
    if message := conversation.read(result):
        return [item for output in message.results for item in in_result(output)]
    if isinstance(result, dict) and not is_document(result):
        inner = (item for name, item in result.items() if name in ("output", "outputs") or isinstance(item, list))
        if (documents := max(map(in_result, inner), key=are_documents, default=None)) is not None:
            return documents
    items = flat(_split_joined(result) if isinstance(result, str) else result)
    return [opened(item) if is_document(opened(item)) else scalars.output(item) for item in items if item]


def settled(rows: list[Row]) -> list[Row]:
    """Use UUIDs as ids if the labels do, and drop any list with a scrubbed item, as it would look like a loss."""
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
    """Joins lists of objects, one for each search, into one. Other inner lists may be pairs of text and score."""
    items = value if isinstance(value, list) else [value]
    if list in map(type, items) and all(
        isinstance(item, list) and all(isinstance(part, dict) for part in item) for item in items
    ):
        return [part for item in items for part in item]
    return items


def id_choices(item: dict[str, Any]) -> dict[str, list[str]]:
    """The candidate ids of a passage, by the path of their field. A document's id is repeated for each page named."""
    holders, choices = _holders(item), {}
    beside = {name: value for holder in reversed(holders.values()) for name, value in holder.items()}
    for path, holder in holders.items():
        for key in ID_KEYS:
            if isinstance(value := holder.get(key), str | int | float) and not scalars.is_blank(value):
                name = scalars.identifier(value)
                is_chunk = key in ("id", "chunk_id") and not _FILE_NAME.search(name)
                choices[path + key] = [name] if is_chunk else ids_with_places(name, beside)
    return choices


def _holders(item: dict[str, Any], path: str = "") -> dict[str, dict[str, Any]]:
    """The passage's object and the nested ones that describe it, such as `metadata`, keyed by their paths."""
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


@lru_cache(maxsize=1024)
def place_kind(key: str) -> str | None:
    match = re.search(rf"(?:^|[._]){PLACE}$", key, re.IGNORECASE)
    return match[1].lower() if match and not re.match(r"(?i)(?:total|num|n|max)_", key) else None


def ids_with_places(document: str, fields: Mapping[str, Any]) -> list[str]:
    """The document's id with the page or section that the fields name, or one id for each of several."""
    places = {kind: value for key, value in reversed([*fields.items()]) if (kind := place_kind(str(key)))}
    ids = [document]
    for kind, value in sorted(places.items()) if "#" not in document else ():
        listed = value if isinstance(value, list) else [value]
        if names := [scalars.identifier(v) for v in listed if not (isinstance(v, dict | list) or scalars.is_gap(v))]:
            ids = [f"{start}{'#' if start == document else '&'}{kind}={name}" for start in ids for name in names]
    return ids


def _split_joined(text: str) -> list[str] | list[dict[str, str]]:
    """The passages that were joined into one text for a prompt, with any sources that they name.

    Each must follow a blank line and open with its source. A blank line alone may only end a paragraph.
    """
    if not (first := _OPENING.match(text)):
        return [text]
    openings = [opening for opening in _OPENING.finditer(text) if opening.lastgroup == first.lastgroup]
    numbered = first.lastgroup == "number"
    if numbered and len(openings) == 1:  # "[1] Paris is..." may be a footnote.
        return [text]
    ends = [opening.start() for opening in openings[1:]] + [len(text)]
    texts = [text[opening.end() : end].strip() for opening, end in zip(openings, ends, strict=True)]
    sources = (opening[first.lastgroup or 0].strip() for opening in openings)
    return texts if numbered else [{"text": text, "id": name} for text, name in zip(texts, sources, strict=True)]
