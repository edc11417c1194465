"""Cut a document into passages that each say what they are about."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field

import regex

from tests.lab.corpus import Document
from tests.lab.text import sentences

HEADING = regex.compile(r"^#{1,6} +(.+)$", regex.MULTILINE)


@dataclass(frozen=True)
class Chunk:
    document_id: str
    heading: str
    body: str
    alias: str | None = None  # the id that the store reports, if not the document's
    score: float = field(default=0.0, compare=False)

    @property
    def id(self) -> str:
        return self.alias or self.document_id

    @property
    def text(self) -> str:
        return f"{self.heading}\n{self.body}" if self.heading else self.body


def chunk(document: Document, size: int) -> list[Chunk]:
    """Passages of at most `size` characters. None crosses a heading."""
    chunks = []
    for heading, section in _sections(document):
        heading = heading[: size // 2]  # leave room for the body
        chunks += [Chunk(document.id, heading, body) for body in _pack(section, size - len(heading) - 1)]
    return chunks


def _sections(document: Document) -> Iterator[tuple[str, str]]:
    introduction, *rest = HEADING.split(document.text)
    yield document.title, introduction
    for heading, section in zip(rest[::2], rest[1::2], strict=True):
        yield " > ".join(filter(None, (document.title, heading))), section


def _pack(section: str, room: int) -> list[str]:
    """Fill each body with whole sentences, cutting only one that could never fit."""
    bodies: list[str] = []
    for sentence in sentences(section):
        for piece in textwrap.wrap(sentence, room):
            if bodies and len(bodies[-1]) + 1 + len(piece) <= room:
                bodies[-1] += f" {piece}"
            else:
                bodies.append(piece)
    return bodies
