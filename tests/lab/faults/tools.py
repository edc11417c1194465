"""What several changes share."""

import random
import zlib
from dataclasses import replace
from functools import lru_cache

import regex

from tests.lab.chunker import Chunk
from tests.lab.phrases import PHRASES
from tests.lab.text import NUMBER, UNSPACED, join, sentences, terms, words


def _is_common(pattern, corpus, rate):
    sample = "".join(document.text[:500] for document in corpus.documents[:30])
    return len(regex.findall(pattern, sample)) > rate * len(sample)


def spaced(corpus):
    return not _is_common(f"[{UNSPACED}]", corpus, 0.2)


def cased(corpus):
    return _is_common(r"\p{Ll}", corpus, 0.4)


def latin(corpus):
    return _is_common("[a-z]", corpus, 0.4)


def beyond_ascii(corpus):
    return _is_common(r"[^\x00-\x7f]", corpus, 0.01)


def translated(corpus):
    return any(question.translations for question in corpus.questions)


def edit_documents(documents, s, edit):
    """Rewrite all the documents, or only those that one loader read."""
    return [replace(d, text=edit(d.text)) if s.strikes(d.id, 0.5, 0.75, 1) else d for d in documents]


def edit_chunks(chunks, s, edit):
    return [replace(c, body=edit(c.body)) if s.strikes(c.document_id, 0.5, 0.75, 1) else c for c in chunks]


def recut(chunks, cut):
    """Cut each section anew."""
    sections = {}
    for chunk in chunks:
        sections.setdefault((chunk.document_id, chunk.heading), []).append(chunk.body)
    return [Chunk(*key, body) for key, bodies in sections.items() for body in cut(" ".join(bodies)) if body.strip()]


def babble(s, count):
    """Text in the corpus's own words that says nothing."""
    vocabulary = _vocabulary(s.corpus.documents)
    return join(s.rng.choices(vocabulary, k=count))


@lru_cache(8)
def _vocabulary(documents):
    return [word for d in documents[:300] for word in words(d.text[:600]) if regex.fullmatch(r"[\p{L}\p{M}]+ ?", word)]


def other_numbers(text, rng):
    return NUMBER.sub(lambda found: str(int(found[0][:9]) + rng.randint(1, 9)), text)


def foreign(s, *languages):
    return s.pick(*(language for language in languages or PHRASES if language != s.config.language))


def gloss(text, language):
    """Stands in for a translation: names and numbers stay, and other words become words of the language."""
    phrases = PHRASES[language]
    stock = words(regex.sub(r"[\p{P}]", " ", " ".join([*phrases.openers, *phrases[3:7]]).lower()))
    kept = regex.compile(r"[0-9]|^[A-Z]")
    pieces = [
        w if i and kept.search(w) else stock[zlib.crc32(w.encode()) % len(stock)] for i, w in enumerate(words(text))
    ]
    return join(piece.strip() for piece in pieces) + "."


def translate(text, s, language):
    return dict(s.question.translations).get(language) or gloss(text, language)


def cut(answer, length):
    """An answer that would lose next to nothing is left whole, so that every cut is a real loss."""
    return answer[:length].rstrip() if 0 < length < 0.85 * len(answer) else answer


def bystanders(s):
    """The retrieved sentences that are not the evidence."""
    evidence = set(map(terms, s.question.evidence))
    return [line for passage in s.passages for line in sentences(passage.body) if terms(line) not in evidence]


def shuffled(items, rng: random.Random):
    return rng.sample(items, len(items))
