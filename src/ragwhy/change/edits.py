"""Reads a hunk of code, config or prompt: what it changes once comments and layout are set aside, and where."""

import re
from collections import Counter, defaultdict
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple

from ragwhy.change.hunks import GitChange, Hunk
from ragwhy.change.roles import Role, role_of

MOST_CHARACTERS = 2_000_000  # Names are looked up in so much of the app's source.
MOST_LINES = 60  # Only so many lines of a hunk, or above it, are read.
NAME = re.compile(r"[^\W\d]\w*")
NUMBER = re.compile(r"(?<![\w.])(?:\d[\d_]*\.?\d*|\.\d+)(?:e-?\d{1,2})?(?![\w.])")
DEFINITION = re.compile(r"\b(?:def|class|function|func|fn)\s+(\w+)")
ASSIGNMENT = re.compile(r"""\s*(?:(?:export|const|let|var|-)\s+)*["']?([\w.-]+)["']?\s*(?::|=(?!=))""")

_STRING = r""""(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+'"""
_TRIPLE = r"""(?s:"{3}.*?(?:"{3}|\Z)|'{3}.*?(?:'{3}|\Z))"""
_TEMPLATE = r"`[^`]*+(?:`|\Z)"
# Each syntax matches comments, and also strings, so that a comment mark inside a string is passed over.
_PYTHON = re.compile(rf"(?m)(?P<comment>(?<![(,=\[+\\]\n)^[ \t]*+r?{_TRIPLE}|#.*)|{_TRIPLE}|{_STRING}")
_HASHED = re.compile(rf"(?P<comment>(?<!\S)#.*)|{_STRING}")
_SLASHED = re.compile(rf"(?P<comment>(?<!:)//.*|(?s:/\*.*?(?:\*/|\Z)))|{_TEMPLATE}|{_STRING}")
_PROSE = re.compile(r"(?P<comment>(?s:\{#.*?(?:#\}|\Z)))")
_TOKEN = re.compile(rf"{_TRIPLE}|{_STRING}|{NUMBER.pattern}|\w+|\S")
_TYPE = r"(?:str|int|float|bool|bytes|list|dict|set|tuple|string|number|boolean|void|any|None|[A-Z][a-z]\w*)\b"
_TYPES = rf"{_TYPE}(?:\[[\w\[\], .|]*\]|<[\w<>\[\], |]*>)?(?: \| {_TYPE})*"
_HINT = re.compile(rf"(?m)(?:(?<=[\w)]):|\s->) {_TYPES}(?=\s*[,)=:{{;]|$)")
_BOOKKEEPING = re.compile(
    r"""(?imx)^[ \t]*(?:(?:self\.|this\.)?_?(?:log|logger|logging|console|warnings)\.\w+\(.*|print\(.*
    | \w+\ =\ \w+\.get_?logger\(.* | import\ (?:logging|type\ .*)$ | from\ (?:typing|__future__|collections\.abc)\ .*
    | (?:(?:export|const)\ )*["']?(?:_*(?:app_)?version_*|log(?:ging)?_?(?:level|format|file)|verbose)["']?\ *[:=].*)"""
)


class Move(NamedTuple):
    """A number that a hunk changes."""

    name: str
    before: float | None  # It is None where the line is new.
    after: float


class Source:
    """The head's code and settings, with the places where each name occurs."""

    def __init__(self, change: GitChange) -> None:
        self._change, self._files = change, dict[str, SourceFile]()

    def file(self, path: str) -> "SourceFile":
        if path not in self._files:
            self._files[path] = SourceFile(path, self._change.text(path) or "")
        return self._files[path]

    @cached_property
    def places(self) -> dict[str, list[tuple["SourceFile", int]]]:
        places, left = defaultdict(list), MOST_CHARACTERS
        changed = {hunk.file for hunk in self._change.hunks}
        paths = [path for path in self._change.files() if role_of(path) in ("code", "config")]
        for path in sorted(paths, key=lambda path: path not in changed):
            if (left := left - len((file := self.file(path)).text)) < 0:
                break
            for number, line in enumerate(file.lines):
                for name in NAME.findall(line):
                    places[name].append((file, number))
        return dict(places)

    def is_unused(self, file: "SourceFile") -> bool:
        """Whether a module is neither imported by name nor a program."""
        path = PurePosixPath(file.path)
        if path.suffix not in (".py", ".js", ".ts", ".mjs") or path.stem in ("__init__", "index") or file.is_program:
            return False
        return NAME.fullmatch(path.stem) is not None and all(user is file for user, _ in self.places.get(path.stem, ()))

    def mentions(self, path: str) -> str | None:
        """The path of another file whose text contains this file's name, if there is one."""
        name = PurePosixPath(path).name
        places = self.places.get(max(NAME.findall(name), key=len, default=""), ())
        return next((file.path for file, line in places if name in file.lines[line] and file.path != path), None)


