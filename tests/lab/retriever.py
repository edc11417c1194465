"""BM25 search over passages."""

from collections.abc import Iterable

from rank_bm25 import BM25Plus

from tests.lab.chunker import Chunk
from tests.lab.text import tokenise


class Retriever:
    def __init__(self, chunks: Iterable[Chunk]) -> None:
        self.chunks = list(chunks)
        terms = [tokenise(chunk.text) for chunk in self.chunks]
        # Okapi's weights reach zero or below on a tiny corpus; these stay positive. rank_bm25 rejects an empty one.
        self._index = BM25Plus(terms, delta=0) if any(terms) else None

    def search(self, query: str, k: int) -> list[Chunk]:
        """The best k passages, however poor, as a vector store would give. Ties keep the index's order."""
        if self._index is None:
            return []
        # Rounded so that the last bits of a platform's logarithm cannot break a tie.
        scores = self._index.get_scores(tokenise(query)).round(9)
        return [self.chunks[i] for i in (-scores).argsort(kind="stable")[:k]]
