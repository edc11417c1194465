"""Faults in how passages are found, ordered and cut off."""

from itertools import accumulate

import numpy as np

from tests.lab.change import fault
from tests.lab.retriever import Retriever, Vectors
from tests.lab.text import join, terms, tokenise, words


@fault("fewer_results", at="results")
def token_budget_shrunk(results, s):
    spent = accumulate(len(passage.text) for passage in results)
    budget = s.config.chunk_size * s.pick(0.9, 1.4)
    return [passage for passage, total in zip(results, spent, strict=True) if total <= budget]


@fault("fewer_results", at="results")
def autocut_stops_at_the_first_gap(results, s):
    return results[:1] + [passage for passage in results[1:] if passage.score > s.pick(0.95, 0.99) * results[0].score]


@fault("matching", at="query")
def query_cut_to_a_few_tokens(query, s):
    return join(words(query)[: s.pick(3, 4)])


@fault("matching", at="index")
def queries_embedded_by_another_version(indexer, s):
    class Mismatched(Vectors):
        def embed(self, text):
            return super().embed(text) * np.random.default_rng(0).normal(s.pick(0.3, 0.5), 1, self.size)

    return Mismatched


@fault("matching", at="index")
def embedder_reads_only_the_first_tokens(indexer, s):
    limit = s.pick(8, 14)
    return lambda chunks: Retriever(chunks, analyse=lambda text: tokenise(text)[:limit])


@fault("ranking", at="results")
def reranker_favours_wordy_passages(results, s):
    return sorted(results, key=lambda passage: -len(terms(passage.text) - terms(s.question.question)))


@fault("ranking", at="results", sometimes=True)
def reranker_indices_off_by_one(results, s):
    return s.pick(results[1:] + results[:1], results[-1:] + results[:-1])
