"""The signs that an edit of code, config or a prompt is behind a cause. Each has a weight and says what it saw."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from ragwhy.change import pins
from ragwhy.change.clues import Clues
from ragwhy.change.edits import Edit, Move, Source
from ragwhy.core.text import clip, words

_SMALL = 0.1  # The least divisor of a relative change, so that a change to a tiny number does not look large.


class Sign(NamedTuple):
    weight: float
    reason: str = ""  # It is empty for a sign that does not point at the cause by itself.


def signs(edit: Edit, clues: Clues, source: Source) -> list[Sign]:
    """Signs that match what the runs showed weigh most. The last sign is how far such an edit can change behaviour."""
    reach = _reach(edit, clues) * (0.5 if source.is_unused(edit.file) else 1) * (1 + _shared_words(edit, clues))
    return [*_pinned(edit), *_numbers(edit, clues), *_echoes(edit, clues), *_dangling(edit, source), Sign(reach)]


def describe(move: Move) -> str:
    if move.before is None:
        return f"it brings in {move.after:g}"
    return f"{move.name} went from {move.before:g} to {move.after:g}"


def _reach(edit: Edit, clues: Clues) -> float:
    """How far an edit of this sort and size can change behaviour, whatever the runs showed."""
    if edit.file.role == "pins" or all(re.match(r"\s*(?:import|from)\b", line) for line in edit.changed_lines):
        return 0.3
    if edit.only_numbers and edit.moves:
        return max(map(_size, edit.moves))
    extent = min(1, sum(map(len, edit.difference)) / 12)
    if edit.file.role in ("prompt", "data") or edit.file.in_string(edit.hunk.start):
        return (0.5 + extent) * (1 if clues.stage == "generation" else 0.4)
    return 0.8 + 0.4 * extent


def _shared_words(edit: Edit, clues: Clues) -> float:
    """From 0 to 1, how many words the edit, its path and its scope share with the cause's description."""
    around = " ".join([edit.hunk.file, *edit.scope, *edit.changed_lines])
    edited, described = (
        {word[:5].lower() for word in re.findall(r"[A-Z]?[a-z]{4,}", t)} for t in (around, clues.words)
    )
    return min(1, len(edited & described) / 2)


def _size(move: Move) -> float:
    """The weight of a changed number grows with its relative change, since a small step seldom does harm."""
    return 0.2 + 1.3 * abs(move.after - (move.before or 0)) / max(move.before or 0, move.after, _SMALL)


def _pinned(edit: Edit) -> Iterator[Sign]:
    if edit.file.role != "pins":
        return
    old, new = (pins.versions("\n".join(lines)) for lines in (edit.old, edit.new))
    moved = [name for name in new if old.get(name, new[name]) != new[name]]
    # As in semantic versioning, a release may be breaking if the first non-zero part of its version changed.
    breaking = any(len({re.sub(r"([1-9]\d*)\..*", r"\1", side[name]) for side in (old, new)}) > 1 for name in moved)
    if moved:
        yield Sign(2 * breaking, clip(", ".join(f"{name} {old[name]} → {new[name]}" for name in moved), 200))


def _numbers(edit: Edit, clues: Clues) -> Iterator[Sign]:
    """The best match between a number that the edit changes and a size that changed in the runs."""
    matches = []
    for move in edit.moves:
        for name, before, after, is_typical in clues.measures:
            if not is_typical:  # A harmless edit can change this size too, so only a large fall counts.
                if (move.before, move.after) == (before, after) and after <= before / 2:
                    matches.append(Sign(3, f"{describe(move)}, as {name} did"))
                continue
            if (move.before, move.after) == (before, after):
                matches.append(Sign(1 + 5 * min(1, _size(move)), f"{describe(move)}, as {name} did"))
            elif move.before and move.after and before and after:
                moved, measured = math.log(move.after / move.before), math.log(after / before)
                if abs(measured) > 0.4 and abs(moved - measured) < 0.2 * abs(measured):
                    matches.append(Sign(1, f"{describe(move)}, and {name} from {before:g} to {after:g}"))
            if move.after > 2 and after < before and after <= move.after <= after * 1.03:
                matches.append(Sign(3, f"{describe(move)}, and {name} now stop at {after:g}"))
    yield from sorted(matches)[-1:]


def _echoes(edit: Edit, clues: Clues) -> Iterator[Sign]:
    """Text of the edit that the errors or the answers repeat."""
    removed, added = edit.difference
    if clues.errors:
        in_errors = set(re.findall(r"\w+", " ".join(clues.errors)))
        quoted = set(re.findall(r"""['"`](\w+)['"`]""", " ".join(clues.errors)))
        names = [name for word in (*added, *removed) for name in re.findall(r"\w+", word) if name in in_errors]
        if distinctive := [name for name in names if name in quoted or (len(name) > 2 and not name.isalpha())]:
            yield Sign(4, f"the errors mention {distinctive[0]}, which it changes")
        elif edit.subject in in_errors and edit.file.role == "code" and len(edit.subject or "") > 5:
            yield Sign(2, f"the errors mention {edit.subject}, which it changes")
        elif long := [name for name in names if len(name) > 3]:
            yield Sign(1.5, f"the errors mention {long[0]}, which it changes")
    if clues.answer_words and clues.stage == "generation":
        # Short words turn up anywhere.
        common = {word for word in clues.answer_words if len(word) > 3 or not word.isascii()}
        if shared := sorted(common & (set(words(" ".join(added))) - set(words(" ".join(removed))))):
            yield Sign(min(4, 1 + len(shared)), f'it adds "{max(shared, key=len)}", which the new answers have')
        elif shared := sorted(common.intersection(words(" ".join(edit.changed_lines)))):
            yield Sign(1.5, f'it has "{max(shared, key=len)}", as the new answers do')


def _dangling(edit: Edit, source: Source) -> Iterator[Sign]:
    """A file that was moved or deleted, although the app may still look for it."""
    hunk = edit.hunk
    if hunk.action in ("moved", "deleted") and not edit.new and (user := source.mentions(hunk.old_file)):
        yield Sign(4, f"{hunk.old_file} is gone, and {user} still names it")
    elif hunk.action == "moved" and not edit.new and not edit.old:
        yield Sign(3, f"{hunk.old_file} was moved, and no edit names its new place")
