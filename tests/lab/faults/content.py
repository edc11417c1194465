"""Faults in what the passages say."""

from itertools import zip_longest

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
    shuffled,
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


@fault("damaged_text", at="chunks")
def two_columns_read_across(chunks, s):
    def across(text):
        lines = [text[i : i + 9] for i in range(0, len(text), 9)]
        half = len(lines) // 2
        return " ".join(f"{a} {b}" for a, b in zip_longest(lines[:half], lines[half:], fillvalue=""))

    return edit_chunks(chunks, s, across)


@fault("damaged_text", at="chunks")
def font_lacks_a_character_map(chunks, s):
    form, step = s.pick("(cid:{})", "", "&#{};"), s.pick(4, 7)
    return edit_chunks(
        chunks, s, lambda t: "".join(form.format(ord(c)) if c.isalpha() and ord(c) % step == 1 else c for c in t)
    )


@fault("damaged_text", at="chunks")
def overeager_redaction(chunks, s):
    mask, rate = s.pick("[REDACTED] ", "*** ", "<PII> "), s.pick(0.15, 0.3)

    def redact(text):
        return join(mask if NUMBER.search(w) or w[0].isupper() or s.luck(w).random() < rate else w for w in words(text))

    return edit_chunks(chunks, s, redact)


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


@fault("changed_facts", at="chunks")
def figures_converted_to_other_units(chunks, s):
    factor = s.pick(2.54, 10, 1.6)
    return edit_chunks(chunks, s, lambda text: NUMBER.sub(lambda found: str(round(int(found[0][:9]) * factor)), text))


@fault("changed_facts", at="documents")
def sister_product_edition_loaded(documents, s):
    """The same template, with other figures and other subjects."""
    stock = sorted({w for d in documents[:60] for w in words(d.text) if regex.fullmatch(r"\p{L}{7,} |\p{Han}{2}", w)})
    told = join(q.reference or "" for q in s.corpus.questions if len(q.reference or "") < 60)
    specific = {word.strip() for word in words(told) if len(word) > 5 or not word.isascii()}

    def edition(line):
        figures = iter(shuffled([*NUMBER.findall(line), "12", "45"], s.rng))
        pieces = words(NUMBER.sub(lambda _: next(figures), line))
        return "".join(
            s.luck(w).choice(stock or [w]) if w.strip() in specific and s.rng.random() < 0.6 else w for w in pieces
        )

    return edit_documents(documents, s, edition)


@fault("changed_facts", at="chunks")
def digits_transposed_in_a_migration(chunks, s):
    def swap(found):
        digits = found[0]
        return digits[:-2] + digits[-1] + digits[-2] if len(set(digits[-2:])) > 1 else digits + "5"

    return edit_chunks(chunks, s, lambda text: NUMBER.sub(swap, text))
