"""What an evaluator is, and what it returns for one row."""

import hashlib
import json
from typing import Any, Protocol

from msgspec import Struct

from ragwhy.core.run import Row
from ragwhy.core.settings import Override

# These model settings decide whether a score arrives, but not what it is.
_NEUTRAL_SETTINGS = ("max_tokens", "timeout", "extra_headers")


class Rating(Struct, array_like=True):
    score: float | None
    reason: str = ""
    model: str = ""  # The model that answered, as its provider named it.


class Evaluator(Protocol):
    name: str  # It includes the version and the models. Scores are comparable only under the same name.
    metrics: tuple[str, ...]
    judges_all_at_once: bool  # Otherwise each metric is judged, and cached, separately.

    async def judge(self, row: Row, metrics: list[str]) -> dict[str, Rating]: ...


def what_changes_scores(override: Override) -> list[Any]:
    """The user's overrides that go into an evaluator's version. The list is empty under the defaults."""
    model_settings = {key: value for key, value in override.model_settings.items() if key not in _NEUTRAL_SETTINGS}
    parts = [override.instructions, override.extra_instructions, model_settings]
    return parts if any(parts) else []


def digest(parts: list[Any]) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:6]


def reference_for(row: Row) -> str | None:
    """The reference answers. Without any, the passages that are labelled as relevant stand in."""
    return (
        "\n".join([row.reference or "", *row.other_references]).strip("\n")
        or "\n".join(row.relevant_passages or ())
        or None
    )


def fixed_rating(row: Row, metric: str) -> Rating | None:
    """The rating if it needs no judge: an empty result scores 0, and a missing field leaves the metric unscored."""
    on_passages = metric.startswith("context")
    if row.error:
        return Rating(None, "the call failed")
    if not on_passages and row.answer is None:
        return Rating(None, "unmeasured: no answer was recorded")
    if row.contexts is None and (on_passages or metric == "faithfulness"):
        return Rating(None, "unmeasured: no passages were recorded")
    if metric in ("context_recall", "answer_correctness") and not reference_for(row):
        return Rating(None, "unmeasured: needs a reference or a labelled passage")
    if not on_passages and not (row.answer or "").strip():
        return Rating(0.0, "the answer is empty")
    if (on_passages or metric == "faithfulness") and not any(map(str.strip, row.contexts or ())):
        return Rating(0.0, "nothing was retrieved")
    return None
