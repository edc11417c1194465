"""Detects an answer that keeps a number from its source but changes its unit, its bound or what it belongs to.

A synonym beside a number, as in "about 13" and "roughly 13", is mistaken for such a change.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from functools import lru_cache
from itertools import takewhile

from ragwhy.core.numbers import DIGITS, NUMBER_WORDS, canonical
from ragwhy.core.text import ABUGIDA, IDEOGRAPH, LETTER, fold, pattern

SLOT = 2  # A change of more tokens than this, or further from a number, is taken for a rewording.
_SPELT = {word: value for word, value in NUMBER_WORDS.items() if value > 1}  # "one" is as often a pronoun
_BREAKS = ",;()"
# Digits that hang on a word, as in "GPT-3", are part of a name.
_TOKEN = rf"{LETTER}+(?:-?\d+)?|{DIGITS}|{ABUGIDA}+|[\p{{Katakana}}ー]+|{IDEOGRAPH}|[\p{{Sc}}%<>≤≥{_BREAKS}]"
_ASCII_TOKEN = re.compile(rf"[a-z]+(?:-?\d+)?|{DIGITS}|[$%<>{_BREAKS}]")  # The same, for the faster engine.


def substitutes(claim: str, source: str) -> bool:
    claimed, stated = _tokens(claim), _tokens(source)
    figures = (token for token in claimed if _is_figure(token) and claimed.count(token) == stated.count(token) == 1)
    return _one_slot(claimed, stated) or any(_other_unit(claimed, stated, figure) for figure in figures)


def exchanges(answer: str, source: str) -> bool:
    """Whether the answer swaps the source's numbers between their subjects.

    A number's subject is taken to be the last word before it that occurs exactly once in both texts.
    """
    texts = _tokens(answer), _tokens(source)
    counts = [Counter(tokens) for tokens in texts]
    claimed, stated = owned = [defaultdict[str, list[str]](list) for _ in texts]
    for tokens, figures in zip(texts, owned, strict=True):
        owner = ""
        for token in tokens:
            if _is_figure(token):
                figures[owner].append(token)
            elif counts[0][token] == counts[1][token] == 1 and token not in _BREAKS:
                owner = token
    moved = [owner for owner in claimed.keys() & stated.keys() if {*claimed[owner]} != {*stated[owner]}]
    return bool(moved) and {f for owner in moved for f in claimed[owner]} == {
        f for owner in moved for f in stated[owner]
    }


def _one_slot(claimed: list[str], stated: list[str]) -> bool:
    """Whether the texts differ only in a few tokens beside a number. Elsewhere, such a change is mostly a synonym."""
    claimed, stated = ([token for token in tokens if token not in _BREAKS] for tokens in (claimed, stated))
    start = _agreeing(claimed, stated)
    end = _agreeing(claimed[start:][::-1], stated[start:][::-1])
    added, removed = claimed[start : len(claimed) - end], stated[start : len(stated) - end]
    if max(len(added), len(removed)) > SLOT or start + end < SLOT or any(map(_is_figure, added + removed)):
        return False
    if not (added and removed):  # A scale was added or removed, as between "13 million euros" and "13 euros"
        return len(added + removed) == 1 and start > 0 and end > 0 and _is_figure(claimed[start - 1])
    reach = SLOT * (2 if pattern(IDEOGRAPH).match(added[0]) else 1)  # two ideographs make a word
    around = claimed[max(0, start - reach) : len(claimed) - end + reach]
    return _differ("".join(added), "".join(removed)) and any(map(_is_figure, around))


def _other_unit(claimed: list[str], stated: list[str], figure: str) -> bool:
    """Whether the number has another word after it or another sign before it, however the rest is worded."""
    claimed, stated = [",", *claimed, ",", ","], [",", *stated, ",", ","]
    here, there = claimed.index(figure), stated.index(figure)
    # The next word is no unit if a currency's sign has given one, or if it joins the two ends of a range.
    is_money = unicodedata.category(claimed[here - 1][0]) == "Sc"
    is_range = _is_figure(claimed[here + 2]) and claimed[here + 2] == stated[there + 2]
    for side in (-1,) if is_money or is_range else (-1, 1):
        added, removed = claimed[here + side], stated[there + side]
        replaced = added not in stated and removed not in claimed and added not in _BREAKS and removed not in _BREAKS
        if replaced and (side > 0 or not added[0].isalpha()) and _differ(added, removed):
            return True
    return False


def _tokens(text: str) -> list[str]:
    finder = _ASCII_TOKEN if text.isascii() else pattern(_TOKEN)
    return list(map(_normal_form, finder.findall(fold(text))))


@lru_cache(maxsize=2**16)
def _normal_form(token: str) -> str:
    token = str(_SPELT.get(token, token))
    return canonical(token) if _is_figure(token) else token


def _is_figure(token: str) -> bool:
    return token[0].isdecimal()


def _agreeing(one: list[str], other: list[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, one, other)))


def _differ(one: str, other: str) -> bool:
    """Whether two words surely differ. A sign, another script or an abbreviation such as "mg" may mean the same."""
    short, long = sorted((one, other), key=len)
    scripts = {word[-1].isalpha() and unicodedata.name(word[-1], "")[:3] for word in (one, other)}
    respelt = len(long) > 3 and short[0] == long[0] and {*short[: max(2, len(short) - 1)]} <= {*long}
    return len(scripts) == 1 and not (respelt or _is_figure(one) or _is_figure(other))
