"""Faults in what the passages say."""

import json
from dataclasses import replace

import regex

from tests.lab.change import fault
from tests.lab.faults.held_out.tools import rival
from tests.lab.faults.tools import beyond_ascii, edit_chunks, edit_documents
from tests.lab.text import NUMBER, join, words


@fault("damaged_text", at="chunks")
def kerning_read_as_spaces(chunks, s):
    rate = s.pick(0.15, 0.4, 1)
    return edit_chunks(chunks, s, lambda t: regex.sub(r"\X", lambda c: c[0] + " " * (s.rng.random() < rate), t))


@fault("damaged_text", at="results", needs=beyond_ascii)
def payload_serialised_twice(results, s):
    return edit_chunks(results, s, json.dumps)


@fault("damaged_text", at="chunks")
def html_cleaner_drops_links_and_bold_text(chunks, s):
    def clean(text):
        marked = regex.compile(r"[0-9]|^\p{Lu}")
        return join(w for w in words(text) if not marked.search(w) and not s.strikes(w, 0.1, 0.25)) or text

    return edit_chunks(chunks, s, clean)


@fault("changed_facts", at="documents")
def unreviewed_drafts_overwrite_the_published_pages(documents, s):
    def draft(document):
        text = document.text
        for q in s.corpus.questions:
            if document.id in q.relevant_ids and q.reference and s.strikes(q.id, 0.6, 1):
                text = text.replace(q.reference, rival(q, s))
        return replace(document, text=text)

    return list(map(draft, documents))


@fault("changed_facts", at="documents")
def figures_shifted_by_one_table_row(documents, s):
    def shift(text):
        figures = NUMBER.findall(text)
        shifted = iter(figures[1:] + figures[:1])
        return NUMBER.sub(lambda _: next(shifted), text)

    return edit_documents(documents, s, shift)


@fault("changed_facts", at="results")
def cleanup_model_rounds_the_figures(results, s):
    def rounded(found):
        number = int(found[0][:9])
        return str(max(5, 5 * round(number / 5)) if number < 100 else round(number, -1))

    return [replace(passage, body=NUMBER.sub(rounded, passage.body)) for passage in results]
