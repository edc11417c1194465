"""Answer a question with sentences taken from the retrieved passages."""

import math
import random
from collections.abc import Sequence
from typing import NamedTuple

from tests.lab.chunker import Chunk
from tests.lab.config import Config
from tests.lab.phrases import PHRASES
from tests.lab.text import sentences, terms

DECLINE = PHRASES["en"].decline
HEADING_WEIGHT = 0.5  # a term that only the heading holds is weaker evidence
RUNNER_UP = 0.75  # a second sentence must match nearly as well as the first


class Candidate(NamedTuple):
    match: float
    sentence: str
    source: Chunk


def read(question: str, passages: Sequence[Chunk], config: Config) -> str:
    candidates = [found for found in _candidates(question, passages) if found.match >= config.min_match]
    if not candidates:
        return PHRASES[config.language].decline
    # Seeded for each question, so that an answer does not depend on what was asked before it.
    best = _pick(candidates, config.temperature, random.Random(f"{config.seed}:{question}"))
    nearby = [found for found in candidates if found.source == best.source and found.sentence != best.sentence]
    answer = best.sentence
    if nearby and (second := max(nearby, key=lambda found: found.match)).match >= RUNNER_UP * best.match:
        answer += f" {second.sentence}"
    if config.cite:
        answer += f" [source: {best.source.document_id}]"
    return answer[: config.max_answer_chars]


def _candidates(question: str, passages: Sequence[Chunk]) -> list[Candidate]:
    """Every sentence, with the share of the question's terms that it or its heading holds."""
    asked = terms(question)
    candidates = []
    for passage in passages:
        in_heading = asked & terms(passage.heading)
        for sentence in sentences(passage.body):
            if held := asked & terms(sentence):
                match = (len(held) + HEADING_WEIGHT * len(in_heading - held)) / len(asked)
                candidates.append(Candidate(match, sentence, passage))
    return candidates


def _pick(candidates: Sequence[Candidate], temperature: float, rng: random.Random) -> Candidate:
    best = max(candidates, key=lambda found: found.match)
    if not temperature:
        return best
    return rng.choices(candidates, [math.exp((found.match - best.match) / temperature) for found in candidates])[0]
