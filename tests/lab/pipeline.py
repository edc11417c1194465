"""Chunk, retrieve and read: from a corpus to the rows of a run."""

from typing import Any

from tests.lab.chunker import chunk
from tests.lab.config import Config
from tests.lab.corpus import Corpus, Question
from tests.lab.reader import read
from tests.lab.retriever import Retriever

Row = dict[str, Any]


class Pipeline:
    def __init__(self, corpus: Corpus, config: Config) -> None:
        self.corpus = corpus
        self.config = config
        self.retriever = Retriever(part for document in corpus.documents for part in chunk(document, config.chunk_size))

    def ask(self, question: Question) -> Row:
        passages = self.retriever.search(question.question, self.config.top_k)
        row = {
            "id": question.id,
            "question": question.question,
            "answer": read(question.question, passages, self.config),
            "contexts": [passage.text for passage in passages],
            "context_ids": [passage.document_id for passage in passages],
            "reference": question.reference,
            "relevant_ids": list(question.relevant_ids),
            "tags": list(question.tags),
        }
        return row if question.answerable else row | {"answerable": False}

    def run(self) -> list[Row]:
        return [self.ask(question) for question in self.corpus.questions]
