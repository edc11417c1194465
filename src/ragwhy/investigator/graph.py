"""The investigation as a LangGraph graph.

triage ─ suspects ─┬─ diagnose (one for each stage at fault, in parallel) ─ summarise ─┬─ prove ─ fix
                   └─ or: supervise ───────────────────────────────────────────────────┘

The modules for agents, replay and the fix are slow to import, so each is imported by the node that needs it.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, TypedDict, TypeVar

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.tracers.context import tracing_v2_callback_var
from langgraph.graph import END, START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import Send
from langsmith import tracing_context
from msgspec import structs

from ragwhy.core.concurrency import run_to_end
from ragwhy.core.settings import Settings
from ragwhy.core.tracing import step
from ragwhy.evidence.attribution import attribute
from ragwhy.evidence.case import Case
from ragwhy.evidence.columns import observe
from ragwhy.investigator.results import Investigation
from ragwhy.investigator.state import Update, apply
from ragwhy.metrics import Stage

if TYPE_CHECKING:
    from pydantic_ai.models import Model

    from ragwhy.change.hunks import GitChange
    from ragwhy.investigator.agents import Team
    from ragwhy.investigator.replay.experiments import Experiments
    from ragwhy.investigator.replay.inquiry import Inquiry

T = TypeVar("T")


@dataclass
class Context:
    """What the nodes work with. Their findings travel in the state."""

    case: Case
    model: "Model | str | None"
    settings: Settings
    change: "GitChange | None" = None
    experiments: "Experiments | None" = None  # Only under --replay.
    team: "Team | None" = None  # The first node that needs it creates it.
    inquiry: "Inquiry | None" = None  # The proof leaves it here for the fix.

    def get_team(self) -> "Team | None":
        if self.model and not self.team:
            from ragwhy.investigator.agents import Team

            self.team = Team(self.model, self.case, self.settings, self.change)
        return self.team

    async def running_the_app(self, work: Awaitable[T]) -> T:
        """A thread cannot be cancelled, so an interruption stops the app that the thread waits for."""
        try:
            return await work
        except asyncio.CancelledError:
            if self.experiments:
                self.experiments.stop()
            raise


class State(TypedDict):
    result: Annotated[Investigation, apply]


class Output(TypedDict):
    result: Update


class StageTask(TypedDict):
    result: Investigation
    stage: Stage


async def triage(state: State, runtime: Runtime[Context]) -> Output:
    case, gate = runtime.context.case, state["result"].gate
    if not case.fallen:
        return Output(result={})
    with step("triage", "node"):
        evidence = attribute(case, gate.hurt)
        causes = observe(case, evidence.causes)
    hurt = [structs.replace(question, stage=evidence.hurt.get(question.id)) for question in gate.hurt]
    update = Update(symptoms=evidence.symptoms, bystanders=evidence.bystanders, hints=evidence.hints)
    update["gate"] = structs.replace(gate, hurt=hurt)
    update["leads" if gate.passed else "causes"] = causes
    return Output(result=update)


async def suspects(state: State, runtime: Runtime[Context]) -> Output:
    case, change, result = runtime.context.case, runtime.context.change, state["result"]
    if change is None or not (result.causes or result.leads):
        return Output(result={})
    from ragwhy.investigator.suspects import with_suspects

    with step("suspects", "node", hunks=len(change.hunks)):
        causes, leads = ([with_suspects(case, change, c) for c in each] for each in (result.causes, result.leads))
    return Output(result=Update(causes=causes, leads=leads))


def fan_out(state: State) -> list[Send] | str:
    result = state["result"]
    if result.question or (result.mode == "supervisor" and result.causes):
        return "supervise"
    stages = dict.fromkeys(cause.stage for cause in result.causes)
    return [Send("diagnose", StageTask(result=result, stage=stage)) for stage in stages] or END


async def diagnose(state: StageTask, runtime: Runtime[Context]) -> Output:
    with step(f"diagnose {state['stage']}", "node"):
        team = runtime.context.get_team()
        return Output(result=(await team.diagnose(state["result"], state["stage"]))[1] if team else {})


async def summarise(state: State, runtime: Runtime[Context]) -> Output:
    with step("summarise", "node"):
        team = runtime.context.get_team()
        return Output(result=await team.summarise(state["result"].causes) if team else {})


async def supervise(state: State, runtime: Runtime[Context]) -> Output:
    context = runtime.context
    with step("supervise", "node"):
        if not (team := context.get_team()):
            return Output(result={})
        work = team.supervise(state["result"], context.experiments, runtime.stream_writer)
        return Output(result=await context.running_the_app(work))


async def prove(state: State, runtime: Runtime[Context]) -> Output:
    context, causes = runtime.context, state["result"].causes
    if not (context.experiments and causes):
        return Output(result={})
    from ragwhy.investigator.replay.inquiry import Inquiry

    with step("replay", "node"):
        context.inquiry = Inquiry(context.case, context.experiments.trials, causes)
        work = asyncio.to_thread(context.inquiry.run, runtime.stream_writer)
        return Output(result=await context.running_the_app(work))


async def fix(state: State, runtime: Runtime[Context]) -> Output:
    context, proved = runtime.context, [cause for cause in state["result"].causes if cause.proved_hunks]
    if not (context.settings.fix and context.inquiry and context.change and proved):
        return Output(result={})
    from ragwhy.investigator.fixing.repair import Repair

    work = Repair(context.inquiry, proved, context.change).run(context.team)
    return Output(result=await context.running_the_app(work))


def _build() -> Any:
    graph = StateGraph(State, context_schema=Context)
    for node in (triage, suspects, diagnose, summarise, supervise, prove, fix):
        graph.add_node(node.__name__, node)
    graph.add_edge(START, "triage").add_edge("triage", "suspects")
    graph.add_conditional_edges("suspects", fan_out, ["diagnose", "supervise", END])
    graph.add_edge("diagnose", "summarise").add_edge("summarise", "prove").add_edge("supervise", "prove")
    return graph.add_edge("prove", "fix").compile()


GRAPH = _build()


@contextmanager
def _without_langsmith() -> Iterator[None]:
    """Keep the rows from being sent to LangSmith, even if the caller has tracing on, without changing any variable."""
    # With no tracer in place, LangChain raises on LANGCHAIN_TRACING and LANGCHAIN_HANDLER. This one does nothing.
    token = tracing_v2_callback_var.set(BaseCallbackHandler())  # type: ignore[arg-type]
    try:
        with tracing_context(enabled=False):
            yield
    finally:
        tracing_v2_callback_var.reset(token)


def run(context: Context, result: Investigation, on_progress: Callable[[Investigation], object]) -> Investigation:
    """The investigation, as far as it got. `on_progress` gets each new state, so the caller keeps it after a crash."""

    def keep(update: Update) -> None:
        nonlocal result
        # Spending is read from the budgets and not from the nodes, so that cancelled work counts too.
        result = apply(apply(result, context.team.update() if context.team else {}), update)
        if result.replay and context.experiments:
            result = structs.replace(result, replay=context.experiments.with_spending(result.replay))
        on_progress(result)

    async def follow() -> None:
        # LangGraph gives a whole state only when all parallel nodes have ended, but an update as each one ends.
        async for mode, chunk in GRAPH.astream({"result": result}, context=context, stream_mode=["updates", "custom"]):
            for update in [chunk] if mode == "custom" else [output["result"] for output in chunk.values()]:
                keep(update)

    last = Update()
    try:
        with _without_langsmith():
            run_to_end(follow())
    except KeyboardInterrupt:
        last["notices"] = ["Interrupted, so this shows only what had been found by then."]
    finally:
        keep(last)
    return result
