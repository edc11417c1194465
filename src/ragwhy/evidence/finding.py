"""What a probe is and what it returns, with the helpers that probes use to word their findings."""

import re
from collections.abc import Callable, Iterable
from enum import IntEnum
from typing import NamedTuple

from msgspec import Struct
from rapidfuzz.distance import Prefix

from ragwhy.core.conversation import caption
from ragwhy.core.overlap import Array, Mask
from ragwhy.core.text import clip, squash
from ragwhy.evidence.case import Case, Pair
from ragwhy.evidence.results import Chart, Example, Kind
from ragwhy.metrics import Stage

EXCERPT = 200  # An example shows so many characters of each text.
BARS = 6  # A chart has at most so many bars.
FEW = 3  # Fewer questions or passages than this show no pattern.
# The weights of an observation that contradicts a kind: WEAK if that fault can produce it too, STRONG if it cannot.
WEAK, STRONG = 0.5, 2


class Specificity(IntEnum):
    """How much a finding says about its origin. Of two findings that explain the same loss, the more specific wins."""

    REMAINDER = 0  # It only says that something changed, so it gets what nothing else fits.
    PATTERN = 1  # It sets the hurt questions apart, but it is typical of no kind.
    INDIRECT = 2  # It is typical of one kind, but another fault of the stage can produce it too.
    DIRECT = 3  # The rows show the fault itself.


class Finding(Struct, kw_only=True, eq=False):
    """A change that a probe saw. The attribution decides whether it is a cause."""

    mask: Mask  # The pairs that show it, including those that improved, so that random gains offset random losses.
    summary: str
    evidence: list[str] = []
    chart: Chart | None = None
    example: Callable[[Pair], Example] | None = None  # The default tells what became of the pair's key passage.
    fit: float = 1.0  # From 0 to 1, the share of the observed differences that are typical of the probe's kind.
    fix: str = ""  # This overrides the probe's advice.
    losses: list[Array] = []  # These override the stage's losses.
    needs: Mask | None = None  # Once retrieval has fallen, only these pairs count as support for the finding.
    specificity: Specificity | None = None  # This overrides the probe's specificity.


Find = Callable[[Case], Iterable[Finding]]


class Probe(NamedTuple):
    kind: Kind
    stage: Stage
    specificity: Specificity
    description: str
    fix: str
    test: str  # What would confirm or rule out the kind.
    find: Find


REGISTERED: dict[Kind, Probe] = {}


def probe(stage: Stage, fix: str, test: str, specificity: Specificity = Specificity.DIRECT) -> Callable[[Find], Find]:
    """Register a probe. The function's name is the kind, and its docstring describes that kind."""

    def register(find: Find) -> Find:
        REGISTERED[find.__name__] = Probe(find.__name__, stage, specificity, find.__doc__ or "", fix, test, find)
        return find

    return register


def example(pair: Pair, note: str, before: str = "", after: str = "") -> Example:
    """The question comes with its inputs, since those are all that tells two follow-up questions apart."""
    inputs = caption(pair.before.inputs or pair.after.inputs)
    question = f"{pair.before.question} [{inputs}]" if inputs else pair.before.question
    return Example(pair.id, question, note, *excerpts(before, after, EXCERPT))


def excerpts(old: str, new: str, width: int) -> tuple[str, str]:
    """Two texts cut to a width. If their first difference would be out of sight, both start shortly before it."""
    old, new, lead = squash(old), squash(new), width // 3
    if old != new and (same := Prefix.similarity(old, new)) > 2 * lead:
        start = old.find(" ", same - lead, same - 1) + 1 or same - lead
        old, new = f"…{old[start:]}", f"…{new[start:]}"
    return clip(old, width), clip(new, width)


def answers(note: str) -> Callable[[Pair], Example]:
    """Examples that show both answers."""
    return lambda pair: example(pair, note, pair.old_answer, pair.new_answer or "(empty)")


def without_numbers(message: str) -> str:
    """A message without the words that hold digits, since request ids and timings differ from call to call."""
    return re.sub(r"\b\w*\d\w*", "", message)


def count(number: float, noun: str) -> str:
    return f"{number:g} {noun}{'' if number == 1 else 's'}"


def out_of(case: Case, mask: Mask, whole: Mask, noun: str) -> str:
    return f"{case.questions(mask)} of {count(case.questions(whole), noun)}"


def count_lists(case: Case, pairs: Iterable[Pair]) -> str:
    """Such as "12 of 64 lists". In a large run, not all lists were examined, and the wording says so."""
    if case.list_changed.sum() > len(case.examined):
        return out_of(case, case.mask(pairs), case.mask(case.examined), "examined list")
    return out_of(case, case.mask(pairs), case.worked, "list")


def newly(title: str, label: str, part: int, whole: int) -> Chart:
    """A chart of something new: `part` of `whole` items have the label in the head, and none in the baseline."""
    return Chart(title, [(label, 0, part), ("the others", whole, whole - part)])


def share(part: float, whole: float) -> float:
    return float(part / whole) if whole > 0 else 0.0


def fit_from(fitting: float, contrary: float) -> float:
    """A value for `Finding.fit`, from the counts of observations that fit the kind and that contradict it."""
    return share(fitting, fitting + contrary)
