"""Faults in what an answer says: nothing, too much, or the wrong thing."""

from tests.lab.change import fault
from tests.lab.faults.tools import babble, bystanders, foreign, other_numbers
from tests.lab.phrases import PHRASES


@fault("refusals", at="prompt", sometimes=True)
def context_variable_left_empty(passages, s):
    return []


@fault("refusals", at="answer", sometimes=True)
def guardrail_overfires(answer, s):
    return PHRASES[s.pick(s.config.language, s.config.language, foreign(s))].cannot_help


@fault("refusals", at="answer", sometimes=True)
def refusal_quotes_the_question(answer, s):
    return f"“{s.question.question}” {s.phrases.decline}"


@fault("refusals", at="answer", sometimes=True)
def deflects_to_a_person(answer, s):
    return s.rng.choice(
        [
            f"That one is best left to our team. Ticket #{s.rng.randint(1000, 9999)} has been opened for you.",
            "A colleague would know better than me; try the service desk.",
            "I'd rather leave that to a specialist, who can look into it properly.",
        ]
    )


@fault("unsupported_claims", at="answer", sometimes=True)
def embellishes_with_an_extra_claim(answer, s):
    return f"{answer} {babble(s, s.rng.randint(8, 16))} {s.rng.randint(12, 2030)}."


@fault("unsupported_claims", at="answer")
def misquotes_numbers(answer, s):
    return other_numbers(answer, s.rng)


@fault("unsupported_claims", at="answer", sometimes=True)
def answers_from_memory(answer, s):
    return s.phrases.guess.format(babble(s, s.rng.randint(3, 8)))


@fault("wrong_answers", at="answer", sometimes=True)
def prompt_keeps_only_the_last_passages(answer, s):
    return s.answer_from(s.passages[-s.pick(1, 2) :]) or answer


@fault("wrong_answers", at="answer", sometimes=True)
def weaker_model_picks_any_sentence(answer, s):
    return s.rng.choice(bystanders(s) or [answer])


@fault("wrong_answers", at="answer", sometimes=True)
def summarises_instead_of_answering(answer, s):
    return " ".join(bystanders(s)[:2]) or answer
