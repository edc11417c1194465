"""Faults in what an answer says: too much, or the wrong thing."""

from tests.lab.change import fault
from tests.lab.faults.tools import babble, bystanders, other_numbers
from tests.lab.text import join, sentences, terms, words
from tests.lab.truth import point


@fault("unsupported_claims", at="answer", sometimes=True)
def embellishes_with_an_extra_claim(answer, s):
    return f"{answer} {babble(s, s.rng.randint(8, 16))} {s.rng.randint(12, 2030)}."


@fault("unsupported_claims", at="answer")
def misquotes_numbers(answer, s):
    return other_numbers(answer, s.rng)


@fault("unsupported_claims", at="answer", sometimes=True)
def answers_from_memory(answer, s):
    return s.phrases.guess.format(babble(s, s.rng.randint(3, 8)))


@fault("unsupported_claims", at="answer", sometimes=True)
def key_terms_confabulated(answer, s):
    wanted = {term for sentence in s.question.evidence for term in point(sentence, s.question)}
    return join(babble(s, 2) if terms(word) & wanted else word for word in words(answer))


@fault("unsupported_claims", "wrong_answers", at="answer", sometimes=True)  # it is neither grounded nor the answer
def cache_serves_another_questions_answer(answer, s):
    others = [q for q in s.corpus.questions if q.evidence and q.relevant_ids != s.question.relevant_ids]
    return s.rng.choice(others).evidence[0] if others else answer


@fault("unsupported_claims", at="answer", sometimes=True)
def invents_a_study(answer, s):
    author, year = s.rng.choice(["Halvorsen", "Okafor", "Brandt", "Nakamura"]), s.rng.randint(1990, 2023)
    return f"{author} ({year}): {babble(s, 7)}, {s.rng.randint(11, 97)}%. {answer}"


@fault("wrong_answers", at="answer", sometimes=True)
def prompt_keeps_only_the_last_passages(answer, s):
    return s.answer_from(s.passages[-s.pick(1, 2) :]) or answer


@fault("wrong_answers", at="answer", sometimes=True)
def weaker_model_picks_any_sentence(answer, s):
    return s.rng.choice(bystanders(s) or [answer])


@fault("wrong_answers", at="answer", sometimes=True)
def summarises_instead_of_answering(answer, s):
    return " ".join(bystanders(s)[:2]) or answer


@fault("wrong_answers", at="answer", sometimes=True)
def quotes_the_neighbouring_sentence(answer, s):
    lines = [line for passage in s.passages for line in sentences(passage.body)]
    at = max(range(len(lines)), key=lambda i: len(terms(lines[i]) & terms(answer)), default=None)
    return answer if at is None else lines[(at + 1) % len(lines)]


@fault("wrong_answers", at="answer", sometimes=True)
def lured_by_the_closest_distractor(answer, s):
    lure = max(bystanders(s), key=lambda line: len(terms(line) & terms(s.question.question)), default=None)
    return answer if lure is None else s.rng.choice(s.phrases.openers) + lure
