"""Small operations on one text, in any script. Work on many texts belongs to the index."""

import re
import unicodedata
from functools import cache

import regex

from ragwhy.core.secrets import public

IDEOGRAPH = r"[\p{Han}\p{Hiragana}\p{Katakana}ー]"
ABUGIDA = r"[[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]--\p{N}]"
UNSPACED = f"[{IDEOGRAPH}{ABUGIDA}]"
LETTER = rf"[[\p{{L}}\p{{M}}]--{UNSPACED}]"
STOPS = ".!?。！？．؟۔।॥።။។"

# The standard library's engine is the faster one, so hot patterns that need no Unicode properties use it.
_SENTENCE_END = re.compile(rf"([{STOPS}:\n](?:(?<=[。！？：\n])|[\"'”’»)*_]*\s))")
_ASCII_WORD = re.compile(r"\d+|[a-z]+")


@cache
def pattern(source: str) -> regex.Pattern[str]:
    """Compiled on first use, since compiling them all would take longer than scoring a small run."""
    return regex.compile(source, regex.V1)


def fold(text: str) -> str:
    """Drop the differences of case and character form that readers do not notice."""
    if text.isascii():
        return text.lower()
    # Turkish has four i's, which casefold alone leaves as three.
    return unicodedata.normalize("NFKC", text).casefold().replace("i\u0307", "i").replace("ı", "i")


def squash(text: str) -> str:
    return " ".join(text.split())


def clip(text: str, width: int) -> str:
    """The text on one line, cut to the width. It is masked first, since half a secret is not recognised."""
    text = squash((public(text) if len(text) > width else text)[: width * 4])
    return text if len(text) <= width else text[: width - 1] + "…"


def words(text: str) -> list[str]:
    """Words in order; scripts without spaces are cut into pieces of about a word's size."""
    finder = _ASCII_WORD if text.isascii() else pattern(rf"\d+|{LETTER}+|{IDEOGRAPH}|{ABUGIDA}{{1,4}}")
    return finder.findall(fold(text))


def sentences(text: str) -> list[str]:
    broken = text if text.isascii() else pattern(f"(?<={ABUGIDA}) +(?={ABUGIDA})").sub("\n", text)
    pieces = [*_SENTENCE_END.split(broken), ""]
    return [sentence for body, end in zip(pieces[::2], pieces[1::2], strict=True) if (sentence := (body + end).strip())]


def overlap(text: str, other: str) -> float:
    """The share of the shorter text's words that the longer one has."""
    first, second = set(words(text)), set(words(other))
    return len(first & second) / max(1, min(len(first), len(second)))


def is_rewritten(text: str, other: str, *names: str) -> bool:
    """Whether two passages have different text at the same position. The `names` of their documents are ignored.

    This tells an edit from a change of chunking. Two chunks of an unchanged document cannot both have sentences of
    their own on the same side of the text that they share.
    """
    layout = pattern(r"[^\p{L}\p{M}\p{N}\p{Sc}<>%.,]|[.,](?!\d)")
    for name in sorted(names, key=len, reverse=True):
        text, other = text.replace(name, ""), other.replace(name, "")
    first, second = ([s for s in (layout.sub("", fold(s)) for s in sentences(t)) if s] for t in (text, other))

    def own_places(parts: list[str], whole: str) -> set[tuple[bool, bool]]:
        shared = [sentence in whole for sentence in parts]
        return {(any(shared[:i]), any(shared[i:])) for i, is_shared in enumerate(shared) if not is_shared}

    return bool(own_places(first, "".join(second)) & own_places(second, "".join(first)))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
