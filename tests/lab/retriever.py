"""Search over passages: BM25, hashed character n-grams, or LSA."""

import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache, lru_cache

import numpy as np
from rank_bm25 import BM25Plus

from tests.lab.chunker import Chunk
from tests.lab.text import tokenise

Analyser = Callable[[str], Sequence[str]]


class Index:
    chunks: list[Chunk]

    def scores(self, query: str) -> np.ndarray:
        raise NotImplementedError

    def search(self, query: str, k: int) -> list[Chunk]:
        """The best k passages, however poor, as a vector store would give. Ties keep the index's order."""
        # Rounded so that the last bits of a platform's logarithm cannot break a tie.
        scores = self.scores(query).round(9)
        return [replace(self.chunks[i], score=float(scores[i])) for i in (-scores).argsort(kind="stable")[:k]]


class Retriever(Index):
    """BM25."""

    def __init__(self, chunks: Iterable[Chunk], analyse: Analyser = tokenise) -> None:
        self.chunks, self.analyse = list(chunks), analyse
        terms = [analyse(chunk.text) for chunk in self.chunks]
        # Okapi's weights reach zero or below on a tiny corpus; these stay positive. rank_bm25 rejects an empty one.
        index = BM25Plus(terms, delta=0) if any(terms) else None
        self._weights = cache(lambda term: index.get_scores([term]) if index else 0)

    def scores(self, query: str) -> np.ndarray:
        return sum(map(self._weights, self.analyse(query)), np.zeros(len(self.chunks)))


def ngrams(text: str) -> list[str]:
    return [f" {term} "[i : i + 4] for term in tokenise(text) for i in range(max(len(term) - 1, 1))]


class Vectors(Index):
    """Cosine over hashed features, weighted by rarity. With `topics` it is LSA."""

    def __init__(self, chunks: Iterable[Chunk], analyse: Analyser = ngrams, size: int = 2048, topics: int = 0) -> None:
        self.chunks, self.analyse, self.size = list(chunks), analyse, size
        counts = np.array([self._counts(chunk.text) for chunk in self.chunks]).reshape(-1, size)
        self.rarity = np.log((len(counts) + 2) / ((counts > 0).sum(0) + 1)).astype(np.float32)
        weighted = _unit(counts * self.rarity)
        self.basis = _topics(weighted, topics) if topics else None
        self.vectors = weighted if self.basis is None else _unit(weighted @ self.basis)

    def embed(self, text: str) -> np.ndarray:
        vector = self._counts(text) * self.rarity
        return _unit(vector if self.basis is None else vector @ self.basis)

    def scores(self, query: str) -> np.ndarray:
        vector = self.embed(query)
        used = vector.nonzero()[0]
        return self.vectors[:, used].astype(float) @ vector[used]

    def _counts(self, text: str) -> np.ndarray:
        return np.log1p(np.bincount(_hashes(text, self.analyse) % self.size, minlength=self.size), dtype=np.float32)


@lru_cache(20_000)
def _hashes(text: str, analyse: Analyser) -> np.ndarray:
    return np.array([zlib.crc32(feature.encode()) for feature in analyse(text)], dtype=np.int64)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)


def _topics(matrix: np.ndarray, count: int) -> np.ndarray:
    """The leading right singular vectors' span, by a few rounds of subspace iteration."""
    basis = np.random.default_rng(0).standard_normal((matrix.shape[1], count), dtype=np.float32)
    for _ in range(3):
        basis = np.linalg.qr(matrix.T @ (matrix @ basis))[0]
    return basis
