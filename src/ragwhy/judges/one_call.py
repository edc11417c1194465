"""The `judge` evaluator: five scores, each with a reason, from one request a row."""

import hashlib
import json

from pydantic import BaseModel, Field, create_model
from pydantic_ai.models import Model

from ragwhy.judges.judgement import Cell, reference_for
from ragwhy.models import SPECS, load_agent
from ragwhy.run import Row

PASSAGE_CHARACTERS = 24_000  # for all of a row's passages together
TEXT_CHARACTERS = 12_000


class Grade(BaseModel):
    reason: str = Field(json_schema_extra={"maxLength": 120})
    grade: int = Field(ge=0, le=4)


class OneCallJudge:
    metrics: tuple[str, ...] = (
        "faithfulness",
        "answer_relevancy",
        "context_precision",
        "context_recall",
        "answer_correctness",
    )

    def __init__(self, model: Model, model_name: str) -> None:
        self._agent = load_agent("judge", model)
        prompt = hashlib.sha256((SPECS / "judge.yaml").read_text(encoding="utf-8").encode()).hexdigest()[:6]
        self.name = f"judge {prompt} with {model_name}"
        self._outputs: dict[tuple[str, ...], type[BaseModel]] = {}

    def requests(self, row: Row, metrics: list[str]) -> list[list[str]]:
        return [metrics]

    async def judge(self, row: Row, metrics: list[str]) -> dict[str, Cell]:
        passages = row.contexts or []
        room = _room([len(passage) for passage in passages])
        texts = {"reference": reference_for(row), "answer": row.answer}
        given = {"question": row.question, "passages": [passage[:room] for passage in passages]}
        given |= {name: text[:TEXT_CHARACTERS] for name, text in texts.items() if text}
        clipped = " (passages were clipped)" * any(len(passage) > room for passage in passages)
        clipped += "".join(f" (the {name} was clipped)" for name, t in texts.items() if len(t or "") > TEXT_CHARACTERS)
        prompt = f"{json.dumps(given, ensure_ascii=False)}\n\nUse the final_result tool now, with JSON arguments."
        result = await self._agent.run(prompt, output_type=self._output(tuple(metrics)))
        return {name: Cell(found.grade / 4, found.reason + clipped) for name, found in result.output}

    def _output(self, metrics: tuple[str, ...]) -> type[BaseModel]:
        if metrics not in self._outputs:
            self._outputs[metrics] = create_model("Grades", **dict.fromkeys(metrics, Grade))  # type: ignore[call-overload]
        return self._outputs[metrics]


def _room(lengths: list[int]) -> int:
    """The longest that a passage may be for all to fit. Short ones leave their spare room to the long."""
    left = PASSAGE_CHARACTERS
    for taken, length in enumerate(sorted(lengths)):
        if length > (share := left // (len(lengths) - taken)):
            return share
        left -= length
    return PASSAGE_CHARACTERS
