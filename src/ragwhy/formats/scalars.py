"""Single values, from a JSON value or the text of a cell. A bad one raises ValueError."""

import json
import re
import unicodedata
from functools import lru_cache
from reprlib import repr as brief
from typing import Any, NamedTuple
from unicodedata import normalize

from ragwhy.core.run import HUGE
from ragwhy.core.score_names import affects_polarity, is_good, words_of

_GAPS = {"", "-", "–", "—", "nan", "none", "null", "na", "n/a", "#n/a", "<na>"}
_FLAGS = {"true": True, "yes": True, "y": True, "1": True, "false": False, "no": False, "n": False, "0": False}
_WHOLE = re.compile(r"(-?\d+)\.0?")
_PLAIN = re.compile(r"[-+]?(?:(?:\d++\.?\d*+|\.\d++)(?:e[-+]?\d++)?|inf|infinity)", re.IGNORECASE)
_THOUSANDS_OR_FRACTION = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_GROUP_SPACE = re.compile(r" (?<=\d )(?=\d{3}(?!\d))")
_COMMA_GROUPS = re.compile(r"[-+]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")
_POINT_GROUPS = re.compile(r"[-+]?[1-9]\d{0,2}(?:\.\d{3})+,\d+")
_UNITS_PER_SECOND = {
    **dict.fromkeys(("ms", "msec", "millis", "millisecond", "milliseconds"), 1000),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("min", "mins", "minute", "minutes"), 1 / 60),
}
_UNIT = re.compile(rf"(?<=[\d\s])({'|'.join(_UNITS_PER_SECOND)})\.?\s*+$")

_DEGREES = {
    **dict.fromkeys(("true", "yes", "y", "high", "full"), 1.0),
    **dict.fromkeys(("partial", "partially", "partly", "somewhat", "mostly", "medium", "moderate"), 0.5),
    **dict.fromkeys(("false", "no", "n", "low"), 0.0),
}
_EMPHASIS = {"fully", "very", "highly", "completely"}
_LONGEST_LABEL = 40


class NotANumber(ValueError):
    pass


def is_blank(value: Any) -> bool:
    if isinstance(value, str):
        return not value or value.isspace()
    return value is None or value != value


def is_gap(value: Any) -> bool:
    """Whether a cell is blank, or says so, as "N/A" does. Do not use it on prose, where "None" may be the answer."""
    if isinstance(value, str):
        return len(value) < 12 and value.strip().lower() in _GAPS
    return is_blank(value)


def is_plain(value: Any) -> bool:
    """Whether this is a text or a number, or a list of them."""
    return all(isinstance(item, str | int | float) for item in (value if isinstance(value, list) else [value]))


def text(value: Any) -> str:
    if isinstance(value, str):
        return value if value.isascii() else valid_unicode(value)
    if isinstance(value, list | dict):
        raise ValueError(f"expected text, found {brief(value)}")
    return str(value)


def valid_unicode(value: str) -> str:
    """Replaces half of a surrogate pair, as left by cutting an emoji, which could not be printed or saved."""
    try:
        if not value.isascii():
            value.encode("utf-16")
    except UnicodeEncodeError:
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return value


def output(value: Any) -> str:
    """Any value as text. An object in place of an answer is the pipeline's fault, to be measured and not refused."""
    return text(json.dumps(value, ensure_ascii=False) if isinstance(value, (list, dict)) else value)


def optional_text(value: Any) -> str | None:
    return None if is_gap(value) else output(value)


def error(value: Any) -> str | None:
    if not value or is_gap(value) or (isinstance(value, str) and _flag_word(value) is False):
        return None
    return output(value)


def identifier(value: Any) -> str:
    """7, 7.0 and "7" are one id: pandas turns whole numbers into floats in a column with a gap."""
    name = text(value).strip()
    whole = _WHOLE.fullmatch(name) if "." in name[-2:] else None
    return whole[1] if whole else name


def _flag_word(value: Any) -> bool | None:
    return _FLAGS.get(identifier(value).lower())


def is_flag(value: Any) -> bool:
    return not isinstance(value, list | dict) and _flag_word(value) is not None


def flag(value: Any) -> bool | None:
    truth = _flag_word(value)
    if truth is None and not is_gap(value):
        raise ValueError(f"expected true or false, found {brief(value)}")
    return truth


def number(value: Any, decimal_comma: bool = False) -> float | None:
    """A finite number, or None for a gap."""
    if type(value) is float:
        return value if abs(value) < HUGE else None
    if is_gap(value):
        return None
    if type(value) not in (int, str):
        raise NotANumber(f"expected a number, found {brief(value)}")
    digits = _GROUP_SPACE.sub("", unicodedata.normalize("NFKC", str(value))).strip().replace("−", "-")
    scale = 100 if digits.endswith("%") else 1
    digits = digits.removesuffix("%").rstrip()
    if ("." if decimal_comma else ",") in digits and _THOUSANDS_OR_FRACTION.fullmatch(digits):
        whole, part = re.split("[.,]", digits)
        raise ValueError(
            f"{digits!r} is ambiguous; write {whole}{part} or {whole}{',' if decimal_comma else '.'}{part}"
        )
    if "," in digits:
        digits = _without_commas(digits)
    if not _PLAIN.fullmatch(digits):
        raise NotANumber(f"expected a number, found {brief(value)}")
    return number(float(digits) / scale)


def score(value: Any, decimal_comma: bool = False) -> float | None:
    """A number, or a boolean as 1 or 0."""
    return float(value) if isinstance(value, bool) else number(value, decimal_comma)


def is_number(value: Any) -> bool:
    """Whether the value is a number. An ambiguous one counts, so that reading it later reports the error."""
    try:
        return number(value) is not None
    except ValueError as error:
        return not isinstance(error, NotANumber)


def seconds(value: Any, per_second: float, decimal_comma: bool) -> float | None:
    """A duration. A unit in the cell, as in "1250 ms", outranks the column's `per_second`."""
    if isinstance(value, str) and (unit := _UNIT.search(value.lower())):
        value, per_second = value[: unit.start()], _UNITS_PER_SECOND[unit[1]]
    amount = number(value, decimal_comma)
    return None if amount is None else amount / per_second


def _without_commas(digits: str) -> str:
    if _POINT_GROUPS.fullmatch(digits):
        return digits.replace(".", "").replace(",", ".")
    if _COMMA_GROUPS.fullmatch(digits) and not _THOUSANDS_OR_FRACTION.fullmatch(digits):
        return digits.replace(",", "")
    return digits.replace(",", ".")


class Label(NamedTuple):
    """A score that is written in words, such as "pass", "yes" or "not relevant"."""

    value: float
    is_verdict: bool  # "fail" judges the row, whereas "no" is good or bad depending on the column's name.

    def score(self, higher_is_better: bool) -> float:
        return 1 - self.value if self.is_verdict and not higher_is_better else self.value


def label(cell: object) -> Label | None:
    return _label(cell) if isinstance(cell, str) and len(cell) <= _LONGEST_LABEL else None


@lru_cache(maxsize=1024)
def _label(cell: str) -> Label | None:
    words = [word for word in words_of(normalize("NFKC", cell)) if word not in _EMPHASIS]
    if len(words) == 1 and words[0] in _DEGREES:
        return Label(_DEGREES[words[0]], is_verdict=False)
    rest = [word for word in words if _DEGREES.get(word) != 0.5]
    if not all(map(affects_polarity, rest)) or (good := is_good(rest)) is None:
        return None
    return Label(float(good) if rest == words else 0.5, is_verdict=True)
