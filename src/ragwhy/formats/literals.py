"""Lists and objects written inside a cell: as JSON, or as Python or NumPy print them.

`ast.literal_eval` will not do: NumPy leaves out the commas, so it reads ['a' 'b'] as ['ab'].
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec

BROKEN_LIST = "the list is cut off or broken; write it whole, as a JSON array"

_TOKEN = re.compile(
    r"""[\s,]*+(?:
        (?P<string>'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+")
      | (?P<open>[\[{]|[\w.]*+\()
      | (?P<close>[\]})])
      | (?P<pair>[:=])
      | (?P<word>[^\s,:='"\[\]{}()]++)
      | (?P<stray>.|\Z)
    )""",
    re.VERBOSE | re.DOTALL,
)
_STARTS = re.compile(r"[\[{(]|(?:np\.)?(?:array|set|list)\(")
_CLEARLY_A_LIST = re.compile(r"""(?:array\()?\[\s*(?:['"{]|[\w.]+\((?:['"]|\w+=))""")
_NUMBER = re.compile(r"[-+]?\d+(?:\.\d*)?(?:[eE][-+]?\d+)?")
_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4}|.)", re.DOTALL)
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", "\\": "\\", "'": "'", '"': '"', "/": "/"}
_CONSTANTS = {"None": None, "null": None, "nan": None, "NaN": None, "True": True, "False": False}
_WRAPPER = re.compile(r"(?:(?:np|numpy)\.\w+|array|list)\(")

Tokens = Iterator[re.Match[str]]


class _NotALiteral(Exception):
    pass


def parse(cell: str) -> Any:
    """The list or object that a cell spells, or else the cell itself."""
    if not _STARTS.match(cell):
        return cell
    with suppress(ValueError, msgspec.DecodeError, RecursionError):
        return msgspec.json.decode(cell)
    tokens = _TOKEN.finditer(cell)
    try:
        value = _group(next(tokens)["open"], tokens)
        if next(tokens)["stray"] == "":
            return value
        if isinstance(value, list) and len(value) > 1:
            raise _NotALiteral
    except _NotALiteral:
        if _CLEARLY_A_LIST.match(cell):
            raise ValueError(BROKEN_LIST) from None
    except RecursionError:
        raise ValueError("lists or objects are nested too deep") from None
    return cell  # "[1] Paris is..." only starts like a list.


def _group(opener: str, tokens: Tokens) -> Any:
    """What lies between two brackets: a list, or an object if it holds `key: value` or `key=value`."""
    items: list[Any] = []
    pairs: dict[str, Any] = {}
    key: str | None = None
    is_call = opener != "(" and opener.endswith("(")
    for token in tokens:
        match token.lastgroup:
            case "close" if key is None:
                break
            case "pair" if items and key is None and (is_call or opener == "{"):
                key = str(items.pop())
                continue
            case "string":
                value: Any = _ESCAPE.sub(_unescape, token["string"][1:-1])
            case "open":
                value = _group(token["open"], tokens)
            case "word" if is_call or opener == "{" or _is_constant(token["word"]):
                value = _CONSTANTS.get(token["word"], token["word"])
            case _:
                raise _NotALiteral
        if key is None:
            items.append(value)
        else:
            pairs[key], key = value, None
    if items and _WRAPPER.fullmatch(opener):  # These are np.str_('a'), array(['a'], dtype=object) and the like.
        return items[0]
    if items and pairs:
        raise _NotALiteral
    return pairs or items


def _is_constant(word: str) -> bool:
    return word in _CONSTANTS or bool(_NUMBER.fullmatch(word))


def _unescape(match: re.Match[str]) -> str:
    code = match[1]
    return chr(int(code[1:], 16)) if len(code) > 1 else _ESCAPED.get(code, match[0])
