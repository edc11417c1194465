"""Recognises common kinds of mangled text, by finding the repair that changes it."""

import html
import unicodedata
from functools import lru_cache
from urllib.parse import unquote

import regex

from ragwhy.core.text import fold

_ESCAPE = regex.compile(r"\\u(\p{AHex}{4})|\\x(\p{AHex}{2})|\\[nt]")
_TAG = regex.compile(r"</?[a-zA-Z][^<>]{0,200}>")
_NOT_LETTERS = regex.compile(r"[^\p{L}\p{N}]+")
_NO_ASCII_SIGNS = dict.fromkeys(code for code in range(128) if not chr(code).isalnum())


def repair(text: str) -> tuple[str, str | None]:
    """The text as it probably was, and what had happened to it."""
    if not text.isascii():
        import ftfy

        fixed, steps = ftfy.fix_encoding_and_explain(text)
        if codec := next((step.parameter for step in steps or () if step.action == "encode"), None):
            return fixed, f"UTF-8 read as {codec.removeprefix('sloppy-').capitalize()}"
    if len(fixed := html.unescape(text)) < len(text):
        return fixed, "HTML entities left undecoded"
    if (fixed := _ESCAPE.sub(_unescape, text)) != text:
        return fixed, "backslash escapes left undecoded"
    if len(fixed := unquote(text)) < len(text) - 8:
        return fixed, "URL escapes left undecoded"
    if "(cid:" in text:
        return regex.sub(r"\(cid:\d+\)", "", text), "glyph codes from a PDF font"
    if (fixed := _TAG.sub(" ", text)) != text:
        return fixed, "markup left in the text"
    return text, None


@lru_cache(maxsize=8192)
def skeleton(text: str) -> str:
    """Only the bare letters and digits, which survive most damage."""
    text = unicodedata.normalize("NFD", fold(repair(text)[0]))
    return text.translate(_NO_ASCII_SIGNS) if text.isascii() else _NOT_LETTERS.sub("", text)


def _unescape(match: regex.Match[str]) -> str:
    code = match[1] or match[2]
    return chr(int(code, 16)) if code and not 0xD800 <= int(code, 16) <= 0xDFFF else " "
