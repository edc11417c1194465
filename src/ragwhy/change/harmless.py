"""Finds the edits that leave behaviour as it was: comments, layout, and names that change everywhere at once."""

import re
from collections import Counter

from ragwhy.change.edits import ASSIGNMENT, NAME, Edit, indent

_BINDING = re.compile(r"\b(?:def|class|function|func|fn|const|let|var|for|as|lambda)\b(?:(?! in | of )[^=])*")


def harmless(edits: list[Edit]) -> dict[Edit, str]:
    """The harmless edits, each with the reason why it is harmless."""
    swaps = {edit: _swaps(edit) for edit in edits}
    counts = Counter(pair for pairs in swaps.values() for pair in pairs)
    # A rename changes a name where it is defined, and again where it is used.
    renamed = {pair for edit, pairs in swaps.items() for pair in pairs if counts[pair] > 1 and _binds(edit, pair[1])}
    reasons = {}
    for edit in edits:
        if edit.old == edit.new and (edit.hunk.action == "edited" or edit.file.role == "code"):
            reasons[edit] = "it changes no statement"
        elif edit.old and edit.old_tokens == edit.new_tokens and not _is_reindented(edit):
            reasons[edit] = "it changes only formatting"
        elif swaps[edit] and renamed.issuperset(swaps[edit]):
            reasons[edit] = "it is part of a rename"
    return reasons


def _swaps(edit: Edit) -> list[tuple[str, str]]:
    """The words that were replaced one for one, in strings too. There are none if the sides differ in length."""
    old, new = (re.findall(r"\w+|\S", " ".join(side)) for side in (edit.old_tokens, edit.new_tokens))
    return [(a, b) for a, b in zip(old, new, strict=True) if a != b] if len(old) == len(new) else []


def _binds(edit: Edit, name: str) -> bool:
    keys = (key[1] for key in map(ASSIGNMENT.match, edit.new) if key)
    return any(key.endswith(name) for key in keys) or name in NAME.findall(
        " ".join(_BINDING.findall("=".join(edit.new)))
    )


def _is_reindented(edit: Edit) -> bool:
    """Where indentation has meaning, it moves a statement into or out of a block."""
    moved = len(edit.old) == len(edit.new) and list(map(indent, edit.old)) != list(map(indent, edit.new))
    return moved and edit.hunk.file.endswith((".py", ".yaml", ".yml"))
