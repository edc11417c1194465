"""The names that a hunk defines and uses, read from its text alone, in any language."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import NamedTuple

from ragwhy.change.edits import NAME
from ragwhy.change.hunks import GitChange, Hunk

_PROSE = {".md", ".mdx", ".rst", ".txt", ".adoc", ".html", ".csv", ".tsv", ".jsonl"}
_COMMENT = re.compile(r"(?:^|\s)(?:#|//)\s.*")
_PLACEHOLDER = re.compile(r"[{$]\s*(\w+)")
_FUNCTION = re.compile(
    r"\b(?:def|function|func|fn|fun)\s+(?:\([^)]*\)\s*)?(?:self\.)?(\w+)"
    r"|\b(\w+)\s*=\s*(?:async\s*)?\(.*\).*=>"
    r"|^[\w\s<>\[\]*]*?\b(?!(?:if|for|while|switch|catch)\b)(\w+)\([^()]*\)[^(){]*\{\s*$"
)
# A type, a key of a mapping or config file, an attribute, or a variable at the top level.
_SHARED = re.compile(
    r"\b(?:class|struct|interface|enum|type)\s+(\w+)|^\s*[\"']?(\w+)[\"']?\s*:|\b(?:self|this)\.(\w+)\s*=(?!=)"
    r"|^\[?(?:\w+ )*(\w+)\s*(?:=(?!=)|\]$)"
)
_VARIABLES = re.compile(r"^\s++([\w\s,]++):?=(?!=)")
_IMPORTED = re.compile(r"^\s*(?:from\s+\S+\s+)?(?:import|use|using)\b(.*?)(?:\bfrom\b.*)?$")
_BRACKET = re.compile(r"(\b\w++)?\(|\)")
_LONGEST_LINE = 500  # Longer lines are data.
_LONGEST_CALL = 20  # An open call is looked for in so many lines above a hunk.


class Side(NamedTuple):
    """The names that one side of a hunk has and the other lacks."""

    uses: set[str]
    defines: set[str]  # Any file can use these.
    binds: set[str]  # Only its own file can use these: imports and local variables.

    def supplies(self, user: "Side", same_file: bool) -> set[str]:
        """The names that this side defines and the other uses."""
        used = user.uses & self.defines | (user.uses & self.binds if same_file else set())
        return used - user.defines


class Names(NamedTuple):
    """A hunk's names before and after, and the functions whose signature or call it edits."""

    old: Side
    new: Side
    signatures: set[str]
    calls: set[str]

    @property
    def changed(self) -> set[str]:
        """Every name that the hunk brings, takes away, or calls in another way."""
        return self.old.uses | self.new.uses | self.signatures | self.calls


def names_in(text: str) -> set[str]:
    """The words of a text that could be names."""
    return set(NAME.findall(text))


def module_name(file: str) -> str:
    """The name by which other files refer to this one."""
    path = PurePosixPath(file)
    return path.parent.name if path.stem in ("__init__", "index", "mod") else path.stem


def names_of(change: GitChange, hunk: Hunk) -> Names:
    """What a hunk does to names. Adding, deleting or moving a file also changes the name of its module."""
    if hunk.action == "moved":
        was, now = (names_in(str(PurePosixPath(path).with_suffix(""))) for path in (hunk.old_file, hunk.file))
        return Names(Side(was - now, was - now, set()), Side(now - was, now - was, set()), set(), set())
    if PurePosixPath(hunk.file).suffix in _PROSE:
        was, now = (_captured(_PLACEHOLDER, lines) for lines in (hunk.removed, hunk.added))
        names = Names(Side(was - now, set(), set()), Side(now - was, set(), set()), set(), set())
    else:
        old, new = _code(hunk.removed), _code(hunk.added)
        signatures = _captured(_FUNCTION, old) & _captured(_FUNCTION, new)
        calls = _captured(_BRACKET, old) & _captured(_BRACKET, new)
        if opened := _open_call(change, hunk):
            name, line = opened
            (signatures if name in _captured(_FUNCTION, [line]) else calls).add(name)
        names = Names(_only_in(old, new), _only_in(new, old), signatures, calls - signatures)
    if hunk.action != "edited":
        side = names.new if hunk.action == "added" else names.old
        side.defines.add(module_name(hunk.file))
        side.uses.add(module_name(hunk.file))
    return names


def _code(lines: Iterable[str]) -> list[str]:
    return [_COMMENT.sub("", line[:_LONGEST_LINE]) for line in lines]


def _captured(pattern: re.Pattern[str], lines: Iterable[str]) -> set[str]:
    matches = (match for line in lines for match in pattern.finditer(line))
    return names_in(" ".join(group for match in matches for group in match.groups("")))


def _only_in(these: list[str], others: list[str]) -> Side:
    def gained(*patterns: re.Pattern[str]) -> set[str]:
        return {name for pattern in patterns for name in _captured(pattern, these) - _captured(pattern, others)}

    uses = Counter(NAME.findall("\n".join(these))) - Counter(NAME.findall("\n".join(others)))
    return Side(set(uses), gained(_FUNCTION, _SHARED), gained(_IMPORTED, _VARIABLES))


def _open_call(change: GitChange, hunk: Hunk) -> tuple[str, str] | None:
    """The name and first line of a call or signature that begins above the hunk and is still open."""
    if hunk.action != "edited":
        return None
    above = change.lines(hunk.file)[max(hunk.start - 1 - _LONGEST_CALL, 0) : hunk.start - bool(hunk.added)]
    opened: list[tuple[str, str]] = []
    for line in _code(above):
        for bracket in _BRACKET.finditer(line):
            opened = opened[:-1] if bracket[0] == ")" else [*opened, (bracket[1] or "", line)]
    return opened[-1] if opened and opened[-1][0] else None
