"""Rewrites a text's dates and amounts as its sources write them, so that notation alone changes no score.

This hides three errors: a wrong month between a name and digits, a wrong scale between a word and digits, and another
country's dollars.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Container, Sequence

from ragwhy.core.numbers import DIGITS, canonical

_MONTH = r"[^\W\d]{3,}"  # Any word may be a month, since no list would cover every language.
_DAY = r"\d\d?[^\W\d]{0,2}"  # This allows an ending such as "th".
_DATE = re.compile(
    r"(?<!\d)(?:\d{4} ?[-/.年년] ?\d\d? ?[-/.月월] ?\d\d?(?: ?[日일])?|\d\d?[-/.] ?\d\d?[-/.] ?\d{4}"
    rf"|{_DAY}\.? (?:\w\w )?(?P<after>{_MONTH})\.?,? (?:\w\w )?\d{{4}}"
    rf"|\b(?P<before>{_MONTH})\.? {_DAY},? \d{{4}})(?!\d)"
)
_AMOUNT = re.compile(rf"(?P<number>{DIGITS})(?P<word> ?(?:[一-鿿가-힣]|[^\W\d]+))?")
_CODED = re.compile(r"\b(?P<before>[A-Z]{3}) ?(?P<first>\d[\d.,]*\b)|(?P<second>\d[\d.,]*) ?(?P<after>[A-Z]{3})\b")
_PRICED = re.compile(r"(?P<before>[^\w\s\0])?(?P<number>\d(?:[\d.,]*\d)?) ?(?P<after>[^\W\d]+|[^\w\s\0])?")
_NUMBER = re.compile(DIGITS)
_WHOLE_NUMBER = re.compile(r"\d+")
# These quick tests spare most texts the slower patterns above.
_MAY_HOLD_DATE = re.compile(r"\d(?:\D{1,30}\d{4}|\d{3} ?[-/.年년] ?\d\d? ?[-/.月월])")
_MAY_HOLD_CODE = re.compile(r"[A-Z](?:[A-Z]{2} ?\d|(?<=[\d ].)[A-Z]{2}\b)")
_FEW_NUMBERS = 200  # For more than this, it is quicker to list the sources' numbers than to search for each.


def in_notation_of(sources: Sequence[str], text: str) -> str:
    if not (numbers := _NUMBER.findall(text)):
        return text
    notation = _Notation("\0".join(sources), len(numbers))
    if _MAY_HOLD_DATE.search(text):
        text = _DATE.sub(notation.date, text)
    if not all(map(notation.numbers.__contains__, numbers)):
        text = _AMOUNT.sub(notation.amount, text)
    return _CODED.sub(notation.currency, text) if _MAY_HOLD_CODE.search(text) else text


class _Notation:
    """How the sources write things. Each method returns their form of a match, or else the match as it is."""

    def __init__(self, sources: str, lookups: int) -> None:
        self.sources = sources
        self.numbers: Container[str] = sources if lookups <= _FEW_NUMBERS else set(_NUMBER.findall(sources))
        self._indexes: dict[re.Pattern[str], defaultdict[str, list[re.Match[str]]]] = {}

    def _matches(
        self, pattern: re.Pattern[str], match_key: Callable[[re.Match[str]], str], key: str
    ) -> list[re.Match[str]]:
        """The pattern's matches in the sources for which `match_key` returns `key`."""
        if pattern not in self._indexes:
            self._indexes[pattern] = defaultdict(list)
            for match in pattern.finditer(self.sources):
                self._indexes[pattern][match_key(match)].append(match)
        return self._indexes[pattern][key]

    def date(self, date: re.Match[str]) -> str:
        """A month's number is taken to agree with a month's name, if the day and the year do."""
        year, month, days = _parts(date)
        if year not in self.sources or date[0] in self.sources:
            return date[0]
        for other in self._matches(_DATE, lambda match: _parts(match)[0], year):
            _, other_month, other_days = _parts(other)
            if bool(month) == bool(other_month):
                same = month == other_month and any(day in other_days for day in days)
            else:
                same = any(day[0] == other_day[0] for day in days for other_day in other_days)
            if same:
                return other[0]
        return date[0]

    def amount(self, amount: re.Match[str]) -> str:
        """1,500,000 equals "1.5 million", which has the same digits and a word in place of the zeros."""
        if amount["number"] in self.numbers:
            return amount[0]
        digits, size = _magnitude(amount)
        for other in self._matches(_AMOUNT, lambda match: _magnitude(match)[0], digits):
            extra_digits = size - _magnitude(other)[1] if amount["word"] != other["word"] else 0
            if extra_digits >= 3 and other["word"]:
                return other[0] + (amount["word"] or "")
            if extra_digits <= -3 and amount["word"]:
                return other["number"]
        return amount[0]

    def currency(self, price: re.Match[str]) -> str:
        """A code starts like its currency's name, as EUR does, or ends with the name's initial, as USD does."""
        code, number = price["before"] or price["after"], canonical(price["first"] or price["second"])
        if code in self.sources:
            return price[0]
        for other in self._matches(_PRICED, lambda match: canonical(match["number"]), number):
            for side in ("before", "after"):
                word = other[side] or " "
                is_sign = unicodedata.category(word[0]) == "Sc"
                name = unicodedata.name(word[0]).removesuffix(" SIGN").split()[-1] if is_sign else word.upper()
                if name.startswith((code, code[-1])):
                    return word + other["number"] if side == "before" else other[0]
        return price[0]


def _parts(date: re.Match[str]) -> tuple[str, str, list[list[int]]]:
    """The year, the first letters of the month's name, and each way to read the other numbers as [day, month]."""
    numbers = _WHOLE_NUMBER.findall(date[0])
    rest = [int(number) for number in numbers if len(number) < 4]
    readings = [rest[::-1]] if len(numbers[0]) == 4 else [rest, rest[::-1]]
    return max(numbers, key=len), (date["after"] or date["before"] or "")[:3].lower(), readings


def _magnitude(amount: re.Match[str]) -> tuple[str, int]:
    """The significant digits, and how many digits stand before the point."""
    whole, _, fraction = canonical(amount["number"]).partition(".")
    return (whole + fraction).strip("0"), len(whole)
