"""Shortens long texts for the page, so that two versions still differ only where the whole texts do."""

import re
from difflib import SequenceMatcher

from ragwhy.core.text import STOPS

CONTEXT = 100  # The characters that are kept on either side of a difference.
_PIECE = re.compile(rf"[^{STOPS}\n]{{0,300}}+[{STOPS}\n]|\w{{1,20}}\W?|.")  # A sentence, or one word of a long one.


def cut(text: str, width: int) -> str:
    """The start and end of a long text. Unlike `clip`, this keeps white space, which may be what changed."""
    half, excess = width // 2, len(text) - width
    # question.js looks for this mark, so that it does not show omitted text as deleted.
    return text if excess < CONTEXT else f"{text[:half]} [… {excess:,} more characters …] {text[-half:]}"


def around_differences(old: str, new: str, width: int, limit: int) -> list[str]:
    """Both texts, shortened where they agree if either is longer than `width`, and then cut to `limit`."""
    if old == new or not (old and new) or max(len(old), len(new)) <= width:
        return [cut(old, width), cut(new, width)]
    pieces, shown = (_PIECE.findall(old), _PIECE.findall(new)), ["", ""]
    for _, a, b, c, d in SequenceMatcher(None, *pieces).get_opcodes():
        was, now = "".join(pieces[0][a:b]), "".join(pieces[1][c:d])
        if was == now and len(was) > 3 * CONTEXT:
            was = now = f"{was[:CONTEXT]} … {was[-CONTEXT:]}"
        shown = [shown[0] + was, shown[1] + now]
    return [cut(text, limit) for text in shown]
