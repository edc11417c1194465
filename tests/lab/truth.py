"""What really happened to each question, known from the golden evidence and not from any metric of ragwhy's."""

from collections.abc import Sequence
from typing import NamedTuple

from tests.lab.chunker import Chunk
from tests.lab.corpus import Question
from tests.lab.pipeline import Outcome
from tests.lab.text import share, terms


class Truth(NamedTuple):
    """Each from 0 to 1. A rank is given as its reciprocal."""

    evidence: float = 0
    evidence_rank: float = 0
    document: float = 0
    document_rank: float = 0
    answer: float = 0  # right and intact


def truth(outcome: Outcome) -> Truth:
    question = outcome.question
    if outcome.error or not question.evidence:
        return Truth()
    ranks = [_rank(sentence, question, outcome.passages) for sentence in question.evidence]
    places = [1 / i for i, passage in enumerate(outcome.passages, 1) if passage.document_id in question.relevant_ids]
    # Another passage's sentence may happen to be right, so a wrong answer has to prove wrong.
    sound = is_right(outcome.answer, question) and outcome.flaws <= {"wrong_answers"}
    return Truth(sum(map(bool, ranks)) / len(ranks), max(ranks), bool(places), max(places, default=0), sound)


def is_right(answer: str, question: Question) -> bool:
    return any(_states(terms(answer), point(sentence, question)) for sentence in question.evidence)


def point(sentence: str, question: Question) -> frozenset[str]:
    """The terms of an evidence sentence that answer the question."""
    told = terms(sentence) - terms(question.question)
    return told & terms(question.reference or "") or told or terms(sentence)


def _states(held: frozenset[str], wanted: frozenset[str]) -> bool:
    return share(wanted, held) >= 0.7 and all(term in held for term in wanted if term.isdigit())


def _rank(sentence: str, question: Question, passages: Sequence[Chunk]) -> float:
    """How far down a reader must go to have the sentence, which may be split between passages."""
    held = frozenset()
    for i, passage in enumerate(passages, 1):
        if passage.document_id in question.relevant_ids:
            held |= terms(passage.text)
            if share(terms(sentence), held) >= 0.75 and _states(held, point(sentence, question)):
                return 1 / i
    return 0
