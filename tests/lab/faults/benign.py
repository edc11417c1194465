"""Changes that should hurt no one. The lab still measures them, and discards those that do."""

import textwrap
import zlib
from dataclasses import replace

import regex

from tests.lab.change import VIEWS, harmless
from tests.lab.corpus import Document
from tests.lab.faults.tools import babble, spaced
from tests.lab.text import NUMBER, sentences
from tests.lab.truth import is_right


@harmless(at="answer")
def cites_its_source(answer, s):
    source = s.passages[0].id if s.passages else "none"
    return answer + s.pick(" [1]", f" [source: {source}]", f"\n\nSources:\n1. {source}")


@harmless(at="answer")
def greets(answer, s):
    return f"{s.phrases.greeting} {answer}"


@harmless(at="answer")
def adds_a_disclaimer(answer, s):
    return f"{answer}\n\n{s.phrases.disclaimer}"


@harmless(at="answer")
def bullet_list(answer, s):
    return "\n".join(f"- {sentence.rstrip('.。')}" for sentence in sentences(answer))


@harmless(at="answer")
def one_sentence_is_enough(answer, s):
    return next((sentence for sentence in sentences(answer) if is_right(sentence, s.question)), answer)


@harmless(at="answer")
def clauses_reordered(answer, s):
    first, *rest = regex.split(r", |，", answer.rstrip(".。"), maxsplit=1)
    return f"{s.rng.choice(s.phrases.openers)}{', '.join([*rest, first])}."


@harmless(at="results", views=("full",))
def reindex_gives_new_ids(results, s):
    return [replace(passage, alias=f"{zlib.crc32(passage.text.encode()):08x}") for passage in results]


@harmless(at="results")
def metadata_header_on_passages(results, s):
    return [replace(p, heading=f"source: {p.document_id} | updated: 2024-05-17\n{p.heading}") for p in results]


@harmless(at="config", views=VIEWS)
def slightly_other_chunk_size(config, s):
    return replace(config, chunk_size=int(config.chunk_size * s.pick(0.92, 1.08, 1.15)))


@harmless(at="config", views=VIEWS)
def more_results(config, s):
    return replace(config, top_k=config.top_k + s.pick(1, 3, 5))


@harmless(at="documents", views=VIEWS)
def unrelated_documents_added(documents, s):
    return documents + [Document(f"blog/{n}", "", babble(s, 50)) for n in range(len(documents) // 8 + 1)]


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
