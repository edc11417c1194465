"""Passages that were joined into one text for a prompt: parted by blank lines, each opening with its source."""

import re

_SUFFIX = r"(?i:pdf|md|mdx|txt|rst|html?|docx?|pptx?|xlsx?|csv|json|xml|png|jpe?g)"
_FILE = rf"[^\s:\[\]][^\n:\[\]]{{0,150}}?\.{_SUFFIX}(?:\#[^\s:\]]*)?"
_OPENING = re.compile(
    rf"""(?:\A\s*|\n[ \t\r]*\n(?:[-=*]{{3,}}\s*\n)?)(?:
        (?P<file>{_FILE}|https?://\S+?):\s
      | \[(?P<bracketed>{_FILE})\]:?\s
      | (?:\[\d+\]\s)?\[(?i:source):\s*(?P<labelled>[^\]\n]+)\]:?\s
      | (?:\[\d+\]\s)?(?i:source):[ ]*(?P<line>[^\n]{{1,200}})\n
      | (?P<number>\[\d+\]:?|\[?(?i:doc|document|chunk|passage|source|context)[ ]?\d+(?:\]:?|:))\s
    )""",
    re.VERBOSE,
)


def split(text: str) -> list[str] | list[dict[str, str]]:
    """The passages, with any sources that they name. A blank line alone parts nothing: it may part paragraphs."""
    if not (first := _OPENING.match(text)):
        return [text]
    openings = [found for found in _OPENING.finditer(text) if found.lastgroup == first.lastgroup]
    numbered = first.lastgroup == "number"
    if numbered and len(openings) == 1:  # "[1] Paris is..." may be a footnote
        return [text]
    ends = [found.start() for found in openings[1:]] + [len(text)]
    texts = [text[found.end() : end].strip() for found, end in zip(openings, ends, strict=True)]
    sources = (found[first.lastgroup or 0].strip() for found in openings)
    return texts if numbered else [{"text": text, "id": name} for text, name in zip(texts, sources, strict=True)]
