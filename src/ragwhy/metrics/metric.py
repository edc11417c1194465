"""What the gate needs to know about a metric."""

from typing import Literal

from msgspec import Struct

Stage = Literal["retrieval", "generation", "pipeline", "evaluation"]


class Metric(Struct, frozen=True):
    name: str
    stage: Stage
    needs: str = ""  # The fields that a run must have for it.
    gated: bool = True
    sampled: bool = True  # It varies between reruns, so only a significant drop counts.
    higher_is_better: bool = True
    imported: bool = False
    direction_known: bool = True  # False for a user's column whose name does not say which way is better.
    step: float = 0.05  # The least change that makes one question count as better or worse.
    scale: float = 1.0  # Its highest value. Every tolerance is multiplied by this.

    @property
    def sign(self) -> int:
        return 1 if self.higher_is_better else -1

    @property
    def worst(self) -> float:
        return 0.0 if self.higher_is_better else self.scale
