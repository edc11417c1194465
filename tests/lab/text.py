"""Sentences and search terms, in any script."""

from collections.abc import Iterable
from functools import lru_cache

import regex

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
WORD = regex.compile(rf"([{UNSPACED}]+)|([^\W{UNSPACED}]+)")
# Thai has no full stop: a space ends the sentence.
SENTENCE_END = regex.compile(r"(?<=[.!?؟।])\s+|(?<=[。！？])|(?<=\p{Thai}) +(?=\p{Thai})|\n")
SUFFIX = regex.compile(r"(?<=[a-z]{3})(?:ing|ed|es|e|(?<!s)s)$")
# A small corpus seldom says "how" or "my", so rarity alone would make them look informative.
STOP_WORD = regex.compile(
    "a|am|an|and|are|be|by|can|do|does|for|from|get|have|how|i|if|in|is|it|many|much|my|of|on|or|our|s|t|that|the"
    "|there|to|us|we|what|when|where|which|who|will|with|you|your"
)
# A word with the space after it. Where a script has no spaces, a few letters stand in for one.
PIECE = regex.compile(rf"(?:\p{{Han}}{{1,2}}|(?:(?=[{UNSPACED}])\X){{1,4}}|[^\s{UNSPACED}]+)\s*")
NUMBER = regex.compile(r"[0-9]+")


@lru_cache(50_000)
def sentences(text: str) -> tuple[str, ...]:
    return tuple(sentence for part in SENTENCE_END.split(text) if (sentence := part.strip()))


@lru_cache(20_000)
def tokenise(text: str) -> tuple[str, ...]:
    """Lightly stemmed words, or character bigrams where a script has no spaces."""
    found = []
    for run, word in WORD.findall(text.casefold()):
        if run:
            found += [run[i : i + 2] for i in range(max(len(run) - 1, 1))]
        elif not STOP_WORD.fullmatch(word):
            found.append(SUFFIX.sub("", word))
    return tuple(found)


@lru_cache(20_000)
def terms(text: str) -> frozenset[str]:
    return frozenset(tokenise(text))


def words(text: str) -> list[str]:
    return PIECE.findall(text)


def join(pieces: Iterable[str]) -> str:
    """Put words together again, with a space wherever their script needs one."""
    return "".join(piece if regex.search(rf"[\s{UNSPACED}，。]$", piece) else f"{piece} " for piece in pieces).strip()


def share(wanted: frozenset[str], held: frozenset[str]) -> float:
    return len(wanted & held) / len(wanted) if wanted else 0.0
