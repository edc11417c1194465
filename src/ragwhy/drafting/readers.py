"""Turns one file's bytes into plain text, by its kind."""

import codecs
import csv
import io
import re
import zipfile
from collections import Counter
from collections.abc import Callable
from html.parser import HTMLParser
from itertools import islice, zip_longest

from ragwhy.core.text import squash
from ragwhy.formats.delimited import SEPARATORS

LARGEST = 20_000_000  # In bytes, of a file and also of what it unpacks to.
TOO_LARGE = f"over {LARGEST // 10**6} MB"
TABLES = (".csv", ".tsv")
_NEEDS_EXTRA = (
    'PDF and Word need an extra. In a clone of ragwhy, run pip install ".[documents]" or uv tool install ".[documents]"'
)
_ROWS_SAMPLED = 100


class Skipped(Exception):
    """Says why a file or a folder is left out."""


def _plain(data: bytes) -> str:
    try:
        text = data.decode("utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig")
    except UnicodeDecodeError:
        raise Skipped("binary, or not UTF-8") from None
    if "\0" in text:
        raise Skipped("binary, or not UTF-8")
    return text.replace("\r\n", "\n")


def _html(data: bytes) -> str:
    page = _Page()
    page.feed(_plain(data))
    page.close()
    rows = (list(map(squash, "".join(block).lstrip().removeprefix("\0").split("\0"))) for block in page.blocks)
    # Tabs between the cells keep a table recognisable, and with it a column of passwords.
    return "\n\n".join("\t".join(row) for row in rows if any(row))


def _pdf(data: bytes) -> str:
    try:
        import pypdfium2
    except ImportError:
        raise Skipped(_NEEDS_EXTRA) from None
    pages, size = [], 0
    try:
        with pypdfium2.PdfDocument(data) as document:
            for page in document:
                pages.append(page.get_textpage().get_text_range())
                page.close()
                if (size := size + len(pages[-1])) > LARGEST:
                    raise Skipped(f"{TOO_LARGE} unpacked")
    except pypdfium2.PdfiumError:
        raise Skipped("damaged or encrypted") from None
    # PDFium writes U+FFFE for a hyphen and the line break after it. Both are restored, since most loaders keep them
    # and the labelled passages must match the chunks that those loaders make.
    return "\n\n".join(pages).replace("\r\n", "\n").replace("\ufffe", "-\n")


def _word(data: bytes) -> str:
    try:
        import mammoth
    except ImportError:
        raise Skipped(_NEEDS_EXTRA) from None
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(part.file_size for part in archive.infolist()) > LARGEST:
                raise Skipped(f"{TOO_LARGE} unpacked")
        page = mammoth.convert_to_html(io.BytesIO(data), convert_image=lambda _: [], include_embedded_style_map=False)
    except Skipped:
        raise
    except Exception:  # mammoth has no error class, so a damaged file can raise anything.
        raise Skipped("damaged or encrypted") from None
    return _html(page.value.encode())


def _table(data: bytes) -> str:
    """One row on each line, with tabs between the cells."""
    text = _plain(data)

    def rows(separator: str, count: int | None = None) -> list[list[str]]:
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
        return list(islice(filter(any, reader), count))

    def regularity(separator: str) -> tuple[int, int]:
        widths = Counter(map(len, rows(separator, _ROWS_SAMPLED)))
        return max(((count, width) for width, count in widths.items() if width > 1), default=(0, 0))

    csv.field_size_limit(2**31 - 1)  # A cell may hold a whole article.
    return "\n".join("\t".join(map(squash, row)) for row in rows(max(SEPARATORS, key=regularity)))


def with_headings(table: str) -> str:
    """Each cell beside its heading, since an excerpt from the middle of a table has no first row to explain it."""
    rows = [line.split("\t") for line in table.split("\n")]
    width = Counter(len(row) for row in reversed(rows)).most_common(1)[0][0]
    start = next(place for place, row in enumerate(rows) if len(row) == width)  # A title may come first.
    if len("".join(rows[start])) * len(rows) > LARGEST:
        raise Skipped(f"{TOO_LARGE} with the headings beside every row")
    records = (zip_longest(rows[start], row, fillvalue="") for row in rows[start + 1 :])
    blocks = ["\n".join(f"{name}: {cell}" if name else cell for name, cell in record if cell) for record in records]
    return "\n\n".join([*map("\t".join, rows[: start + 1]), *blocks])


READERS: dict[str, Callable[[bytes], str]] = {
    **dict.fromkeys((".md", ".mdx", ".markdown", ".txt", ".text", ".rst", ".adoc", ".org", ".tex"), _plain),
    **dict.fromkeys((".html", ".htm"), _html),
    **dict.fromkeys(TABLES, _table),
    ".pdf": _pdf,
    ".docx": _word,
}


class _Page(HTMLParser):
    """The text that a reader of a page sees, in blocks. A NUL character marks the start of a table cell."""

    HIDDEN = ("script", "style", "template", "nav")
    BLOCK = re.compile(r"p|div|br|li|tr|d[dt]|h[1-6]|pre|title|section|article|blockquote|header|footer|table")

    def __init__(self) -> None:
        super().__init__()
        self.blocks: list[list[str]] = [[]]
        self.hidden_depth = 0

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._handle_tag(tag, 1)

    def handle_endtag(self, tag: str) -> None:
        self._handle_tag(tag, -1)

    def handle_data(self, data: str) -> None:
        if not self.hidden_depth:
            self.blocks[-1].append(data)

    def _handle_tag(self, tag: str, depth_change: int) -> None:
        if tag in self.HIDDEN:
            self.hidden_depth = max(0, self.hidden_depth + depth_change)
        elif tag == "p" and "\0" in self.blocks[-1]:  # A paragraph in a cell must not split the table's row.
            self.blocks[-1].append(" ")
        elif self.BLOCK.fullmatch(tag):
            self.blocks.append([])
        elif tag in ("td", "th") and depth_change > 0:
            self.blocks[-1].append("\0")
