"""Citation marks, links and styling: parts of an answer that claim nothing, and the passages that marks point at."""

import re
from collections.abc import Iterator

from ragwhy.core.run import Row
from ragwhy.core.text import pattern

_CITATION = (
    r"\[[^\[\]\n]{1,200}\.(?:md|pdf|html?|txt|docx?|json|csv)\b[^\]\n]{0,60}\]"  # [a file.pdf#page=2]
    r"|\[\^?[\p{L} .#:_-]{0,12}\d[^\]\n]{0,60}\]|【[^】\n]{0,60}】|<sup>.{0,60}?</sup>|[¹²³⁴⁵⁶⁷⁸⁹⁰]+"  # marks
    r"|\]\([^)\s]{0,300}\)|https?://\S+|(?<![\w/#.-])[\w/#.-]{1,200}\.(?:md|pdf|html?|txt|docx?)\b"  # links and files
    r"|\b\p{L}[\w,.-]{0,100}[/#][\w/#.-]{0,100}\d\b"  # chunk ids
    r"|[(\[（]\p{L}[\p{L} .]{0,20}[:：][^)\]）\n]{0,120}[)\]）]"  # (label: where)
    r"|\((?:\p{L}{1,12}\.? ?)?#?\d{1,2}(?:, ?\d{1,2})*\)"  # (passage 2)
    r"|(?m:^[ \t]*\d{1,2}[.)] )|</?(?:p|b|i|br|em|ul|ol|li|div|span|strong|code|h\d)\s?/?>"  # list numbers, styling
)
_IN_THIS_WORD = rf" ?[^ ]*?(?P<citation>{_CITATION})| ?[^ ]*"  # Without a citation, it skips the word.
# Every citation has one of these signs in its first word. A leading character class lets the search skip quickly.
_SIGN = re.compile(r"[\[(（【</#¹²³⁰-⁹.\n](?:(?<![.\n])|(?<=\.)[mphtd]|(?<=\n)[ \t]*\d)")
_MARKS = re.compile(r"((?:[\[【][^\]】\n]{1,200}[\]】][ ,]*|\([^\W\d]{1,12} \d\d?\)|<sup>.{1,20}?</sup>)+)")
_MAY_CITE = re.compile(r"[\[【<(](?:(?<!\()|\w+ \d)")  # A quick test that spares most answers the pattern above.
_RANK = re.compile(r"(?<!\d)\d\d?(?=[\]】)<,])")
_WHOLE = r"(?<!\w)%s(?!\w)"


def strip_citations(answer: str) -> str:
    """The answer without its citations. The full pattern is slow, so it is tried only on words with a sign."""
    kept, end = [], 0
    start = 0 if answer.lstrip()[:1].isdigit() else _next_word_with_sign(answer, 0)
    while start is not None and (match := pattern(_IN_THIS_WORD).match(answer, start)):
        if match["citation"]:
            kept.append(answer[end : match.start("citation")])
            end = match.end()
        start = _next_word_with_sign(answer, match.end())
    return " ".join([*kept, answer[end:]]) if kept else answer


def _next_word_with_sign(text: str, start: int) -> int | None:
    sign = _SIGN.search(text, start)
    return max(start, text.rfind(" ", start, sign.start())) if sign else None


def cited(row: Row) -> Iterator[tuple[str, list[int]]]:
    """Each cited claim, with the ranks (from 0) of the passages that its marks name by id or by number."""
    pieces = _MARKS.split(row.answer) if row.answer and row.contexts and _MAY_CITE.search(row.answer) else []
    for claim, marks in zip(pieces[::2], pieces[1::2], strict=False):
        named = [rank for rank, name in enumerate(row.context_ids or ()) if re.search(_WHOLE % re.escape(name), marks)]
        if named or strip_citations(marks) != marks:
            yield claim.rpartition("\n")[2], named or [int(number) - 1 for number in _RANK.findall(marks)]
