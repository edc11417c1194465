"""The input and output of the hunk ranker: what the runs showed about a cause, and a hunk's score."""

from typing import NamedTuple

from msgspec import Struct

from ragwhy.change.hunks import Hunk


class Measure(NamedTuple):
    """A size that differs between the runs."""

    name: str  # The name must be plural, such as "the lists".
    before: float
    after: float
    is_typical: bool = True  # This kind of cause is expected to change this size.


class Harm(Struct):
    """What differs for one hurt question."""

    lost: list[str] = []  # The passages, or the reference, that only the baseline has.
    gained: list[str] = []
    lost_ids: list[str] = []
    gained_ids: list[str] = []


class Clues(Struct):
    kind: str
    stage: str
    measures: list[Measure] = []
    harms: list[Harm] = []
    answer_words: frozenset[str] = frozenset()  # They are common in the hurt answers, and were rare before.
    errors: list[str] = []
    words: str = ""  # The cause's description, whose words a hunk may share.


class Ranked(NamedTuple):
    """A scored hunk, or a group of hunks that make up one fault, with the likeliest hunk first."""

    hunks: tuple[Hunk, ...]
    score: float
    reason: str
    fits: bool  # Some evidence links it to the cause.
