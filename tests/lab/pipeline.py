"""Chunk, retrieve and read: from a corpus to the rows of a run, through any changes that are injected."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

from tests.lab.change import CallFailed, Change, Scene
from tests.lab.chunker import Chunk, chunk
from tests.lab.config import Config
from tests.lab.corpus import Corpus, Question
from tests.lab.reader import read
from tests.lab.retriever import Index, Retriever

Row = dict[str, Any]
Indexer = Callable[[Sequence[Chunk]], Index]
Reader = Callable[[Question, Sequence[Chunk], Config], str]

# An incident runs several pipelines that differ little.
_chunk = lru_cache(5_000)(chunk)
_index = lru_cache(6)(lambda indexer, chunks: indexer(chunks))


def extract(question: Question, passages: Sequence[Chunk], config: Config) -> str:
    return read(question.question, passages, config)


@dataclass
class Outcome:
    question: Question
    passages: Sequence[Chunk] = ()
    answer: str | None = None
    error: str | None = None
    flaws: set[str] = field(default_factory=set)  # the kinds of fault that rewrote the answer


@dataclass(frozen=True)
class Pipeline:
    corpus: Corpus
    config: Config
    changes: tuple[Change, ...] = ()
    variant: int = 0  # seeds the changes: how severe they are, and where they strike
    indexer: Indexer = Retriever
    reader: Reader = extract

    @cached_property
    def settings(self) -> Config:
        return self.through("config", self.config)

    @cached_property
    def retriever(self) -> Index:
        documents = self.through("documents", list(self.corpus.documents))
        chunks = [part for document in documents for part in _chunk(document, self.settings.chunk_size)]
        return _index(self.through("index", self.indexer), tuple(self.through("chunks", chunks)))

    @cached_property
    def outcomes(self) -> list[Outcome]:
        return [self.attempt(question) for question in self.corpus.questions]

    def through(self, hook: str, value: Any, outcome: Outcome | None = None) -> Any:
        for change in (change for change in self.changes if change.hook == hook):
            scene = Scene(self, change.name, *((outcome.question, outcome.passages) if outcome else ()))
            if change.sometimes and not scene.strikes(f"{outcome.question.id}?", 0.3, 0.45, 0.7, 1):
                continue
            before, value = value, change.apply(value, scene)
            if hook == "answer" and value != before:
                outcome.flaws.update(change.kinds[:1])
        return value

    def attempt(self, question: Question) -> Outcome:
        outcome = Outcome(question)
        try:
            found = self.retriever.search(self.through("query", question.question, outcome), self.settings.top_k)
            outcome.passages = self.through("results", found, outcome)
            answer = self.reader(question, self.through("prompt", outcome.passages, outcome), self.settings)
            outcome.answer = self.through("answer", answer, outcome)
        except CallFailed as error:
            outcome.error = str(error)
        return outcome

    def ask(self, question: Question) -> Row:
        outcome = self.attempt(question)
        row = {
            "id": question.id,
            "question": question.question,
            "answer": outcome.answer,
            "contexts": [passage.text for passage in outcome.passages],
            "context_ids": [passage.id for passage in outcome.passages],
            "reference": question.reference,
            "relevant_ids": list(question.relevant_ids),
            "tags": list(question.tags),
        }
        return row if question.answerable else row | {"answerable": False}

    def run(self) -> list[Row]:
        return [self.ask(question) for question in self.corpus.questions]
