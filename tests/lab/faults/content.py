"""Faults in what the passages say."""

import regex

from tests.lab.change import fault
from tests.lab.faults.tools import (
    babble,
    beyond_ascii,
    cased,
    edit_chunks,
    edit_documents,
    latin,
    other_numbers,
    spaced,
)
from tests.lab.text import NUMBER, join, terms, words
from tests.lab.truth import point


@fault("damaged_text", at="chunks", needs=beyond_ascii)
def utf8_read_as_latin1(chunks, s):
    return edit_chunks(chunks, s, lambda text: text.encode().decode("cp1252", "replace"))


@fault("damaged_text", at="documents", needs=latin)
def ocr_confuses_letters(documents, s):
    slips = {"l": "1", "o": "0", "m": "rn", "e": "c", "i": "l", "s": "5", "h": "b"}
    rate = s.pick(0.15, 0.3)
    return edit_documents(documents, s, lambda t: "".join(slips.get(c, c) if s.rng.random() < rate else c for c in t))


@fault("damaged_text", at="chunks", needs=spaced)
def pdf_parser_loses_spaces(chunks, s):
    rate = s.pick(0.5, 1)
    return edit_chunks(chunks, s, lambda t: regex.sub(" ", lambda _: "" if s.rng.random() < rate else " ", t))


@fault("damaged_text", "chunking", at="chunks")  # the start of a chunk is also what a smaller chunk would be
def column_clips_passages(chunks, s):
    width = s.config.chunk_size // s.pick(3, 5)
    return edit_chunks(chunks, s, lambda text: text[:width])


@fault("changed_facts", at="documents")
def stale_snapshot_has_other_numbers(documents, s):
    return edit_documents(documents, s, lambda text: other_numbers(text, s.rng))


@fault("changed_facts", at="chunks", needs=cased)
def names_swapped_in_a_rebrand(chunks, s):
    name = regex.compile(r"(?<=[\p{Ll},] )\p{Lu}\p{Ll}{2,}")
    names = sorted({found for chunk in chunks for found in name.findall(chunk.body)}) or ["Acme"]
    return edit_chunks(chunks, s, lambda text: name.sub(lambda found: s.luck(found[0]).choice(names), text))


@fault("changed_facts", at="documents")
def editors_rewrote_the_key_statements(documents, s):
    def rewrite(text):
        for question in s.corpus.questions:
            for sentence in (sentence for sentence in question.evidence if sentence in text):
                wanted, pieces = point(sentence, question), words(sentence)
                for i in [i for i, word in enumerate(pieces) if terms(word) & wanted][:3]:
                    pieces[i] = other_numbers(pieces[i], s.rng) if NUMBER.search(pieces[i]) else babble(s, 1)
                text = text.replace(sentence, join(pieces))
        return text

    return edit_documents(documents, s, rewrite)
