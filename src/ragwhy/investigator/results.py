"""What an investigation returns."""

from typing import Literal

from msgspec import Struct

from ragwhy.core.settings import Mode
from ragwhy.evidence import Cause, Change
from ragwhy.evidence.results import Opinion
from ragwhy.gate import Gate
from ragwhy.gate.results import FORMAT_VERSION
from ragwhy.llm.budget import Usage


class Replay(Struct, kw_only=True):
    findings: list[str] = []
    culprits: list[str] = []  # The settings that were proved to do harm.
    cleared: list[str] = []  # The settings that changed too, and did none.
    calls: int = 0  # The questions that the app was asked.
    budget: int  # The limit on runs if hunks are undone, and otherwise on calls.
    runs: int | None = None  # The runs of the app. They are reported only if hunks are undone.


class Fix(Struct):
    """A patch that was tested. `written` is a model's, `value` moves one number, and `reversal` undoes the hunks."""

    kind: Literal["written", "value", "reversal"]
    summary: str  # What it is, and how it was tested.
    diff: str = ""  # Against the head, for `git apply`. It is empty if it would hold a credential.


class Investigation(Struct, kw_only=True):
    format_version: int = FORMAT_VERSION
    gate: Gate
    causes: list[Cause] = []  # Root causes only, the strongest first.
    leads: list[Cause] = []  # These would be the causes, if an inconclusive drop is real.
    symptoms: list[Change] = []
    bystanders: list[Change] = []
    hints: list[str] = []
    replay: Replay | None = None
    fix: Fix | None = None
    patch: str | None = None  # The file that holds the fix, if one was proved and asked for.
    apply: str | None = None  # The command that applies it from the working folder.
    summary: str = ""  # A model writes this when there are several diagnoses.
    question: str | None = None  # What the user asked with --ask.
    answer: Opinion | None = None
    mode: Mode = "workflow"
    model: str | None = None  # It is None unless a model answered.
    usage: Usage | None = None
    notices: list[str] = []
