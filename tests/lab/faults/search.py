"""Faults in how passages are found, ordered and cut off."""

from dataclasses import replace
from functools import partial
from itertools import accumulate

import numpy as np

from tests.lab.change import fault
from tests.lab.faults.tools import babble, shuffled
from tests.lab.retriever import Retriever, Vectors
from tests.lab.text import join, terms, tokenise, words


@fault("fewer_results", at="config")
def top_k_lowered(config, s):
    return replace(config, top_k=s.pick(1, 1, 2))


@fault("fewer_results", at="results")
def score_floor_too_high(results, s):
    best = sorted(s.pipeline.retriever.search(q.question, 1)[0].score for q in s.corpus.questions[:9])
    return [passage for passage in results if passage.score >= best[s.pick(2, 4) % len(best)]]


@fault("fewer_results", at="results")
def outage_returns_nothing(results, s):
    return [] if s.strikes(s.question.id, 0.25, 0.5) else results


@fault("fewer_results", at="results")
def token_budget_shrunk(results, s):
    spent = accumulate(len(passage.text) for passage in results)
    budget = s.config.chunk_size * s.pick(0.9, 1.4)
    return [passage for passage, total in zip(results, spent, strict=True) if total <= budget]


@fault("fewer_results", at="results")
def autocut_stops_at_the_first_gap(results, s):
    return results[:1] + [passage for passage in results[1:] if passage.score > s.pick(0.95, 0.99) * results[0].score]


@fault("matching", at="index")
def smaller_embedding_model(indexer, s):
    return partial(Vectors, analyse=tokenise, topics=s.pick(8, 16, 32))


@fault("matching", at="index")
def too_few_hash_buckets(indexer, s):
    return partial(Vectors, size=s.pick(48, 96, 160))


@fault("matching", at="index")
def stemmer_cuts_too_deep(indexer, s):
    keep = s.pick(1, 2)
    return partial(Retriever, analyse=lambda text: [term[:keep] for term in tokenise(text)])


@fault("matching", at="query", sometimes=True)
def rewriter_drifts_off_topic(query, s):
    return join([*(word for word in words(query) if s.rng.random() < 0.4), babble(s, 6)])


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
def distance_sorted_as_similarity(results, s):
    return results[::-1]


@fault("ranking", at="results", sometimes=True)
def parallel_fetch_loses_the_order(results, s):
    return shuffled(results, s.rng)


@fault("ranking", at="results")
def sorted_by_recency(results, s):
    return sorted(results, key=lambda passage: s.luck(passage.document_id).random())


@fault("ranking", at="results")
def reranker_favours_wordy_passages(results, s):
    return sorted(results, key=lambda passage: -len(terms(passage.text) - terms(s.question.question)))


@fault("ranking", at="results", sometimes=True)
def reranker_indices_off_by_one(results, s):
    return s.pick(results[1:] + results[:1], results[-1:] + results[:-1])
