"""The Pydantic AI agents that the spec files in agents/ declare."""

from pathlib import Path
from typing import Any, TypeVar

import pydantic_ai
from msgspec import structs
from pydantic import BaseModel, Field
from pydantic_ai import Agent

from ragwhy.evidence import Cause, Kind
from ragwhy.investigator.results import Investigation, Usage
from ragwhy.metrics import Stage
from ragwhy.tracing import describe, step

pydantic_ai.BANNER_ENABLED = False  # it would start a version check

Output = TypeVar("Output", bound=BaseModel)

_SHIPPED = Path(__file__).with_name("specs")
SPECS = _SHIPPED if _SHIPPED.is_dir() else Path(__file__).parents[3] / "agents"  # an editable install has no copy


class Diagnosis(BaseModel):
    kind: Kind
    explanation: str = Field(description="One or two sentences: what the hurt questions have in common.")


class Summary(BaseModel):
    summary: str


class Team:
    def __init__(self, model: str, found: Investigation) -> None:
        self.model, self.found = model, found

    async def diagnose(self, stage: Stage, measured: list[Cause]) -> list[Cause]:
        spec = stage if stage in ("retrieval", "generation") else "pipeline"
        if (said := await self._ask(spec, Diagnosis, _brief(measured))) is None:
            return measured
        dissent = "" if said.kind == measured[0].kind else f"It suspects {said.kind} instead. "
        return [structs.replace(measured[0], commentary=dissent + said.explanation), *measured[1:]]

    async def summarise(self, causes: list[Cause]) -> str:
        said = await self._ask("summary", Summary, _brief(causes))
        return said.summary if said else ""

    async def _ask(self, spec: str, output_type: type[Output], prompt: str) -> Output | None:
        try:
            with step(spec, "agent", model=self.model) as this:
                agent: Agent[Any, Output] = Agent.from_file(
                    SPECS / f"{spec}.yaml", model=self.model, output_type=output_type
                )
                result = await agent.run(prompt)
                this.content = {"prompt": prompt, "output": result.output.model_dump()}
        except Exception as error:  # whatever the provider does, the measured diagnosis stands
            self.found.notices.append(f"The {spec} agent failed: {describe(error)}")
            return None
        usage = self.found.usage = self.found.usage or Usage()
        usage.requests += result.usage.requests
        usage.input_tokens += result.usage.input_tokens
        usage.output_tokens += result.usage.output_tokens
        self.found.model = self.model
        return result.output


def _brief(causes: list[Cause]) -> str:
    lines = []
    for cause in causes:
        lines += [f"Measured {cause.kind} ({cause.confidence} confidence): {cause.summary}", *cause.evidence]
        lines += [f"- {e.question!r}: {e.note} {e.before!r} -> {e.after!r}" for e in cause.examples]
    return "\n".join(lines)
