"""Ranks changed documents and golden sets by how many hurt questions show their text or their path."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import reduce
from operator import or_
from pathlib import PurePosixPath

from ragwhy.change.clues import Clues, Ranked
from ragwhy.change.hunks import GitChange, Hunk
from ragwhy.change.roles import role_of
from ragwhy.core.text import words

MOST_CHARACTERS = 6_000_000  # This budget for reading is shared among the hunks.
LEAST_ALIKE = 3  # So many files with the same edit were edited for one reason.
LEAST_PHRASES = 7  # A passage comes from a file if they have so many phrases in common.
CERTAIN = 12  # Data that accounts for every hurt question gets this score, which is above that of any edit of code.
_EXPECTED = {  # The kinds of cause that each action on a document can lead to.
    "added": ("new_documents", "duplicates"),
    "deleted": ("missing_documents",),
    "moved": ("missing_documents", "new_documents"),
    "edited": ("changed_facts", "damaged_text", "missing_documents", "new_documents"),
}

Phrase = tuple[str, ...]  # Five words in a row.


class _Side:
    """The passages that the hurt questions lost, or gained. A set of questions is a bit mask."""

    def __init__(self, passages: Iterable[list[str]], ids: Iterable[list[str]]) -> None:
        self.phrases, self.names = defaultdict[Phrase, int](int), defaultdict[str, int](int)
        for text, questions in _masks(passages).items():
            for phrase in _phrases(text):
                self.phrases[phrase] |= questions
        for name, questions in _masks(ids).items():
            for part in re.split(r"[/\\#:]", name):
                self.names[PurePosixPath(part).stem] |= questions

    def reached(self, phrases: set[Phrase]) -> int:
        """The questions with any of these phrases."""
        return reduce(or_, (self.phrases[phrase] for phrase in self.phrases.keys() & phrases), 0)

    def holds(self, path: str, text: str) -> int:
        """The questions with a passage from this file, matched by id or by several phrases, since one may be chance."""
        masks = Counter(self.phrases[phrase] for phrase in self.phrases.keys() & _phrases(text))
        named = self.names.get(PurePosixPath(path).stem, 0)
        return reduce(or_, (mask for mask, count in masks.items() if count >= LEAST_PHRASES), named)


def rank_documents(change: GitChange, hunks: list[Hunk], clues: Clues) -> list[Ranked]:
    """Hunks that do the same to files of one folder are ranked as one group."""
    if not hunks:
        return []
    lost = _Side((harm.lost for harm in clues.harms), (harm.lost_ids for harm in clues.harms))
    gained = _Side((harm.gained for harm in clues.harms), (harm.gained_ids for harm in clues.harms))
    share, per_file = MOST_CHARACTERS // (2 * len(hunks)), Counter(hunk.file for hunk in hunks)
    reach, edits = {}, {}
    for hunk in hunks:
        old, new = ("\n".join(lines)[:share] for lines in (hunk.removed, hunk.added))
        if hunk.action in ("added", "deleted"):
            reach[hunk] = gained.holds(hunk.file, new) if new else lost.holds(hunk.file, old)
            continue
        before, after = _phrases(old), _phrases(new)
        # A question counts only if it lost the edit's old words and gained its new ones; a reorder alone does not.
        left, came = lost.reached(before - after), gained.reached(after - before)
        reach[hunk] = left & came if before - after and after - before else left | came
        if clues.stage == "evaluation":  # A swapped reference has no new words, so all of the hunk's words count.
            reach[hunk] = lost.reached(before) | gained.reached(after)
        elif clues.kind in ("missing_documents", "new_documents", "duplicates"):  # Metadata can hide a document.
            side = lost if clues.kind == "missing_documents" else gained
            text = (change.text(hunk.file) or "") if per_file[hunk.file] < LEAST_ALIKE else ""
            reach[hunk] |= side.holds(hunk.old_file, old + "\n" + (text if len(text) < share else ""))
        # Edits count as the same if they change the same words, whatever their numbers.
        edits[hunk] = frozenset(re.sub(r"\d+", "0", word) for word in set(old.split()) ^ set(new.split()))
    alike, groups = Counter(edits.values()), defaultdict(list)
    for hunk in sorted(hunks, key=lambda hunk: -reach[hunk].bit_count()):
        path = PurePosixPath(hunk.file)
        pattern: object = path.parent if hunk.action == "added" else bool(reach[hunk])
        if hunk in edits and alike[edits[hunk]] >= LEAST_ALIKE:
            pattern = edits[hunk]
        groups[role_of(hunk.file), path.parent.parts[:1], hunk.action, pattern].append(hunk)
    return [_ranked(group, reduce(or_, map(reach.__getitem__, group)).bit_count(), clues) for group in groups.values()]


def _ranked(hunks: list[Hunk], reached: int, clues: Clues) -> Ranked:
    first, files = hunks[0], len({hunk.file for hunk in hunks})
    golden = role_of(first.file) == "golden"
    expected = clues.kind in (("golden_set_changed",) if golden else _EXPECTED[first.action])
    what = "the golden set was" if golden else "this file was" if files == 1 else f"{files} files were"
    reason = f"{what} {first.action}"
    score = (CERTAIN / 2 if golden else 0.5) if expected else 0.02
    if reached and golden == (clues.stage == "evaluation"):
        share = reached / len(clues.harms)
        score += CERTAIN * share * (1 if expected else 0.6)
        where = "references" if clues.stage == "evaluation" else "passages"
        reason += f", and the {where} of {reached} of {len(clues.harms)} hurt questions examined show it"
        return Ranked(tuple(hunks), score, reason, expected or share >= 0.25)
    if role_of(first.file) == "docs":
        return Ranked(tuple(hunks), 0, "it is documentation", False)
    return Ranked(tuple(hunks), score, reason, expected and golden)


def _masks(lists: Iterable[list[str]]) -> dict[str, int]:
    masks = defaultdict[str, int](int)
    for question, texts in enumerate(lists):
        for text in texts:
            masks[text] |= 1 << question
    return masks


def _phrases(text: str) -> set[Phrase]:
    terms = words(text)
    return set(zip(terms, terms[1:], terms[2:], terms[3:], terms[4:], strict=False))
