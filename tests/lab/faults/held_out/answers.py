"""Faults in the form of an answer: cut off, in another language, or not prose at all."""

from tests.lab.change import fault
from tests.lab.faults.tools import cut, foreign, gloss, translate
from tests.lab.text import join, words


@fault("truncated_answers", at="answer")
def field_limited_in_bytes(answer, s):
    return cut(answer, len(answer.encode()[: s.pick(64, 100, 128)].decode(errors="ignore")))


@fault("truncated_answers", at="answer", sometimes=True)
def reasoning_eats_the_budget_and_a_stop_is_added(answer, s):
    short = cut(answer, len("".join(words(answer)[: s.rng.randint(3, 12)])))
    return answer if short == answer else short.rstrip(",.:，。") + ("。" if s.config.language == "zh" else ".")


@fault("truncated_answers", at="answer")
def last_stream_event_never_flushed(answer, s):
    return cut(answer, len("".join(words(answer)[: -s.pick(4, 7)])))


@fault("wrong_language", at="answer", sometimes=True)
def switches_language_midway(answer, s):
    pieces = words(answer)
    return join([*pieces[: len(pieces) // 4], translate(join(pieces[len(pieces) // 4 :]), s, foreign(s))])


@fault("wrong_language", at="answer", sometimes=True)
def language_detector_guesses_at_random(answer, s):
    languages = [language for language in ("en", "tr", "de", "es", "th") if language != s.config.language]
    return s.pick(translate, translate, lambda text, _, to: gloss(text, to))(answer, s, s.rng.choice(languages))


@fault("malformed_answers", at="answer", sometimes=True)
def placeholder_never_filled(answer, s):
    return s.rng.choice(s.phrases.openers) + s.pick("{{ answer }}", "${result.text}", "[object Object]", "%(reply)s")


@fault("malformed_answers", at="answer", sometimes=True)
def stream_deltas_are_cumulative(answer, s):
    pieces = words(answer)[:30]
    return join(word for end in range(2, len(pieces) + 2, 2) for word in pieces[:end])


@fault("malformed_answers", at="answer", sometimes=True)
def agent_scratchpad_returned(answer, s):
    steps = f'Thought: I should search.\nAction: search_docs\nAction Input: {{"query": "{s.question.question}"}}'
    events = "\n".join(f'data: {{"delta": "{word}"}}' for word in words(answer))
    return s.pick(f"{steps}\nObservation: {answer}", events, "".join(f"▁{word.strip()}" for word in words(answer)))
