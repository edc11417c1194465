"""Shortens long texts for the page, so that two versions still differ only where the whole texts do."""

import re
from difflib import SequenceMatcher

from ragwhy.core.text import STOPS

LEAD = 100  # characters kept on either side of a difference
_PIECE = re.compile(rf"[^{STOPS}\n]{{0,300}}+[{STOPS}\n]|\w{{1,20}}\W?|.")  # a sentence, or a word of a long one


def cut(text: str, width: int) -> str:
    """The text's two ends. Unlike `clip`, this keeps white space, which may be what changed."""
    half, excess = width // 2, len(text) - width
    # question.js looks for this mark, since what a cut text seems to lack may only have been left out.
    return text if excess < LEAD else f"{text[:half]} [… {excess:,} more characters …] {text[-half:]}"


def around_differences(old: str, new: str, width: int, limit: int) -> list[str]:
    """Both texts. Beyond `width` they lose the middle of each stretch that they share, and beyond `limit` are cut."""
    if old == new or not (old and new) or max(len(old), len(new)) <= width:
        return [cut(old, width), cut(new, width)]
    pieces, shown = (_PIECE.findall(old), _PIECE.findall(new)), ["", ""]
    for _, a, b, c, d in SequenceMatcher(None, *pieces).get_opcodes():
        was, now = "".join(pieces[0][a:b]), "".join(pieces[1][c:d])
        if was == now and len(was) > 3 * LEAD:
            was = now = f"{was[:LEAD]} … {was[-LEAD:]}"
        shown = [shown[0] + was, shown[1] + now]
    return [cut(text, limit) for text in shown]