class SourceFile:
    def __init__(self, path: str, text: str) -> None:
        self.path, self.text, self.lines = path, text, text.split("\n")
        self.role: Role = role_of(path)
        if self.role == "code" and not path.endswith((".sh", ".rb")):
            self._syntax = _PYTHON if path.endswith(".py") else _SLASHED
        else:
            self._syntax = _PROSE if self.role in ("prompt", "data") else _HASHED

    def effective(self, lines: tuple[str, ...], start: int) -> list[str]:
        """A hunk's lines, which begin at line `start`, without comments, docstrings, logging and type hints."""
        # Whether a string is a docstring depends on the text before the hunk, so that is parsed along with it.
        opening = self._openings.get(start, "")
        if not opening and (last := "".join(self.lines[max(0, start - 2) : start - 1])[-1:]) in tuple("(,=[+\\"):
            opening = last + "\n"
        text = self._syntax.sub(lambda match: "" if match["comment"] else match[0], opening + "\n".join(lines))
        text = text.removeprefix(opening)
        if self.role != "prompt" and not self.in_string(start):
            text = _BOOKKEEPING.sub("", _HINT.sub("", text) if self.role == "code" else text)
        return [line for line in text.split("\n") if line.strip()]

    @cached_property
    def is_program(self) -> bool:
        return bool(re.search(r"__main__|argv|argparse|\bapp\b", self.text))

    def in_string(self, line: int) -> bool:
        return line in self._openings

    def scope(self, number: int, line: str) -> list[str]:
        """The lines that enclose this line, the nearest first: blocks, functions, parent keys and table headings."""
        enclosing, depth = [self._openings[number]] if self.in_string(number) else [], indent(line)
        for above in reversed(self.lines[max(0, number - 1 - MOST_LINES) : number - 1]):
            if above.startswith("[") or (indent(above) < depth and NAME.search(above)):
                enclosing.append(above)
                depth = indent(above)
                if not depth:
                    break
        return enclosing

    @cached_property
    def _openings(self) -> dict[int, str]:
        """For a line that starts inside a long string or comment, the text that opens that."""
        openings, line, position = dict[int, str](), 1, 0
        for match in self._syntax.finditer(self.text):
            if inside := match[0].count("\n"):
                line, position = line + self.text.count("\n", position, match.start()), match.start()
                opening = self.lines[line - 1] if match["comment"] else f"_ = {self.lines[line - 1].strip()}"
                openings |= dict.fromkeys(range(line + 1, line + inside + 1), opening + "\n")
        return openings


class Edit:
    """A hunk, reduced to the lines that can change what the app does."""

    def __init__(self, hunk: Hunk, source: Source) -> None:
        self.hunk, self.file = hunk, source.file(hunk.file)
        self.old, self.new = (self.file.effective(lines, hunk.start) for lines in (hunk.removed, hunk.added))
        self.old_tokens, self.new_tokens = _tokens(self.old), _tokens(self.new)
        self.scope = self.file.scope(hunk.start, (self.new or self.old or [""])[0])

    @cached_property
    def changed_lines(self) -> list[str]:
        kept = set(self.old) & set(self.new)
        return [line[:400] for side in (self.new, self.old) for line in side[:MOST_LINES] if line not in kept]

    @cached_property
    def difference(self) -> tuple[list[str], list[str]]:
        """The words and numbers that only the old side has, and that only the new side has."""
        old, new = (
            Counter(re.findall(r"[\w.]+", "\n".join(line[:400] for line in side[:MOST_LINES])))
            for side in (self.old, self.new)
        )
        return list(old - new), list(new - old)

    @cached_property
    def moves(self) -> list[Move]:
        """The numbers that changed on lines that are otherwise the same, and those on new lines."""
        earlier = {NUMBER.sub("0", line): NUMBER.findall(line) for line in self.old[:MOST_LINES]}
        moves = []
        for line in (line for line in self.new[:MOST_LINES] if line not in self.old):
            before = earlier.get(NUMBER.sub("0", line))
            for place, number in enumerate(NUMBER.finditer(line[:400])):
                name = _named(line[: number.start()])
                if before and before[place] != number[0]:
                    moves.append(Move(name, _value(before[place]), _value(number[0])))
                elif not before and number[0] not in self.old_tokens:
                    moves.append(Move(name, None, _value(number[0])))
        return moves

    @property
    def only_numbers(self) -> bool:
        return [NUMBER.sub("0", line) for line in self.old] == [NUMBER.sub("0", line) for line in self.new]

    @cached_property
    def subject(self) -> str | None:
        """The function or setting that the hunk defines or lies in."""
        lines = (self.new or self.old)[:1] + self.scope
        function = next(filter(None, map(DEFINITION.search, lines)), None)
        match = function or next(filter(None, map(ASSIGNMENT.match, lines)), None)
        return match[1] if match and match[1] != "_" else None


def _named(lead: str) -> str:
    """What to call the number that follows this text."""
    keyword = re.search(r"""(\w+)["']?\s*(?:[<>=]=?|:|\()\s*$""", lead[-80:])
    if keyword and keyword[1].lower() not in ("default", "field", "int", "float", "number"):
        return keyword[1]
    key = ASSIGNMENT.match(lead)
    return key[1] if key else "a number"


def _tokens(lines: list[str]) -> list[str]:
    """The tokens, without what a formatter changes: spaces, the kind of quote, semicolons and trailing commas."""
    text = re.sub(r",(?=\s*(?:[)\]}]|\Z))|;(?=\n|\Z)", "", "\n".join(lines))
    return [token.replace("'", '"') for token in _TOKEN.findall(text)]


def indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _value(number: str) -> float:
    return float(number.replace("_", ""))
