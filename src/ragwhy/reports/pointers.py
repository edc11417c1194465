"""The lines of a report that point into the code: suspected hunks, proved ones, and the fix."""

import shlex
from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile
from textwrap import dedent
from typing import NamedTuple

from ragwhy.core.text import count
from ragwhy.evidence import Cause
from ragwhy.evidence.results import Suspect
from ragwhy.investigator import Investigation
from ragwhy.investigator.results import Fix
from ragwhy.reports import patches

_HUNKS_SHOWN = 3  # If one cause has more confirmed hunks, the rest share a line.
_DIFF_LINES, _DIFF_WIDTH = 4, 160  # The lines shown of each side of a hunk, and the characters of each line.
_DIFF_LEAD = 30  # The characters that a long line keeps before its first difference.


class Pointer(NamedTuple):
    """One line of a report that names a place in the change or a command, such as "Line: app.py:18, confirmed"."""

    label: str
    code: str  # The place or the command, if there is one.
    text: str = ""
    diff: tuple[str, ...] = ()  # Each line starts with "-" or "+", or counts the lines that are left out.
    hunks: Sequence[Suspect] = ()  # The first is the one at `code`.
    note: str = ""  # It gets a line of its own, so that the command above it can be copied.


def for_cause(cause: Cause, result: Investigation) -> list[Pointer]:
    """The confirmed lines and the fix, or else the likeliest places. The label "Line" needs a top suspect that fits."""
    if not (confirmed := cause.proved_hunks):
        lines = [Pointer("Outside the change", "; ".join(cause.outside))] if cause.outside else []
        for group in _groups(cause.suspects)[:3]:
            label = "Or" if lines else "Line" if group[0].fits else "Perhaps"
            pointer = _pointer(label, group, group[0].reason)
            lines.append(pointer if label == "Line" else pointer._replace(diff=()))
        return lines
    groups = _groups(confirmed)
    shown = [[one] for one in confirmed] if len(confirmed) <= _HUNKS_SHOWN else groups
    if len(shown) > _HUNKS_SHOWN:
        shown = [*shown[: _HUNKS_SHOWN - 1], [one for group in shown[_HUNKS_SHOWN - 1 :] for one in group]]
    proof = cause.experiment.result if cause.experiment else confirmed[0].reason
    lines = [_pointer("Line", shown[0], proof), *(_pointer("And", group, group[0].reason) for group in shown[1:])]
    return [*lines, fix] if (fix := _fix_pointer(result)) else lines


def apply_command(result: Investigation) -> str | None:
    return result.apply or (result.patch and shlex.join(["git", "apply", result.patch]))


def _fix_pointer(result: Investigation) -> Pointer | None:
    command = apply_command(result)
    if not (fix := result.fix):
        return Pointer("Fix", command) if command else None
    if command:
        return Pointer("Fix", command, diff=_fix_diff(fix), note=fix.summary)
    return Pointer("Fix", "", fix.summary, _fix_diff(fix), note="To save it, add --report fix.patch." * bool(fix.diff))


def _fix_diff(fix: Fix) -> tuple[str, ...]:
    """The start of the patch. A reversal would only mirror the lines that are shown above it."""
    if fix.kind == "reversal" or not (hunks := patches.hunks(fix.diff)):
        return ()
    return _diff(hunks[0].side("-"), hunks[0].side("+"), sum(len(hunk.side("-+")) for hunk in hunks[1:]))


def _groups(suspects: list[Suspect]) -> list[list[Suspect]]:
    groups = defaultdict(list)
    for suspect in suspects:
        groups[suspect.group or suspect.hunk].append(suspect)
    return list(groups.values())


def place(hunk: Suspect) -> str:
    return f"{hunk.file}:{hunk.start}{f'-{hunk.end}' * (hunk.end > hunk.start)}"


def _pointer(label: str, group: list[Suspect], why: str) -> Pointer:
    first, files = group[0], len({suspect.file for suspect in group})
    text = "" if first.action == "edited" else f" (file {first.action})"
    if more := len(group) - 1:
        text += f" and {more} more hunk{'s' * (more > 1)}{f', in {files} files' * (files > 1)}"
    diff = _diff(first.removed, first.added, first.left_out)
    return Pointer(label, place(first), f"{text}, {first.status}{f': {why}' * bool(why)}", diff, group)


def _diff(removed: list[str], added: list[str], more: int) -> tuple[str, ...]:
    """The first lines of each side, then a count of the rest. `more` counts lines that the caller left out."""
    more += len(removed[_DIFF_LINES:]) + len(added[_DIFF_LINES:])
    lines = with_signs(removed[:_DIFF_LINES], added[:_DIFF_LINES])
    # A paragraph is often one line, so skip ahead to where the two sides differ.
    columns = zip(*(line[2:] for line in lines), strict=False)
    shared = sum(1 for _ in takewhile(lambda column: len(set(column)) == 1, columns))
    if removed and added and shared > _DIFF_LEAD and max(map(len, lines)) > _DIFF_WIDTH:
        lines = [f"{line[:2]}…{line[2 + shared - _DIFF_LEAD :]}" for line in lines]
    diff = [f"{line[:_DIFF_WIDTH]}{'…' * (len(line) > _DIFF_WIDTH)}" for line in lines]
    return (*diff, f"  … {count(more, 'more line')}") if more else tuple(diff)


def with_signs(removed: list[str], added: list[str]) -> list[str]:
    """Each line after its sign, without the indentation that all of them share."""
    lines = dedent("\n".join(" ".join(line.splitlines()).expandtabs(4) for line in (*removed, *added))).split("\n")
    return [f"{sign} {line}" for sign, line in zip("-" * len(removed) + "+" * len(added), lines, strict=False)]
