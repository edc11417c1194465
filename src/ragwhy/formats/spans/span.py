"""One span, whichever file and convention it came from."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from msgspec import Struct

from ragwhy.formats import scalars
from ragwhy.formats.mapping import opened
from ragwhy.formats.spans.conventions import ARGUMENTS, ATTRIBUTES, IN_JSON, KINDS, MODEL, RESULT_EVENTS, SEARCH

Attributes = dict[str, Any]

_ITEM = re.compile(r"(.+?)\.(\d{1,6})\.(.+)")
# The user's own objects, whose keys are no part of an attribute's name.
_WHOLE = ("metadata", "content", *(name for names in ATTRIBUTES.values() for name in names))


class Span(Struct, eq=False):
    where: str
    trace: str
    id: str
    parent: str
    name: str
    start: float | None  # seconds
    end: float | None
    failure: str | None  # the status message of a span that failed; it may be empty
    attributes: Attributes
    events: list[tuple[str, Attributes]]
    children: list["Span"] = []
    kind: str = ""  # OpenInference's name for it; empty for a plain function

    def __post_init__(self) -> None:
        own = {name: _decoded(value) if name.startswith(IN_JSON) else value for name, value in self.attributes.items()}
        self.attributes = _gathered(dotted(own))
        if "logfire.msg_template" in own or "code.lineno" in own:  # Logfire gives each argument an attribute.
            plain = {name: opened(value) for name, value in own.items() if "." not in name and name != "return"}
            self.attributes[ARGUMENTS] = {name: v for name, v in plain.items() if isinstance(v, str | dict | list)}
        if hits := [details for name, details in self.events if name in RESULT_EVENTS]:
            self.attributes[RESULT_EVENTS[0]] = [{key.rpartition(".")[2]: hit[key] for key in hit} for hit in hits]
        kinds = (KINDS.get(str(self.attributes.get(name)).lower()) for name in ATTRIBUTES["kind"])
        implied = SEARCH if self.origin("documents") else MODEL if self.origin("requested_model") else ""
        self.kind = next(filter(None, kinds), "" if self.origin("kind") else implied)

    def origin(self, *fields: str) -> str:
        """The attribute that holds the first of these fields that the span has."""
        for field in fields:
            for name in ATTRIBUTES[field]:
                if name in self.attributes:
                    return name
        return ""

    def get(self, *fields: str) -> Any:
        return self.attributes.get(self.origin(*fields))

    @property
    def error(self) -> str | None:
        if self.failure is None:
            return None
        raised = next((details for name, details in reversed(self.events) if name == "exception"), {})
        parts = [raised.get("exception.type") or self.attributes.get("error.type"), raised.get("exception.message")]
        return self.failure or ": ".join(str(part) for part in parts if part) or f"{self.name or 'a span'} failed"


def walk(spans: list[Span], *kinds: str) -> Iterator[Span]:
    """These spans and all below them, each before its children; only those of the `kinds`, if any are named."""
    for span in spans:
        if not kinds or span.kind in kinds:
            yield span
        yield from walk(span.children, *kinds)


def dotted(nested: Attributes, prefix: str = "") -> Attributes:
    """Nested attributes under their dotted names, without gaps."""
    found: Attributes = {}
    for name, value in nested.items():
        if isinstance(value, dict) and not (prefix + name).endswith(_WHOLE):
            found |= dotted(value, f"{prefix}{name}.")
        elif value is not None and value == value:
            found[prefix + name] = value
    return found


def _gathered(flat: Attributes) -> Attributes:
    """Attributes such as `documents.0.id`, gathered into a list under `documents`."""
    found: Attributes = {}
    lists: dict[str, dict[int, Attributes]] = {}
    for name, value in flat.items():
        if item := _ITEM.fullmatch(name):
            lists.setdefault(item[1], {}).setdefault(int(item[2]), {})[item[3]] = value
        else:
            found[name] = value
    return found | {name: [_gathered(items[index]) for index in sorted(items)] for name, items in lists.items()}


def _decoded(value: Any) -> Any:
    with suppress(ValueError, TypeError):  # Exporters cut long values, so a broken one is text.
        return json.loads(value)
    return value


def is_failure(status: Any) -> bool:
    return scalars.identifier(status or "").upper() in ("2", "ERROR", "STATUS_CODE_ERROR")
