"""Faults in how passages are found, ordered and cut off."""

from dataclasses import replace
from functools import partial

from tests.lab.change import fault
from tests.lab.faults.tools import babble, shuffled
from tests.lab.retriever import Retriever, Vectors
from tests.lab.text import join, tokenise, words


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


@fault("ranking", at="results")
def distance_sorted_as_similarity(results, s):
    return results[::-1]


@fault("ranking", at="results", sometimes=True)
def parallel_fetch_loses_the_order(results, s):
    return shuffled(results, s.rng)


@fault("ranking", at="results")
def sorted_by_recency(results, s):
    return sorted(results, key=lambda passage: s.luck(passage.document_id).random())
