"""What the measurements conclude."""

from typing import Literal

from msgspec import Struct

from ragwhy.metrics import Stage

Kind = str  # the name of a module in `probes`, or "other"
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
    bars: list[tuple[str, float, float]]  # label, baseline, head


class Rival(Struct):
    """Another kind that fits too."""

    kind: Kind
    test: str  # what would tell the two apart


class Opinion(Struct):
    """A model's own words. The rows, quotations and hunks that it cites were checked; its reasoning was not."""

    kind: Kind
    explanation: str
    fix: str = ""
    quotes: list[Example] = []  # each note is a quotation from that row
    hunks: list[int] = []  # its suspects, likeliest first
    still_right: bool = False  # it holds the quoted answers to be right, in other words
    together: bool = False  # it holds that its hunks do the harm only together
    symptoms: list[Kind] = []  # the causes that it holds to follow from another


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
    fits: bool = True  # something about it points at the cause
    hunk: int  # its number in the change
    group: int = 0  # the same for hunks that stand for one fault: the first one's number
    action: Literal["edited", "added", "deleted", "moved"] = "edited"  # what happened to the file
    removed: list[str] = []
    added: list[str] = []
    left_out: int = 0  # the lines of a very long hunk that `removed` and `added` lack


class Cause(Struct, kw_only=True):
    stage: Stage
    kind: Kind
    confidence: Confidence
    summary: str
    evidence: list[str] = []
    chart: Chart | None = None  # of the counts that the summary and the evidence quote
    examples: list[Example] = []
    fix: str
    questions: list[str] = []  # the ids of the hurt questions that it accounts for
    runner_up: Rival | None = None
    signed: bool = False  # the kind's own signature was measured
    source: Literal["measured", "model"] = "measured"  # who chose the kind
    checked: int = 0  # the rows on which a model's hypothesis was tested
    opinion: Opinion | None = None
    experiment: Experiment | None = None  # only under --replay
    outside: list[str] = []  # what differs around the runs, and is no part of the change
    suspects: list[Suspect] = []  # likeliest first; only where the change is known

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
    hurt: dict[str, Stage | None] = {}  # question id -> where it first went wrong
    hints: list[str] = []  # settings that differ, and fields that would tell more
