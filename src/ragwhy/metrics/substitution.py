"""Lines a text up with its source, to see whether a figure that both have got another unit, bound or owner."""

import re
import unicodedata
from collections import Counter, defaultdict
from functools import lru_cache
from itertools import takewhile

from ragwhy.core.numbers import DIGITS, NUMBER_WORDS, canonical
from ragwhy.core.text import ABUGIDA, IDEOGRAPH, LETTER, fold, pattern

SLOT = 2  # tokens; a longer stretch that differs is a rewording, and one further from a figure is not part of it
_SPELT = {word: value for word, value in NUMBER_WORDS.items() if value > 1}  # "one" is as often a pronoun
_BREAKS = ",;()"
# Digits that hang on a word, as in "GPT-3", are part of a name.
_TOKEN = rf"{LETTER}+(?:-?\d+)?|{DIGITS}|{ABUGIDA}+|[\p{{Katakana}}ー]+|{IDEOGRAPH}|[\p{{Sc}}%<>≤≥{_BREAKS}]"
_ASCII_TOKEN = re.compile(rf"[a-z]+(?:-?\d+)?|{DIGITS}|[$%<>{_BREAKS}]")  # The same, for the faster engine.


def substitutes(claim: str, source: str) -> bool:
    own, given = _tokens(claim), _tokens(source)
    figures = (token for token in own if _is_figure(token) and own.count(token) == given.count(token) == 1)
    return _one_slot(own, given) or any(_other_unit(own, given, figure) for figure in figures)


def exchanges(answer: str, source: str) -> bool:
    """Whether figures changed places. Each belongs to the last word before it that both texts have exactly once."""
    texts = _tokens(answer), _tokens(source)
    counts = [Counter(tokens) for tokens in texts]
    own, given = owned = [defaultdict[str, list[str]](list) for _ in texts]
    for tokens, figures in zip(texts, owned, strict=True):
        owner = ""
        for token in tokens:
            if _is_figure(token):
                figures[owner].append(token)
            elif counts[0][token] == counts[1][token] == 1 and token not in _BREAKS:
                owner = token
    moved = [owner for owner in own.keys() & given.keys() if {*own[owner]} != {*given[owner]}]
    return bool(moved) and {f for owner in moved for f in own[owner]} == {f for owner in moved for f in given[owner]}


def _one_slot(own: list[str], given: list[str]) -> bool:
    """All is the same but for one short stretch, by a figure. Anywhere else it is most often a synonym."""
    own, given = ([token for token in tokens if token not in _BREAKS] for tokens in (own, given))
    start = _agreeing(own, given)
    end = _agreeing(own[start:][::-1], given[start:][::-1])
    put, taken = own[start : len(own) - end], given[start : len(given) - end]
    if max(len(put), len(taken)) > SLOT or start + end < SLOT or any(map(_is_figure, put + taken)):
        return False
    if not (put and taken):  # a scale that came or went, as between "13 million euros" and "13 euros"
        return len(put + taken) == 1 and start > 0 and end > 0 and _is_figure(own[start - 1])
    reach = SLOT * (2 if pattern(IDEOGRAPH).match(put[0]) else 1)  # two ideographs make a word
    around = own[max(0, start - reach) : len(own) - end + reach]
    return _differ("".join(put), "".join(taken)) and any(map(_is_figure, around))


def _other_unit(own: list[str], given: list[str], figure: str) -> bool:
    """However the rest is worded, the figure has another word after it, or another sign before it."""
    own, given = [",", *own, ",", ","], [",", *given, ",", ","]
    here, there = own.index(figure), given.index(figure)
    # The next word is no unit if a currency's sign has given one, or if it joins the two ends of a range.
    is_money = unicodedata.category(own[here - 1][0]) == "Sc"
    is_range = _is_figure(own[here + 2]) and own[here + 2] == given[there + 2]
    for side in (-1,) if is_money or is_range else (-1, 1):
        put, taken = own[here + side], given[there + side]
        replaced = put not in given and taken not in own and put not in _BREAKS and taken not in _BREAKS
        if replaced and (side > 0 or not put[0].isalpha()) and _differ(put, taken):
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
    """A sign may stand for a word, a word for one in another script, and "mg" or "metre" for a longer spelling."""
    short, long = sorted((one, other), key=len)
    scripts = {word[-1].isalpha() and unicodedata.name(word[-1], "")[:3] for word in (one, other)}
    respelt = len(long) > 3 and short[0] == long[0] and {*short[: max(2, len(short) - 1)]} <= {*long}
    return len(scripts) == 1 and not (respelt or _is_figure(one) or _is_figure(other))
