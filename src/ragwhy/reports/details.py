"""What a page shows beyond the result: the questions themselves, and a chart for each cause."""

from typing import Literal

from msgspec import Struct

from ragwhy.evidence import Kind
from ragwhy.evidence.results import Chart
from ragwhy.metrics import Stage

QUESTIONS = 10_000  # the most that a page lists


class Field(Struct, omit_defaults=True):
    name: str  # This is a field of a call or of a row, or "parameters.NAME".
    values: list[str]  # These are the baseline's and the head's, or one if they are equal or only one run has it.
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
    gain: float = 0.0  # the mean over the metrics that decided the gate
    changes: dict[str, tuple[float, float]] = {}
    reference: str | None = None
    answers: tuple[str | None, str | None] = (None, None)
    errors: tuple[str | None, str | None] = (None, None)
    old: list[int] | None = []  # indexes into the table of passages; empty where nothing changed, None if not recorded
    new: list[int] | None = []
    ranks: tuple[list[int], list[int]] | None = None  # of `old` and `new`, where passages are left out
    twins: dict[int, int] = {}  # a head passage -> the baseline passage that it is a version of
    reasons: dict[str, tuple[str, str]] = {}
    calls: list[ShownCall] = []
    call_count: int = 0  # This includes the calls that are left out.
    inputs: str = ""  # in a few words, to tell rows with one question apart
    fields: list[Field] = []  # the inputs in full, and the expected documents


class Scores(Struct):
    """One metric, in the order of the questions."""

    sign: int  # 1 where higher is better
    values: list[tuple[float, float] | None]  # baseline, head


class Details(Struct):
    questions: list[Question] = []
    passages: list[tuple[str, str]] = []  # name, text
    charts: dict[Kind, Chart] = {}
    left_out: list[str] = []
    scores: dict[str, Scores] = {}
