"""Faults in the form of an answer: cut off, in another language, or not prose at all."""

import json

from tests.lab.change import fault
from tests.lab.faults.held_out.tools import position, topic, wording
from tests.lab.faults.tools import cut, foreign, translate, translated
from tests.lab.phrases import PHRASES
from tests.lab.text import NUMBER, words

GATEWAY_PAGE = "<html><head><title>502 Bad Gateway</title></head><body><h1>502 Bad Gateway</h1></body></html>"


@fault("truncated_answers", at="answer")
def long_prompts_leave_no_room_to_answer(answer, s):
    used = sum(len(passage.text) for passage in s.passages) / (s.config.chunk_size * s.config.top_k)
    return cut(answer, max(20, int(len(answer) * (1 - used) * s.pick(2, 3))))


@fault("truncated_answers", at="answer")
def output_filter_halts_at_a_figure_or_name(answer, s):
    pieces = words(answer)
    stop = next((i for i, w in enumerate(pieces) if i > 3 and (NUMBER.search(w) or w[0].isupper())), 0)
    return cut(answer, len("".join(pieces[:stop])))


@fault("truncated_answers", "malformed_answers", at="answer", sometimes=True)  # a lead-in to nothing is also empty
def blank_line_is_a_stop_sequence(answer, s):
    return wording(s).lead_in.format(topic(s.question)) + ":"


@fault("wrong_language", at="answer", sometimes=True, needs=translated)
def translation_back_from_the_pivot_skipped(answer, s):
    pivot = "es" if s.config.language == "en" else "en"
    return s.pick("", s.phrases.openers[0]) + translate(answer, s, pivot)


@fault("wrong_language", at="answer", needs=translated)
def worker_keeps_the_last_users_locale(answer, s):
    session = position(s) // 6
    language = s.luck(f"locale {session}").choice([name for name in PHRASES if name != s.config.language])
    if not s.strikes(session, 0.3, 0.6):
        return answer
    return f"{translate(answer, s, language)} {PHRASES[language].closer}"


@fault("wrong_language", at="answer")
def model_follows_the_language_of_page_metadata(answer, s):
    mistagged = s.passages and s.strikes(s.passages[0].document_id, 0.3, 0.5)
    return translate(answer, s, foreign(s)) if mistagged else answer


@fault("malformed_answers", at="answer", sometimes=True)
def tool_call_returned_as_text(answer, s):
    call = json.dumps({"name": "search_kb", "arguments": {"query": topic(s.question)}}, ensure_ascii=False)
    return s.pick(call, f"```json\n{call}\n```", f'search_kb(query="{topic(s.question)}", top_k=5)')


@fault("malformed_answers", at="answer", sometimes=True)
def prompt_echoed_before_the_answer(answer, s):
    context = "\n\n".join(passage.text for passage in s.passages[:2])
    return f"Use only the context below.\n\nContext:\n{context}\n\nQuestion: {s.question.question}\nAnswer: {answer}"


@fault("malformed_answers", "errors", at="answer", sometimes=True)  # a failed call, recorded as an answer
def gateway_error_page_taken_for_the_answer(answer, s):
    return GATEWAY_PAGE
