"""Gives each cause the hunks that may be behind it."""

import re
from collections.abc import Sequence

from msgspec import structs

from ragwhy.change.clues import Ranked
from ragwhy.change.hunks import GitChange, Hunk
from ragwhy.change.pins import normal_name
from ragwhy.change.suspects import rank
from ragwhy.core.run import Surroundings
from ragwhy.core.secrets import public
from ragwhy.evidence import Cause
from ragwhy.evidence.case import Case
from ragwhy.evidence.results import Suspect
from ragwhy.investigator.clues import clues_for

LISTED = 10  # The most suspects that a cause lists. Each may stand for several hunks.
LINES, WIDTH = 60, 1200  # How much of a hunk's removed text, and of its added text, is shown.
OUTSIDE = (
    "No hunk of the change visibly fits this. An untested one may still be guilty, or the cause may lie outside it: "
    "in data, an index or a provider."
)


def with_suspects(case: Case, change: GitChange, cause: Cause) -> Cause:
    """The cause with its likeliest hunks, and with what differs between the runs that the change does not mention."""
    ranked = ranking(case, change, cause)[:LISTED]
    suspects = [suspect for item in ranked for suspect in as_suspects(item.hunks[:LISTED], item.reason, item.fits)]
    changed_text = normal_name("\n".join(line for hunk in change.hunks for line in (*hunk.removed, *hunk.added)))
    names_in_change = tuple(re.findall(r"[\w-]{4,}", changed_text))
    before, after = (
        side.run.surroundings or Surroundings() for side in (case.comparison.baselines[0], case.comparison.head)
    )
    # A model that the change mentions is not an outside difference. Providers append a version, so a prefix is enough.
    if all(normal_name(model).startswith(names_in_change) for model in set(after.models) - set(before.models)):
        after = structs.replace(after, models=before.models)
    differing = before.differences(after).items()
    outside = [
        difference for name, difference in differing if normal_name(name.partition(" in ")[0]) not in changed_text
    ]
    evidence = cause.evidence + [OUTSIDE] * (not any(item.fits for item in ranked))
    return structs.replace(cause, suspects=suspects, evidence=evidence, outside=outside[:LISTED])


def with_hunks_first(case: Case, change: GitChange, cause: Cause, numbers: Sequence[int]) -> Cause:
    """The cause with these hunks first among its suspects, each followed by the other hunks of its group."""
    items = {hunk.number: item for item in ranking(case, change, cause) for hunk in item.hunks}
    chosen: list[Suspect] = []
    for number in numbers:
        item, first = items[number], change.hunks[number - 1]
        hunks = list(dict.fromkeys([first, *item.hunks]))[:LISTED]
        chosen += as_suspects(hunks, f"the model picked it{f', and {item.reason}' * item.fits}")
    suspects = {suspect.hunk: suspect for suspect in reversed([*chosen, *cause.suspects])}
    order = dict.fromkeys(suspect.hunk for suspect in (*chosen, *cause.suspects))
    evidence = [line for line in cause.evidence if line != OUTSIDE]
    return structs.replace(cause, suspects=[suspects[number] for number in order], evidence=evidence)


def ranking(case: Case, change: GitChange, cause: Cause) -> list[Ranked]:
    """Every hunk, likeliest first. Those that the cause already lists, perhaps in an agent's order, come first."""
    places = {suspect.hunk: place for place, suspect in reversed(list(enumerate(cause.suspects)))}
    ranked = rank(change, clues_for(case, cause))
    return sorted(ranked, key=lambda item: min(places.get(hunk.number, len(places) + LISTED) for hunk in item.hunks))


def as_suspects(hunks: Sequence[Hunk], reason: str, fits: bool = True) -> list[Suspect]:
    """Hunks that stand for one fault, the likeliest first."""
    return [
        Suspect(
            file=hunk.file,
            start=hunk.start,
            end=hunk.end,
            reason=reason,
            fits=fits,
            hunk=hunk.number,
            group=hunks[0].number,
            action=hunk.action,
            removed=_excerpt(hunk.removed, hunk.above),
            added=_excerpt(hunk.added, hunk.above),
            left_out=len(hunk.removed[LINES:]) + len(hunk.added[LINES:]),
        )
        for hunk in hunks
    ]


def _excerpt(lines: Sequence[str], above: Sequence[str]) -> list[str]:
    # The lines are masked together and before the cut, since a key may span lines, and half a key is still a leak.
    cut = [line[: 5 * WIDTH] for line in (*above, *lines[: 3 * LINES])]
    masked = public("\n".join(cut)).split("\n")
    if len(masked) != len(cut):  # A key of several lines became one, so the hunk's first line cannot be found.
        masked = [*above, *public("\n".join(cut[len(above) :])).split("\n")]
    shown = masked[len(above) :][:LINES]
    return [line if len(line) <= WIDTH else f"{line[:WIDTH]}…" for line in shown] if lines else []
