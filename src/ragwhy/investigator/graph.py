"""The investigation as a LangGraph graph: triage, one diagnoser for each stage under suspicion, then a summary."""

import operator
from typing import TYPE_CHECKING, Annotated, Any, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import Send
from langsmith import tracing_context
from msgspec import Struct

from ragwhy.evidence import Case, Cause, attribute
from ragwhy.investigator.results import Investigation
from ragwhy.metrics import Stage
from ragwhy.tracing import step

if TYPE_CHECKING:
    from ragwhy.investigator.agents import Team


class Context(Struct):
    case: Case
    found: Investigation  # filled in as the graph goes, so that an interruption loses nothing measured
    team: "Team | None"


class State(TypedDict, total=False):
    stage: Stage
    suspects: list[Stage]
    diagnoses: Annotated[list[Cause], operator.add]


async def triage(state: State, runtime: Runtime[Context]) -> State:
    found = runtime.context.found
    with step("triage", "node"):
        evidence = attribute(runtime.context.case, found.gate.hurt)
    found.symptoms, found.bystanders, found.hints = evidence.symptoms, evidence.bystanders, evidence.hints
    for mover in found.gate.hurt:
        mover.stage = evidence.hurt.get(mover.id)
    (found.leads if found.gate.passed else found.causes).extend(evidence.causes)
    return {"suspects": list(dict.fromkeys(cause.stage for cause in found.causes))}


def fan_out(state: State) -> list[Send] | str:
    return [Send("diagnose", {"stage": stage}) for stage in state["suspects"]] or END


async def diagnose(state: State, runtime: Runtime[Context]) -> State:
    stage, team = state["stage"], runtime.context.team
    measured = [cause for cause in runtime.context.found.causes if cause.stage == stage]
    with step(f"diagnose {stage}", "node"):
        return {"diagnoses": await team.diagnose(stage, measured) if team else measured}


async def summarise(state: State, runtime: Runtime[Context]) -> State:
    found, team = runtime.context.found, runtime.context.team
    with step("summary", "node"):
        found.causes = sorted(state["diagnoses"], key=lambda cause: -len(cause.questions))
        if team and len(state["suspects"]) > 1:
            found.summary = await team.summarise(found.causes)
    return {}


def _build() -> Any:
    graph = StateGraph(State, context_schema=Context)
    graph.add_node(triage).add_node(diagnose).add_node(summarise)
    graph.add_edge(START, "triage").add_conditional_edges("triage", fan_out, ["diagnose", END])
    graph.add_edge("diagnose", "summarise").add_edge("summarise", END)
    return graph.compile()


GRAPH = _build()


async def run(context: Context) -> None:
    # Otherwise LangGraph would send the rows to LangSmith wherever the environment has its tracing on.
    with tracing_context(enabled=False):
        await GRAPH.ainvoke({}, context=context)
