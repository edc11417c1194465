"""One view of what any command concluded."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ragwhy.evidence import Cause
from ragwhy.gate import Gate
from ragwhy.investigator import Investigation

Result = Gate | Investigation | Mapping[str, float] | None


@dataclass
class Score:
    name: str
    figures: dict[str, float]  # the value and, from a gate, the baseline and the delta
    status: str | None = None


@dataclass
class Outcome:
    commit: str | None
    scores: list[Score]
    gate: Gate | None = None
    causes: list[Cause] = field(default_factory=list)

    @classmethod
    def of(cls, result: Result, commit: str | None) -> "Outcome":
        causes: list[Cause] = []
        if isinstance(result, Investigation):
            causes = result.causes
            result = result.gate
        in_ci = os.getenv("GITHUB_SHA") or os.getenv("CI_COMMIT_SHA")
        if not isinstance(result, Gate):
            means = [Score(name, {"value": mean}) for name, mean in (result or {}).items() if math.isfinite(mean)]
            return cls(commit or in_ci, means)
        scores = [
            Score(
                metric.name, {"value": metric.head, "baseline": metric.baseline, "delta": metric.delta}, metric.status
            )
            for metric in result.metrics
        ]
        return cls(commit or result.head.commit or in_ci, scores, result, causes)

    @property
    def texts(self) -> dict[str, Any]:
        """The parts that may quote the user's questions, passages, tags or paths."""
        if self.gate is None:
            return {}
        return {"reasons": self.gate.reasons, "causes": self.causes, "head": self.gate.head}
