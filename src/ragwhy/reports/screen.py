"""Terminal output that masks credentials, and escapes markup, control characters and CI commands in users' text."""

import os
import re
import sys
from collections.abc import Iterable, Sequence

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from ragwhy.core.secrets import public

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
# CI runners obey a line that starts with "::", and "##[" or "##vso[" anywhere.
_CI_COMMAND = re.compile(r"(?m)^((?:[^\S\n]|\x1b\[[\d;]*m)*:)(?=:)|(#)(?=#(?:vso|teamcity)?\[)")
_ASCII = str.maketrans({"→": ">", "↓": "v", "…": "~", "×": "x", "├": "|", "│": "|", "└": "`"})
PIPED_WIDTH = 110


def printable(text: str) -> str:
    return _CONTROL.sub("\ufffd", text)


def escape_ci_commands(output: str) -> str:
    return _CI_COMMAND.sub(r"\1\2 ", output)


class Screen:
    def __init__(self, stderr: bool = False) -> None:
        self.stream = sys.stderr if stderr else sys.stdout
        sized = self.stream.isatty() or "COLUMNS" in os.environ
        self.console = Console(file=self.stream, width=None if sized else PIPED_WIDTH)

    def line(self, *parts: str | tuple[str, str], indent: int = 0) -> None:
        """Each part is text, or text with its style."""
        self._show(Padding.indent(_text(*parts), indent))

    def table(self, header: Sequence[str], rows: Iterable[tuple[Sequence[str], str]]) -> None:
        """Each row is its cells and their style. All but the first and last columns hold figures."""
        table = Table(box=None, header_style="dim", padding=(0, 1, 0, 0), pad_edge=False)
        for i, title in enumerate(header):
            figures = 0 < i < len(header) - 1
            table.add_column(_text(title), justify="right" if figures else "left", no_wrap=i > 0, overflow="fold")
        for cells, style in rows:
            table.add_row(*map(_text, cells), style=style)
        self._show(table)

    def _show(self, renderable: RenderableType) -> None:
        with self.console.capture() as captured:
            self.console.print(renderable)
        output = escape_ci_commands(re.sub(r"(?m) +$", "", captured.get())) or "\n"
        if not self.console.encoding.startswith("utf"):
            output = output.translate(_ASCII).encode(self.console.encoding, "replace").decode(self.console.encoding)
        self.stream.write(output)
        self.stream.flush()


def _text(*parts: str | tuple[str, str]) -> Text:
    styled = ((part, "") if isinstance(part, str) else part for part in parts)
    return Text.assemble(*((printable(public(text)), style) for text, style in styled))
