"""The part of a trace that only the HTML page uses: the questions, their passages, and a chart for each cause."""

from typing import Literal

from msgspec import Struct

from ragwhy.evidence import Kind
from ragwhy.evidence.results import Chart
from ragwhy.metrics import Stage

QUESTIONS = 10_000  # The most that a page lists.


class Field(Struct, omit_defaults=True):
    name: str  # This is a field of a call or of a row, or "parameters.NAME".
    values: list[str]  # The baseline's value and the head's; just one if they are equal or only one run has it.
    differs: bool = False


class ShownCall(Struct, omit_defaults=True):
    """One call to a model, in both runs unless `only` names one."""

    number: int
    title: str
    fields: list[Field]
    only: Literal["baseline", "head"] | None = None
    first: bool = False  # The runs first differ at this call.


class Question(Struct, omit_defaults=True):
    """Where a question was asked several times, its texts are those of the repeat that fared worst."""

    id: str
    text: str
    tags: list[str] = []
    outcome: Literal["hurt", "helped", "same"] = "same"
    stage: Stage | None = None
    gain: float = 0.0  # The mean change of the metrics that decided the gate.
    changes: dict[str, tuple[float, float]] = {}
    reference: str | None = None
    answers: tuple[str | None, str | None] = (None, None)
    errors: tuple[str | None, str | None] = (None, None)
    # These index `Details.passages`. They are empty if nothing changed, and None if the run recorded no passages.
    old: list[int] | None = []
    new: list[int] | None = []
    ranks: tuple[list[int], list[int]] | None = None  # The ranks of `old` and `new`, if some passages are omitted.
    twins: dict[int, int] = {}  # Maps a head passage to the baseline passage that it is a version of.
    reasons: dict[str, tuple[str, str]] = {}
    calls: list[ShownCall] = []
    call_count: int = 0  # This includes the calls that are left out.
    inputs: str = ""  # A short summary, which tells apart rows that have the same question.
    fields: list[Field] = []  # The inputs in full, and the expected documents.


class Scores(Struct):
    """One metric, in the order of the questions."""

    sign: int  # It is 1 if higher is better, and otherwise -1.
    values: list[tuple[float, float] | None]  # Each is the baseline's score and the head's.


class Details(Struct):
    questions: list[Question] = []
    passages: list[tuple[str, str]] = []  # Each is a name and a text.
    charts: dict[Kind, Chart] = {}
    left_out: list[str] = []
    scores: dict[str, Scores] = {}
