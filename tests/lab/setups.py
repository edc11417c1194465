"""Healthy pipelines of several makes, each with a golden set drawn from a corpus."""

import random
from dataclasses import replace
from functools import lru_cache

from tests.lab.config import Config
from tests.lab.corpus import Corpus, Question
from tests.lab.harm import HARMFUL
from tests.lab.paraphraser import paraphrase
from tests.lab.pipeline import Indexer, Pipeline, extract
from tests.lab.retriever import Retriever, Vectors
from tests.lab.truth import truth

POOL = 600  # questions to draw from; more only slows a large corpus down
HARD_ODDS = 5


def healthy(corpus: Corpus, rng: random.Random) -> Pipeline:
    sizes = [size for size in HARMFUL if size <= len(corpus.questions)]
    if not sizes:
        raise ValueError(f"The corpus has {len(corpus.questions)} questions, and an incident needs {min(HARMFUL)}.")
    language, indexer = corpus.language, rng.choice([Retriever, Vectors])
    config = Config(chunk_size=rng.choice([350, 550]) // (3 if language == "zh" else 1), language=language)
    drawn = sorted(_odds(corpus, config, indexer), key=lambda pair: rng.expovariate(pair[1]))[: rng.choice(sizes)]
    return Pipeline(
        replace(corpus, questions=tuple(question for question, _ in drawn)),
        replace(config, top_k=rng.choice([4, 5, 5, 8]), temperature=rng.choice([0, 0.03, 0.06])),
        indexer=indexer,
        reader=rng.choice([extract, paraphrase]),
    )


@lru_cache(64)
def _odds(corpus: Corpus, config: Config, indexer: Indexer) -> list[tuple[Question, int]]:
    """Favour questions whose evidence is not ranked first, as golden sets do. Easy ones hide most faults."""
    pool = random.Random(0).sample(corpus.questions, min(POOL, len(corpus.questions)))
    outcomes = Pipeline(replace(corpus, questions=tuple(pool)), config, indexer=indexer).outcomes
    return [(outcome.question, HARD_ODDS if 0 < truth(outcome).evidence_rank < 1 else 1) for outcome in outcomes]
