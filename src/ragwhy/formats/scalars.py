"""Single values, from a JSON value or the text of a cell. A bad one raises ValueError."""

import json
import re
import unicodedata
from reprlib import repr as brief
from typing import Any

from ragwhy.core.run import HUGE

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


class NotANumber(ValueError):
    pass


def is_blank(value: Any) -> bool:
    if isinstance(value, str):
        return not value or value.isspace()
    return value is None or value != value


def is_gap(value: Any) -> bool:
    """Blank, or a word that tools and people write for it. Not for prose, where "None" may be the answer."""
    if isinstance(value, str):
        return len(value) < 12 and value.strip().lower() in _GAPS
    return is_blank(value)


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
    """A raw object in place of an answer is the pipeline's fault, to be measured and not refused."""
    return text(json.dumps(value, ensure_ascii=False) if isinstance(value, (list, dict)) else value)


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
    found = _flag_word(value)
    if found is None and not is_gap(value):
        raise ValueError(f"expected true or false, found {brief(value)}")
    return found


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


def is_number(value: Any) -> bool:
    """An ambiguous number counts, so that whatever reads it goes on to refuse it."""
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
