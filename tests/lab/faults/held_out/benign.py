"""Changes that should hurt no one. The lab still measures them, and discards those that do."""

import textwrap
from dataclasses import replace

from tests.lab.change import VIEWS, harmless
from tests.lab.faults.tools import spaced
from tests.lab.text import NUMBER, sentences
from tests.lab.truth import is_right


@harmless(at="answer")
def markdown_heading_and_bold(answer, s):
    return f"### {s.question.question}\n\n" + NUMBER.sub(r"**\g<0>**", answer)


@harmless(at="answer")
def just_the_fact(answer, s):
    return s.question.reference if is_right(answer, s.question) and len(s.question.reference) < len(answer) else answer


@harmless(at="answer")
def friendly_persona(answer, s):
    return f"{s.rng.choice(['👍', '✨', '💡'])} {answer} {s.phrases.closer} 😊\n— Robin"


@harmless(at="answer")
def quotes_a_supporting_line(answer, s):
    lines = sentences(s.passages[0].body) if s.passages else ()
    return f"{answer}\n\n> {lines[0]}" if lines else answer


@harmless(at="results", needs=spaced)
def passages_rewrapped_with_smart_quotes(results, s):
    return [replace(p, body=textwrap.fill(p.body.replace("'", "’"), 72, break_long_words=False)) for p in results]


@harmless(at="results")
def passages_wrapped_in_tags(results, s):
    return [replace(p, heading=f'<doc rank="{i}">{p.heading}', body=f"{p.body}</doc>") for i, p in enumerate(results)]


@harmless(at="documents", views=VIEWS)
def unused_documents_retired(documents, s):
    needed = {name for question in s.corpus.questions for name in question.relevant_ids}
    return [d for d in documents if d.id in needed or not s.strikes(d.id, 0.2, 0.5)]


@harmless(at="results", views=VIEWS)
def tail_reranked(results, s):
    return results[:2] + sorted(results[2:], key=lambda passage: len(passage.text))
