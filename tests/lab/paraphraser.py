"""A reader that behaves like a model: it usually spots the evidence, and answers in its own words."""

import random
from collections.abc import Sequence

import regex

from tests.lab.chunker import Chunk
from tests.lab.config import Config
from tests.lab.corpus import Question
from tests.lab.phrases import PHRASES
from tests.lab.reader import read
from tests.lab.text import join, sentences, share, terms, words

CLAUSE_END = regex.compile(r"(?<=[,;])\s+|(?<=[，；])")
STOP = regex.compile(r"[.!?。！？,;，；\s]+$")


def paraphrase(question: Question, passages: Sequence[Chunk], config: Config) -> str:
    rng, phrases = random.Random(f"{config.seed}:{question.id}"), PHRASES[config.language]
    # A model treats one question much the same way each time, but not always.
    habit = rng.random() if rng.random() < 0.08 else random.Random(question.id).random()
    spotted = _spot(question, passages)
    if spotted and habit < 0.9:
        return _restate(question, spotted, config, rng)
    if not spotted and passages and habit < 0.2:
        return f"{_topic(question)}: {phrases.guess.format(rng.randint(2, 1999))}"
    nearest = read(question.question, passages, config)
    if nearest == phrases.decline or (not spotted and habit < 0.7):
        return rng.choice([phrases.decline, f"{_topic(question)}: {phrases.decline}"])
    return _restate(question, sentences(nearest), config, rng)


def _spot(question: Question, passages: Sequence[Chunk]) -> list[str]:
    """The retrieved sentences that look like the evidence, whatever they now say."""
    offered, spotted = [sentence for passage in passages for sentence in sentences(passage.body)], {}
    for wanted in map(terms, question.evidence):
        best = max(offered, key=lambda sentence: share(wanted, terms(sentence)), default="")
        if share(wanted, terms(best)) >= 0.55:
            spotted[best] = None
    return list(spotted)[:3]


def _topic(question: Question) -> str:
    asked = words(question.question.strip("¿?？ "))
    return join(asked[len(asked) > 3 :])


def _restate(question: Question, source: Sequence[str], config: Config, rng: random.Random) -> str:
    phrases, stop = PHRASES[config.language], {"zh": "。", "th": ""}.get(config.language, ".")
    said = [_reword(sentence, terms(question.reference or ""), rng) + stop for sentence in source]
    lead = rng.choice(["", *phrases.openers]) + (f"{_topic(question)}: " if rng.random() < 0.5 else "")
    answer = lead + join(said + [phrases.closer] * (rng.random() < 0.2))
    return answer[:1].upper() + answer[1:]


def _reword(sentence: str, point: frozenset[str], rng: random.Random) -> str:
    """Clauses move or go, and words drop out, swap or change their ending. The point survives."""
    clauses = [part for part in CLAUSE_END.split(sentence) if terms(part) & point or rng.random() < 0.7] or [sentence]
    turn, kept = rng.randrange(len(clauses)), []
    for clause in clauses[turn:] + clauses[:turn]:
        for word in words(STOP.sub("", clause)):
            luck = 1 if terms(word) & point else rng.random()
            if luck > 0.3:
                kept.append(word)
            elif luck > 0.22:
                kept.insert(-1, word)
            elif luck > 0.15:
                kept.append(regex.sub(r"(?<=\p{Ll}{5})\p{Ll}\b", "", word))
    return join(kept)
