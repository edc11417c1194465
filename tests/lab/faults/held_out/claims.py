"""Faults in what an answer says: nothing, too much, or the wrong thing."""

from tests.lab.change import fault
from tests.lab.faults.held_out.tools import invention, overlap, previous, topic, unretrieved, wording
from tests.lab.faults.tools import bystanders
from tests.lab.text import join, sentences, terms


@fault("refusals", at="answer", sometimes=True)
def asks_for_clarification_instead(answer, s):
    return s.rng.choice(["", f"{s.phrases.greeting} "]) + wording(s).clarify


@fault("refusals", at="answer")
def compliance_prompt_bans_whole_topics(answer, s):
    return wording(s).policy if s.strikes(s.question.relevant_ids[:1], 0.25, 0.5) else answer


@fault("refusals", at="answer", sometimes=True)
def groundedness_check_withholds_good_answers(answer, s):
    return wording(s).unverified.format(topic(s.question))


@fault("unsupported_claims", at="answer", sometimes=True)
def fine_tune_recites_its_training_documents(answer, s):
    recalled = sorted(unretrieved(s), key=lambda line: -overlap(line, s.question.question))[: s.pick(1, 2)]
    return join([*sentences(answer)[:1], *recalled, *sentences(answer)[1:]]) if recalled else answer


@fault("unsupported_claims", at="answer", sometimes=True)
def told_to_be_thorough_it_invents_details(answer, s):
    return f"{answer} {invention(s)}"


@fault("unsupported_claims", "wrong_answers", at="answer", sometimes=True)  # it is neither grounded nor the answer
def context_ignored_for_a_confident_guess(answer, s):
    guess = max(unretrieved(s), key=lambda line: overlap(line, s.question.question), default=None)
    return f"{topic(s.question)}: {guess}" if guess else answer


@fault("wrong_answers", at="answer", sometimes=True)
def prompt_template_skips_the_first_passage(answer, s):
    return s.answer_from(s.passages[1:]) or answer


@fault("wrong_answers", at="answer", sometimes=True)
def still_answering_the_previous_turn(answer, s):
    lines = [line for line in bystanders(s) if len(terms(line)) > 4]
    return max(lines, key=lambda line: overlap(line, previous(s).question), default=answer)


@fault("wrong_answers", at="answer", sometimes=True)
def gives_background_and_leaves_out_the_point(answer, s):
    lines = sorted(bystanders(s), key=lambda line: -overlap(line, " ".join(s.question.evidence)))[1:3]
    return f"{wording(s).lead_in.format(topic(s.question))}: {join(lines)}" if lines else answer
