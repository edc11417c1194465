"""The `judge` evaluator: five scores, each with a reason, from one request for each row."""

import json
from functools import cache
from typing import Any

from pydantic import BaseModel, Field, create_model
from pydantic_ai.models import Model

from ragwhy.core.run import Row
from ragwhy.core.settings import Override
from ragwhy.core.text import clip
from ragwhy.judges.judgement import Rating, digest, reference_for, what_changes_scores
from ragwhy.llm.agents import SPECS, answers_by_tool, build_agent, read_spec

PASSAGE_CHARACTERS = 24_000  # This is for all of a row's passages together.
TEXT_CHARACTERS = 12_000
CLOSING_INSTRUCTION = "Use the final_result tool now, with JSON arguments."
_METRICS = ("faithfulness", "answer_relevancy", "context_precision", "context_recall", "answer_correctness")
_WITH_CLAIMS = ("faithfulness", "answer_correctness")
_MOST_CLAIMS = 5


class Grade(BaseModel):
    reason: str = Field(json_schema_extra={"maxLength": 120})
    grade: int = Field(ge=0, le=4)


class Claims(BaseModel):
    claims: list[str] = []


class GradeOfClaims(Grade, Claims):
    pass  # Pydantic lists the last base's fields first, so the model quotes the claims before it grades them.


class OneCallJudge:
    judges_all_at_once = True

    def __init__(self, model: Model, model_name: str, override: Override, only_claims: bool = False) -> None:
        self.metrics: tuple[str, ...] = _WITH_CLAIMS if only_claims else _METRICS
        spec, self._closing = read_spec("judge"), CLOSING_INSTRUCTION
        if not answers_by_tool(model, override):  # The prompt must not ask for a tool that the model lacks.
            lines = str(spec.instructions).splitlines()
            spec.instructions, self._closing = "\n".join(line for line in lines if "final_result" not in line), ""
        self._agent = build_agent(spec, model, override)
        self.name = f"judge {_version(override)} with {model_name}"

    async def judge(self, row: Row, metrics: list[str]) -> dict[str, Rating]:
        prompt, clipped = _prompt(row, self._closing)
        result = await self._agent.run(prompt, output_type=_grades(tuple(metrics)))
        return {name: Rating(grade.grade / 4, _reason(grade) + clipped) for name, grade in result.output}


def _reason(grade: Grade) -> str:
    claims = "; ".join(f'"{clip(claim, 160)}"' for claim in getattr(grade, "claims", ())[:_MOST_CLAIMS])
    return f"{grade.reason.rstrip('.')}: {claims}" if claims else grade.reason


def _version(override: Override) -> str:
    """A digest of all that the model is sent, except the row's own text. The instructions describe the reply's form."""
    instructions = (SPECS / "judge.yaml").read_text(encoding="utf-8")
    example, _ = _prompt(Row("?", answer="?", contexts=["?"], reference="?"), CLOSING_INSTRUCTION)
    return digest([instructions, example, PASSAGE_CHARACTERS, TEXT_CHARACTERS, *what_changes_scores(override)])


def _prompt(row: Row, closing: str) -> tuple[str, str]:
    """The prompt, and a remark on what was clipped to fit it."""
    passages = row.contexts or []
    limit = _passage_limit([len(passage) for passage in passages])
    texts = {"reference": reference_for(row), "answer": row.answer}
    payload = {"question": row.question, "passages": [passage[:limit] for passage in passages]}
    payload |= {name: text[:TEXT_CHARACTERS] for name, text in texts.items() if text}
    clipped = " (passages were clipped)" * any(len(passage) > limit for passage in passages)
    clipped += "".join(f" (the {name} was clipped)" for name, t in texts.items() if len(t or "") > TEXT_CHARACTERS)
    return f"{json.dumps(payload, ensure_ascii=False)}\n\n{closing}".rstrip(), clipped


@cache
def _grades(metrics: tuple[str, ...]) -> type[BaseModel]:
    fields: dict[str, Any] = {name: GradeOfClaims if name in _WITH_CLAIMS else Grade for name in metrics}
    return create_model("Grades", **fields)


def _passage_limit(lengths: list[int]) -> int:
    """The length at which to cut passages so that all fit. Short ones leave their unused room to the long ones."""
    left = PASSAGE_CHARACTERS
    for taken, length in enumerate(sorted(lengths)):
        if length > (share := left // (len(lengths) - taken)):
            return share
        left -= length
    return PASSAGE_CHARACTERS
