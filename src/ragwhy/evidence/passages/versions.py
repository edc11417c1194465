"""Sorts the head's passages by how they differ from their twins, with the patterns that only show across many."""

from collections import Counter

from msgspec import Struct

from ragwhy.core.text import squash
from ragwhy.evidence.case import Case
from ragwhy.evidence.finding import FEW, share
from ragwhy.evidence.passages.edits import Edit, Relation
from ragwhy.evidence.passages.twins import Twin

Twins = dict[str, Twin]  # By the head's passage.

CLIPPED, MASKED = "clipped short", "words masked"
LEAST_CLIPPED, LEAST_ALIKE = 3, 5  # Fewer passages than these may share a pattern by chance.
NEARLY_ALL = 0.85
# Placeholders such as [REDACTED] are compared by letters 2 to 5: alignment may trim the first, and digits may follow.
PLACEHOLDER_CORE = slice(1, 5)


class Versions(Struct):
    """The head's passages that replace a baseline passage, grouped by how they differ from it."""

    same: Twins
    recut: Twins
    damaged: Twins
    edited: Twins
    passages: int  # The number of distinct passages in the examined lists.

    def prominence(self, twins: Twins) -> float:
        """From 0 to 1, how large this group is beside the others. Any fault puts a few passages in the wrong group."""
        others = len(self.damaged) + len(self.edited) - len(twins) + len(self.recut) / 2
        return share(len(twins), len(twins) + (1 + others) / FEW)


def sort_versions(case: Case) -> Versions:
    groups: dict[Relation, Twins] = {"same": {}, "recut": {}, "damaged": {}, "edited": {}}
    for pair in case.examined:
        for passage in pair.new:
            twin = case.twin(pair, passage)
            # A passage counts as edited only if the same question retrieved the old version, to rule out chance.
            if twin and (twin.edit.relation != "edited" or twin.old in pair.old):
                groups[twin.edit.relation][passage] = twin

    def regroup(twins: Twins, edit: Edit) -> None:
        for passage, twin in list(twins.items()):
            del groups[twin.edit.relation][passage]
            groups[edit.relation][passage] = Twin(twin.old, edit, twin.replaced)

    same, recut, damaged, edited = groups.values()
    # Larger chunks each gain different text, whereas an added label or footer always starts with the same word.
    extended = {passage: twin for passage, twin in recut.items() if twin.edit.how == "extended"}
    additions = (squash(new).replace(squash(twin.old), "") for new, twin in extended.items())
    first_words = Counter(word for addition in additions for word in addition.split()[:1])
    if max(first_words.values(), default=0) >= max(LEAST_ALIKE, NEARLY_ALL * len(recut)):
        regroup(extended, Edit("same", "an added label or footer"))
    # Smaller chunks start anywhere, but clipped ones all keep their start.
    if sum(twin.edit.how == "end cut" for twin in recut.values()) >= max(LEAST_CLIPPED, NEARLY_ALL * len(recut)):
        regroup(recut, Edit("damaged", CLIPPED))
    # New facts differ from each other, but a placeholder is the same every time.
    swaps = {swap for twin in edited.values() for swap in twin.edit.swaps}
    placeholders = Counter(new[PLACEHOLDER_CORE] for old, new in swaps if old and not new.isdigit())
    if max(placeholders.values(), default=0) >= max(LEAST_ALIKE, len(swaps) / 2):
        regroup(edited, Edit("damaged", MASKED))
    return Versions(same, recut, damaged, edited, len({passage for pair in case.examined for passage in pair.new}))
