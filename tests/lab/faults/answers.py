"""Faults in the form of an answer: cut off, in another language, or not prose at all."""

import json

import regex

from tests.lab.change import fault
from tests.lab.faults.tools import cut, foreign, gloss, translate, translated
from tests.lab.text import join, words


@fault("truncated_answers", at="answer")
def max_tokens_too_low(answer, s):
    return cut(answer, len("".join(words(answer)[: s.pick(6, 10, 16)])))


@fault("truncated_answers", at="answer", sometimes=True)
def stream_drops(answer, s):
    return cut(answer, int(len(answer) * s.rng.uniform(0.15, 0.7)))


@fault("truncated_answers", at="answer")
def preview_shown_as_the_answer(answer, s):
    short = cut(answer, s.config.chunk_size // s.pick(5, 8))
    return answer if short == answer else short + s.pick("…", "...", " [...]")


@fault("truncated_answers", at="answer")
def stop_sequence_matches_punctuation(answer, s):
    stop = regex.search(r"[,:，、(]|(?<=\p{Thai}) ", answer)
    return cut(answer, stop.start()) if stop else answer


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


@fault("wrong_language", at="answer", sometimes=True, needs=translated)
def system_prompt_in_another_language(answer, s):
    return translate(answer, s, foreign(s))


@fault("wrong_language", at="answer", sometimes=True)
def locale_defaults_to_a_western_language(answer, s):
    return gloss(answer, foreign(s, "en", "es", "de"))


@fault("wrong_language", at="answer", sometimes=True)
def model_falls_back_to_its_home_language(answer, s):
    return translate(answer, s, foreign(s, "zh", "ru"))


@fault("wrong_language", at="answer", sometimes=True)
def switches_language_midway(answer, s):
    pieces = words(answer)
    return join([*pieces[: len(pieces) // 4], translate(join(pieces[len(pieces) // 4 :]), s, foreign(s))])


@fault("wrong_language", at="answer", sometimes=True)
def language_detector_guesses_at_random(answer, s):
    languages = [language for language in ("en", "tr", "de", "es", "th") if language != s.config.language]
    return s.pick(translate, translate, lambda text, _, to: gloss(text, to))(answer, s, s.rng.choice(languages))


@fault("malformed_answers", at="answer", sometimes=True)
def empty_completion(answer, s):
    return s.pick("", " ", "\n\n")


@fault("malformed_answers", at="answer", sometimes=True)
def decoding_loops(answer, s):
    pieces = words(answer)
    start = pieces[: max(2, len(pieces) // 2)]
    return join(start + start[-s.rng.randint(1, 5) :] * s.rng.randint(8, 20))


@fault("malformed_answers", at="answer", sometimes=True)
def template_tokens_leak(answer, s):
    forms = ("<|im_start|>assistant\n{}<|im_end|>", "[/INST] {} </s>", "<think>Check the context.</think>\n{}")
    return s.pick(*forms).format(answer)


@fault("malformed_answers", at="answer", sometimes=True)
def raw_response_object(answer, s):
    message = {"role": "assistant", "content": answer}
    return s.pick(json.dumps({"choices": [{"message": message}]}), f"AIMessage(content={answer!r}, id='run-1')")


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
