"""The shapes in which teams record a run. Each hides something."""

from tests.lab.judge import judge
from tests.lab.pipeline import Outcome, Pipeline, Row

FIELDS = {
    "full": ("question", "answer", "reference", "contexts", "context_ids", "relevant_ids", "error"),
    "text": ("question", "answer", "reference", "contexts", "error"),
    "ids": ("question", "context_ids", "relevant_ids"),
    "scored": ("question", "answer", "reference", "contexts", "scores"),
}


def record(pipeline: Pipeline, view: str) -> list[Row]:
    rows = (_row(outcome, pipeline) for outcome in pipeline.outcomes)
    return [{name: row[name] for name in FIELDS[view]} for row in rows]


def _row(outcome: Outcome, pipeline: Pipeline) -> Row:
    return {
        "question": outcome.question.question,
        "answer": outcome.answer,
        "reference": outcome.question.reference,
        "contexts": [passage.text for passage in outcome.passages],
        "context_ids": [passage.id for passage in outcome.passages],
        "relevant_ids": dict.fromkeys(outcome.question.relevant_ids, 1.0),
        "error": outcome.error,
        "scores": judge(outcome, pipeline),
    }
