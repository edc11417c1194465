"""Terminal output that masks credentials, and escapes control characters and CI commands in users' text.

It does without Rich, which would add a fifteenth to the time of a small comparison.
"""

import os
import re
import shutil
import sys
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import groupby

from ragwhy.core.secrets import public

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
# CI runners obey a line that starts with "::", and "##[" or "##vso[" anywhere.
_CI_COMMAND = re.compile(r"(?m)^((?:[^\S\n]|\x1b\[[\d;]*m)*:)(?=:)|(#)(?=#(?:vso|teamcity)?\[)")
_ASCII = str.maketrans({"→": ">", "↓": "v", "…": "~", "×": "x", "├": "|", "│": "|", "└": "`"})
_ANSI_CODES = {"bold": "1", "dim": "2", "red": "31", "green": "32", "yellow": "33", "cyan": "36"}
_FILLER = "\0"  # It follows each wide character, so that a string's length is its width on the screen.
PIPED_WIDTH = 110


def printable(text: str) -> str:
    return _CONTROL.sub("\ufffd", text)


def escape_ci_commands(output: str) -> str:
    return _CI_COMMAND.sub(r"\1\2 ", output)


class Screen:
    def __init__(self, stderr: bool = False) -> None:
        self.stream = sys.stderr if stderr else sys.stdout
        is_terminal = self.stream.isatty() and os.getenv("TERM") != "dumb"
        self.width = shutil.get_terminal_size().columns if is_terminal or os.getenv("COLUMNS") else PIPED_WIDTH
        self._has_colour = (is_terminal or os.getenv("FORCE_COLOR")) and not os.getenv("NO_COLOR")

    def line(self, *parts: str | tuple[str, str], indent: int = 0) -> None:
        """Print one wrapped paragraph. Each part is text, or text with its style, such as "bold red"."""
        styled = [(_safe(part), "") if isinstance(part, str) else (_safe(part[0]), part[1]) for part in parts]
        text, styles = "".join(part for part, _ in styled), [style for part, style in styled for _ in part]
        width = max(1, self.width - indent)
        # A row ends at the last space that fits, or else in the middle of a long word.
        for row in re.finditer(rf"(.{{0,{width}}}(?=[ \n])|.{{{width}}}) *\n?", f"{text}\n"):
            runs = groupby(range(*row.span(1)), styles.__getitem__)
            self._write(
                " " * indent + "".join(self._paint("".join(text[i] for i in run), style) for style, run in runs)
            )

    def table(self, header: Sequence[str], rows: Iterable[tuple[Sequence[str], str]]) -> None:
        """Each row is its cells and their style. All but the first and last columns hold figures."""
        lines = [([_safe(cell).replace("\n", " ") for cell in row], style) for row, style in [(header, "dim"), *rows]]
        widths = [max(len(cells[i]) for cells, _ in lines) for i in range(len(header))]
        for (name, *figures, last), style in lines:
            aligned = [name.ljust(widths[0]), *map(str.rjust, figures, widths[1:]), last]
            self._write(self._paint(" ".join(aligned).rstrip(), style))

    def _paint(self, text: str, style: str) -> str:
        codes = ";".join(_ANSI_CODES[word] for word in style.split())
        return f"\x1b[{codes}m{text}\x1b[0m" if codes and self._has_colour else text

    def _write(self, row: str) -> None:
        row, encoding = escape_ci_commands(row.replace(_FILLER, "").rstrip(" ")), self.stream.encoding.lower()
        if not encoding.startswith("utf"):
            row = row.translate(_ASCII).encode(encoding, "replace").decode(encoding)
        print(row, file=self.stream, flush=True)


def _safe(text: str) -> str:
    text = printable(public(text)).expandtabs()
    return "".join(c + _FILLER if unicodedata.east_asian_width(c) in ("W", "F") else c for c in text)
