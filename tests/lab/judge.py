"""A simulated judge: the truth, blurred, under RAGAS's four names."""

import random

from tests.lab.phrases import PHRASES
from tests.lab.pipeline import Outcome, Pipeline
from tests.lab.truth import truth

Scores = dict[str, float | None]


def judge(outcome: Outcome, pipeline: Pipeline) -> Scores:
    real, name = truth(outcome), outcome.question.id
    declined = "refusals" in outcome.flaws or PHRASES[pipeline.config.language].decline in (outcome.answer or "")
    invented = outcome.flaws & {"unsupported_claims", "malformed_answers"}
    ideal = {
        "faithfulness": 0.2 if declined else 0.45 if invented else 0.92,
        "answer_relevancy": 0 if declined else 0.9 if real.answer else 0.55 if outcome.flaws else 0.7,
        "context_precision": real.evidence_rank,
        "context_recall": real.evidence,
    }
    taste, mood = random.Random(name), random.Random(f"{pipeline.config.seed}:judge:{name}")
    blurred = {metric: value + taste.gauss(0, 0.06) + mood.gauss(0, 0.05) for metric, value in ideal.items()}
    scores = pipeline.through("judge", {metric: _clip(value) for metric, value in blurred.items()}, outcome)
    return {metric: None if mood.random() < 0.01 else round(_clip(value), 3) for metric, value in scores.items()}


def _clip(value: float) -> float:
    return min(1.0, max(0.0, value))
