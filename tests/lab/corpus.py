"""Documents, and the questions asked of them."""

import json
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent


@dataclass(frozen=True)
class Document:
    id: str
    title: str
    text: str


@dataclass(frozen=True)
class Question:
    id: str
    question: str
    reference: str | None
    relevant_ids: tuple[str, ...] = ()
    evidence: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    answerable: bool = True


@dataclass(frozen=True)
class Corpus:
    documents: tuple[Document, ...]
    questions: tuple[Question, ...]


def help_centre() -> Corpus:
    root = HERE / "helpcentre"
    paths = sorted(path.relative_to(root).as_posix() for path in root.rglob("*.md"))
    lines = (HERE / "golden.jsonl").read_text(encoding="utf-8").splitlines()
    return Corpus(tuple(_document(root, path) for path in paths), tuple(map(_question, lines)))


def _document(root: Path, path: str) -> Document:
    title, _, text = (root / path).read_text(encoding="utf-8").partition("\n")
    return Document(path, title.removeprefix("# "), text.strip())


def _question(line: str) -> Question:
    return Question(
        **{key: tuple(value) if isinstance(value, list) else value for key, value in json.loads(line).items()}
    )
