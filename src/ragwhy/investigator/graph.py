"""The investigation as a LangGraph graph.

triage ─ suspects ─┬─ diagnose (one for each stage at fault, in parallel) ─ summarise ─┬─ prove ─ rediagnose ─┐
                   └─ or: supervise ───────────────────────────────────────────────────┘    └──────────────────┘

Under --fix, a proof is followed by a second cycle: write_fix ─ test_fix, and back until a patch is accepted.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypedDict, TypeVar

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
from ragwhy.investigator.state import Output, State, Update, apply
from ragwhy.metrics import Stage

if TYPE_CHECKING:
    from pydantic_ai.models import Model

    from ragwhy.change.hunks import GitChange
    from ragwhy.investigator.agents import Team
    from ragwhy.investigator.replay.experiments import Experiments

T = TypeVar("T")


@dataclass
class Context:
    """What the nodes work with. What they find travels in the state."""

    case: Case
    model: "Model | str | None"
    settings: Settings
    change: "GitChange | None" = None
    experiments: "Experiments | None" = None  # Only under --replay.

    @cached_property
    def team(self) -> "Team | None":
        if self.model is None:
            return None
        from ragwhy.investigator.agents import Team

        return Team(self.model, self.case, self.settings, self.change)

    def with_spending(self, found: Investigation) -> Investigation:
        """Add the tokens and calls used so far. They are read from the budgets, so that cancelled work counts too."""
        if (team := vars(self).get("team")) and (found.model or team.budget.used.input_tokens):
            found = structs.replace(found, usage=team.budget.used)
        if found.replay and self.experiments:
            found = structs.replace(found, replay=self.experiments.with_spending(found.replay))
        return found


class StageTask(TypedDict):
    found: Investigation
    stage: Stage


async def triage(state: State, runtime: Runtime[Context]) -> Output:
    case, gate = runtime.context.case, state["found"].gate
    if not case.fallen:
        return Output(found={})
    with step("triage", "node"):
        evidence = attribute(case, gate.hurt)
        evidence.causes = observe(case, evidence.causes)
    hurt = [structs.replace(question, stage=evidence.hurt.get(question.id)) for question in gate.hurt]
    update = Update(symptoms=evidence.symptoms, bystanders=evidence.bystanders, hints=evidence.hints)
    update["gate"] = structs.replace(gate, hurt=hurt)
    update["leads" if gate.passed else "causes"] = evidence.causes
    return Output(found=update)


async def suspects(state: State, runtime: Runtime[Context]) -> Output:
    case, change, found = runtime.context.case, runtime.context.change, state["found"]
    if change is None or not (found.causes or found.leads):
        return Output(found={})
    from ragwhy.investigator.suspects import with_suspects

    with step("suspects", "node", hunks=len(change.hunks)):
        causes, leads = ([with_suspects(case, change, cause) for cause in each] for each in (found.causes, found.leads))
    return Output(found=Update(causes=causes, leads=leads))


def to_proof(state: State, runtime: Runtime[Context]) -> str:
    inquiry = state.get("inquiry")
    is_open = inquiry.is_open if inquiry else runtime.context.experiments and state["found"].causes
    if is_open:
        return "prove"
    has_line = any(cause.proved_hunks for cause in state["found"].causes)
    return "write_fix" if has_line and runtime.context.settings.fix and inquiry else END


async def prove(state: State, runtime: Runtime[Context]) -> Output:
    from ragwhy.investigator.replay.inquiry import Inquiry

    experiments = runtime.context.experiments
    assert experiments is not None
    with step("replay", "node"):
        inquiry = state.get("inquiry") or Inquiry(runtime.context.case, experiments.trials, state["found"])
        runtime.stream_writer(inquiry.update())
        await _experimenting(runtime.context, asyncio.to_thread(inquiry.prove_next))
    return Output(found=inquiry.update(), inquiry=inquiry)


async def rediagnose(state: State) -> Output:
    inquiry = state["inquiry"]
    inquiry.diagnose_the_rest()
    return Output(found=inquiry.update(), inquiry=inquiry)


async def write_fix(state: State, runtime: Runtime[Context]) -> Output:
    from ragwhy.investigator.fixing.repair import Repair

    context = runtime.context
    assert context.change is not None
    with step("write fix", "node"):
        repair = state.get("repair") or Repair(state["inquiry"], state["found"].causes, context.change, context.team)
        return Output(found=await repair.propose(), repair=repair)


async def test_fix(state: State, runtime: Runtime[Context]) -> Output:
    with step("test fix", "node") as this:
        update = await _experimenting(runtime.context, asyncio.to_thread(state["repair"].test))
        this.content["summary"] = "a patch was accepted" if "fix" in update else "no patch was accepted"
        return Output(found=update, repair=state["repair"])


def to_revision(state: State) -> str:
    return "write_fix" if state["repair"].attempts_left else END


async def _experimenting(context: Context, work: Awaitable[T]) -> T:
    """A thread cannot be cancelled, so an interruption stops the app that it waits for."""
    try:
        return await work
    except asyncio.CancelledError:
        if context.experiments:
            context.experiments.stop()
        raise


def fan_out(state: State) -> list[Send] | str:
    found = state["found"]
    if found.question or (found.mode == "supervisor" and found.causes):
        return "supervise"
    stages = dict.fromkeys(cause.stage for cause in found.causes)
    return [Send("diagnose", StageTask(found=found, stage=stage)) for stage in stages] or END


async def diagnose(state: StageTask, runtime: Runtime[Context]) -> Output:
    with step(f"diagnose {state['stage']}", "node"):
        team = runtime.context.team
        return Output(found=(await team.diagnose(state["found"], state["stage"]))[1] if team else {})


async def summarise(state: State, runtime: Runtime[Context]) -> Output:
    with step("summarise", "node"):
        team = runtime.context.team
        return Output(found=await team.summarise(state["found"].causes) if team else {})


async def supervise(state: State, runtime: Runtime[Context]) -> Output:
    with step("supervise", "node"):
        context = runtime.context
        if not context.team:
            return Output(found={})
        work = context.team.supervise(state["found"], context.experiments, runtime.stream_writer)
        return Output(found=await _experimenting(context, work))


def _build() -> Any:
    graph = StateGraph(State, context_schema=Context)
    for node in (triage, suspects, diagnose, summarise, supervise, prove, rediagnose, write_fix, test_fix):
        graph.add_node(node.__name__, node)
    graph.add_edge(START, "triage").add_edge("triage", "suspects")
    graph.add_conditional_edges("suspects", fan_out, ["diagnose", "supervise", END])
    graph.add_edge("diagnose", "summarise").add_edge("prove", "rediagnose")
    for name in ("summarise", "supervise", "rediagnose"):
        graph.add_conditional_edges(name, to_proof, ["prove", "write_fix", END])
    graph.add_edge("write_fix", "test_fix").add_conditional_edges("test_fix", to_revision, ["write_fix", END])
    return graph.compile()


GRAPH = _build()


@contextmanager
def _without_langsmith() -> Iterator[None]:
    """Keep the rows from LangSmith, whatever tracing the caller has on, and leave the environment alone."""
    # With no tracer in place, LangChain raises on LANGCHAIN_TRACING and LANGCHAIN_HANDLER. This one does nothing.
    token = tracing_v2_callback_var.set(BaseCallbackHandler())  # type: ignore[arg-type]
    try:
        with tracing_context(enabled=False):
            yield
    finally:
        tracing_v2_callback_var.reset(token)


def run(context: Context, found: Investigation, on_progress: Callable[[Investigation], object]) -> Investigation:
    """The investigation, as far as it got. `on_progress` sees each new state, so that a crash loses nothing either."""
    finished: set[str] = set()

    def keep(update: Update) -> None:
        nonlocal found
        found = context.with_spending(apply(found, update))
        on_progress(found)

    async def follow() -> None:
        # Whole states come only once all parallel nodes end. Updates come as each ends, and custom ones meanwhile.
        async for mode, chunk in GRAPH.astream({"found": found}, context=context, stream_mode=["updates", "custom"]):
            if mode == "custom":
                keep(chunk)
            else:
                for node, output in chunk.items():
                    keep(output["found"])
                    finished.add(node)

    try:
        with _without_langsmith():
            run_to_end(follow())
    except KeyboardInterrupt:
        if "triage" not in finished:
            raise
        keep({"notices": ["Interrupted, so the measured diagnosis stands."]})
    return found
