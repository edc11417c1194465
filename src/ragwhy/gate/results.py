"""What the gate returns. `--json` prints these objects as they are."""

from typing import Literal

from msgspec import Struct

from ragwhy.core.run import Run, Spending
from ragwhy.metrics import Stage

FORMAT_VERSION = 1

Status = Literal["fail", "inconclusive", "ok", "improved"]
State = Literal["stable", "silent", "visible", "generation_only", "retrieval_only", "pipeline"]


class RunInfo(Struct):
    source: str
    sha256: str
    rows: int
    label: str | None = None
    commit: str | None = None
    sampled_from: int = 0  # The number of questions before `--sample` chose some.

    @classmethod
    def of(cls, run: Run) -> "RunInfo":
        return cls(run.source, run.sha256, len(run.rows), run.label, run.commit, run.sampled_from)


class MetricChange(Struct, kw_only=True):
    name: str
    stage: Stage
    baseline: float
    head: float
    delta: float  # Head minus baseline, whichever direction is better.
    low: float | None = None  # With `high`, the 95% interval of `delta`.
    high: float | None = None
    status: Status = "ok"
    reason: str = ""  # Why it failed or is inconclusive.
    gated: bool = True
    higher_is_better: bool = True
    questions: int = 0  # How many have this score in both runs.
    better: int = 0
    worse: int = 0
    p_value: float | None = None  # Of the drop, corrected for the number of tests.
    tag: str | None = None
    scale: float = 1.0  # The score's highest value, such as 5 or 100.

    @property
    def drop(self) -> float:
        return -self.delta if self.higher_is_better else self.delta

    @property
    def share(self) -> float:
        """The drop, as a share of the scale."""
        return self.drop / self.scale

    def fail(self, reason: str) -> None:
        self.status, self.reason = "fail", reason


class QuestionChange(Struct):
    """A question that got better or worse."""

    id: str
    question: str
    changes: dict[str, tuple[float, float]]  # Each metric's baseline and head score, the largest change first.
    tags: list[str] = []
    stage: Stage | None = None  # Where a hurt question first went wrong.
    inputs: str = ""  # A short description of its other inputs.


class Gate(Struct, kw_only=True):
    format_version: int = FORMAT_VERSION
    passed: bool
    state: State
    reasons: list[str]  # Why it failed.
    metrics: list[MetricChange]
    slices: list[MetricChange] = []  # The gated metrics within each tag.
    hurt: list[QuestionChange] = []
    helped: int | None = None  # How many questions got better, on the metrics that define `hurt`.
    questions: int
    measured: int | None = None  # How many questions have a gated score in both runs.
    new_questions: list[str] = []
    skipped_questions: list[str] = []
    unmeasured: dict[str, str] = {}  # For each metric that could not be computed, the fields that it needs.
    spent: Spending | None = None  # On the app's models, if ragwhy ran the app and recorded its calls.
    notices: list[str]
    baselines: list[RunInfo]
    head: RunInfo

    @property
    def golden_size(self) -> int:
        return max(self.head.sampled_from, self.questions + len(self.new_questions) + len(self.skipped_questions))

    @property
    def inconclusive(self) -> list[MetricChange]:
        return [metric for metric in self.metrics if metric.status == "inconclusive"]


class Diff(Struct, kw_only=True):
    format_version: int = FORMAT_VERSION
    metrics: list[str]
    regressed: int
    improved: int
    unchanged: int
    hurt: list[QuestionChange]
    helped: list[QuestionChange]
    notices: list[str]
