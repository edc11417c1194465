"""Faults in what the passages say."""

from itertools import zip_longest

import regex

from tests.lab.change import fault
from tests.lab.faults.tools import edit_chunks, edit_documents, shuffled
from tests.lab.text import NUMBER, join, words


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
