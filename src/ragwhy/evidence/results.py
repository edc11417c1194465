"""The results of an investigation's measurements: causes, their examples and their suspects."""

from typing import Literal

from msgspec import Struct

from ragwhy.metrics import Stage

Kind = str  # The name of a probe, or "other".
Status = Literal["confirmed", "refuted", "unproved", "untested"]
Confidence = Literal["low", "medium", "high"]


class Example(Struct):
    id: str
    question: str
    note: str
    before: str = ""
    after: str = ""


class Chart(Struct):
    title: str
    bars: list[tuple[str, float, float]]  # Each has a label, the baseline's value and the head's.


class Rival(Struct):
    """Another kind that fits too."""

    kind: Kind
    test: str  # What would tell the two apart.


class Opinion(Struct):
    """A model's own words. The rows, quotations and hunks that it cites were checked; its reasoning was not."""

    kind: Kind
    explanation: str
    fix: str = ""
    quotes: list[Example] = []  # Each note is a quotation from that row.
    hunks: list[int] = []  # The numbers of the hunks that the model suspects, the likeliest first.
    still_right: bool = False  # The model says that the quoted answers are right, and only worded differently.
    together: bool = False  # The model says that its hunks do the harm only together.
    symptoms: list[Kind] = []  # The model says that these causes only follow from another.


class Experiment(Struct):
    status: Status
    result: str


class Suspect(Struct, kw_only=True):
    """A hunk of the change that may be behind a cause. Lines are the head's, and secrets in its text are masked."""

    file: str
    start: int
    end: int
    status: Literal["suspected", "confirmed"] = "suspected"
    reason: str = ""
    fits: bool = True  # Some evidence links the hunk to the cause.
    hunk: int  # Its number in the change.
    group: int = 0  # Hunks that make up one fault share this value, which is the number of the first of them.
    action: Literal["edited", "added", "deleted", "moved"] = "edited"  # What happened to the file.
    removed: list[str] = []
    added: list[str] = []
    left_out: int = 0  # The number of lines of a very long hunk that were omitted from `removed` and `added`.


class Cause(Struct, kw_only=True):
    stage: Stage
    kind: Kind
    confidence: Confidence
    summary: str
    evidence: list[str] = []
    chart: Chart | None = None  # It draws the counts that the summary and the evidence quote.
    examples: list[Example] = []
    fix: str
    questions: list[str] = []  # The ids of the hurt questions that it accounts for.
    runner_up: Rival | None = None
    signed: bool = False  # The rows show the signs that are typical of the kind.
    source: Literal["measured", "model"] = "measured"  # Whether a probe or a model chose the kind.
    checked: int = 0  # The number of rows on which a model's hypothesis was tested.
    opinion: Opinion | None = None
    experiment: Experiment | None = None  # It is set only under --replay.
    outside: list[str] = []  # Differences between the runs that are no part of the change, such as a package.
    suspects: list[Suspect] = []  # The likeliest comes first. There are none unless the change is known.

    @property
    def proved_hunks(self) -> list[Suspect]:
        return [suspect for suspect in self.suspects if suspect.status == "confirmed"]


class Change(Struct):
    """Something that differs between the runs and is not a root cause."""

    stage: Stage
    kind: Kind
    summary: str


class Evidence(Struct, kw_only=True):
    causes: list[Cause] = []
    symptoms: list[Change] = []
    bystanders: list[Change] = []
    hurt: dict[str, Stage | None] = {}  # By question id, the stage at which it first went wrong.
    hints: list[str] = []  # Doubts, settings that differ, and fields that would tell more.
