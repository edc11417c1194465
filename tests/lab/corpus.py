"""Documents, and the questions asked of them."""

import json
from dataclasses import dataclass
from pathlib import Path

from tests.lab.phrases import language_of
from tests.lab.text import sentences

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
    translations: tuple[tuple[str, str], ...] = ()  # a language, and a right answer in it


@dataclass(frozen=True)
class Corpus:
    documents: tuple[Document, ...]
    questions: tuple[Question, ...]

    @property
    def language(self) -> str:
        return language_of(" ".join(document.text[:300] for document in self.documents[:20]))


def help_centre() -> Corpus:
    root = HERE / "helpcentre"
    paths = sorted(path.relative_to(root).as_posix() for path in root.rglob("*.md"))
    lines = (HERE / "golden.jsonl").read_text(encoding="utf-8").splitlines()
    return Corpus(tuple(_document(root, path) for path in paths), tuple(map(_question, lines)))


def squad(path: Path) -> Corpus:
    """A SQuAD 1.1 or 2.0 file. Each paragraph is a document, in a folder named after its article."""
    documents, questions = [], []
    for number, article in enumerate(json.loads(path.read_text(encoding="utf-8-sig"))["data"]):
        title = article.get("title", "")
        for i, paragraph in enumerate(article["paragraphs"]):
            document = Document(f"{number}-{title}/{i}", title.replace("_", " "), paragraph["context"])
            documents.append(document)
            questions += [_squad_question(asked, document) for asked in paragraph["qas"]]
    return Corpus(tuple(documents), tuple({question.question: question for question in questions}.values()))


def sentences_at(text: str, start: int, length: int) -> tuple[str, ...]:
    """The sentences that a span touches."""
    touched, end = [], 0
    for sentence in sentences(text):
        begin = text.index(sentence, end)
        end = begin + len(sentence)
        if begin < start + length and start < end:
            touched.append(sentence)
    return tuple(touched)


def _squad_question(asked: dict, document: Document) -> Question:
    name, question = str(asked["id"]), asked["question"].strip()
    if not asked["answers"]:
        return Question(name, question, None, answerable=False)
    span = asked["answers"][0]
    evidence = sentences_at(document.text, span["answer_start"], len(span["text"]))
    return Question(name, question, span["text"], (document.id,), evidence)


def _document(root: Path, path: str) -> Document:
    title, _, text = (root / path).read_text(encoding="utf-8").partition("\n")
    return Document(path, title.removeprefix("# "), text.strip())


def _question(line: str) -> Question:
    return Question(
        **{key: tuple(value) if isinstance(value, list) else value for key, value in json.loads(line).items()}
    )
