"""Runs the agents. If a model or its provider fails, the measured diagnosis is kept and a notice is added."""

import asyncio
from collections.abc import Callable, Sequence
from typing import TypeVar

from pydantic_ai import AgentRunResult, ModelMessage, ModelRetry, UsageLimits
from pydantic_ai.models import Model

from ragwhy.change.hunks import GitChange
from ragwhy.core.errors import RagwhyError
from ragwhy.core.progress import log
from ragwhy.core.settings import Settings
from ragwhy.core.tracing import step
from ragwhy.evidence import Cause
from ragwhy.evidence.case import Case
from ragwhy.investigator import briefing
from ragwhy.investigator.draft import Draft, called_symptoms
from ragwhy.investigator.grounding import Diagnosis, Statement
from ragwhy.investigator.replay.experiments import Experiments
from ragwhy.investigator.replay.trials import OutOfBudget
from ragwhy.investigator.results import Investigation
from ragwhy.investigator.state import Update, apply
from ragwhy.investigator.suspects import ranking
from ragwhy.investigator.tables import SCHEMA
from ragwhy.investigator.tools import ChangeReader, RowReader
from ragwhy.llm.agents import load_agent
from ragwhy.llm.budget import Budget
from ragwhy.llm.models import MeteredModel, explain
from ragwhy.llm.toolset import BudgetedToolset, Tool
from ragwhy.metrics import Stage

_UNLIMITED = UsageLimits(request_limit=None)  # The shared budget sets the limits instead.
T = TypeVar("T")
Answer = TypeVar("Answer", bound=Statement)


class Team:
    """The agents of one investigation, which share a model and a budget."""

    def __init__(self, model: Model | str, case: Case, settings: Settings, change: GitChange | None = None) -> None:
        self.model, self.case, self.settings = model, case, settings
        self.change = change if settings.change else None  # Code goes to a model only if the user named the change.
        self.model_name = model if isinstance(model, str) else model.model_name
        self.budget = Budget(
            settings.max_requests, settings.max_tool_calls, settings.max_tokens, settings.max_cost, settings.max_seconds
        )
        self._notices: list[str] = []
        self._has_answered = False

    def update(self) -> Update:
        """The model, usage and notices of all agents so far."""
        usage = self.budget.used if self._has_answered or self.budget.used.input_tokens else None
        return Update(model=self.model_name if self._has_answered else None, usage=usage, notices=self._notices)

    async def run(
        self,
        name: str,
        output_type: type[T],
        validate: Callable[[T], T],
        prompt: str,
        tools: Sequence[Tool],
        history: Sequence[ModelMessage] = (),
    ) -> AgentRunResult[T]:
        """Run one agent within the budget. `validate` may raise ModelRetry to send an answer back."""
        log.info(f"Asking {self.model_name} as the {name} agent")
        model, toolsets = MeteredModel(self.model, self.budget), [BudgetedToolset.of(tools, self.budget)]
        agent = load_agent(
            name, model, self.settings, notify=self._notices.append, output_type=output_type, toolsets=toolsets
        )

        @agent.output_validator
        def note_and_validate(answer: T) -> T:
            self._has_answered = True
            return validate(answer)

        return await self.budget.in_time(agent.run(prompt, message_history=history, usage_limits=_UNLIMITED))

    async def diagnose(self, investigation: Investigation, stage: Stage) -> tuple[Diagnosis | None, Update]:
        draft = Draft(self.case, investigation, self.change, stage)
        measured = [cause for cause in investigation.causes if cause.stage == stage]
        name = stage if stage in ("retrieval", "generation") else "surroundings"
        diagnosis = await self._ask_diagnoser(name, draft, measured, f"What went wrong in the {stage} stage?")
        if diagnosis and measured:
            draft.add(diagnosis)
        return diagnosis, Update(revised=(investigation.causes, draft.investigation.causes))

    async def summarise(self, causes: list[Cause]) -> Update:
        """Demote causes to symptoms only now that all agents have ended, so that two cannot demote each other's."""
        update = Update(demoted=called_symptoms(causes))
        causes = [cause for cause in causes if cause not in update["demoted"]]
        if sum(cause.opinion is not None for cause in causes) > 1:
            prompt = "\n".join(line for cause in causes for line in briefing.cause_lines(cause))
            if summary := await self._ask("summary", Statement, prompt):
                update["summary"] = summary.explanation
        return update

    async def supervise(
        self, investigation: Investigation, experiments: Experiments | None, report: Callable[[Update], object]
    ) -> Update:
        """`report` gets the causes after each delegation, in case the supervisor is interrupted."""
        draft, causes, question = (
            Draft(self.case, investigation, self.change),
            investigation.causes,
            investigation.question,
        )

        async def replay(revert: list[str]) -> str:
            """Run the hurt questions again with these settings put back, or the hunks of these numbers undone."""
            assert experiments is not None
            try:
                return await asyncio.to_thread(experiments.try_undoing, draft.investigation.causes, revert)
            except ValueError as error:
                raise ModelRetry(str(error)) from None
            except (OutOfBudget, RagwhyError):
                return "The pipeline cannot be called any more."

        async def delegate(stage: Stage) -> str:
            """Ask one stage's own diagnoser for its opinion."""
            answer, update = await self.diagnose(draft.investigation, stage)
            draft.investigation = apply(draft.investigation, update)
            report(Update(causes=draft.investigation.causes))
            return (
                answer.model_dump_json(exclude_defaults=True) if answer else "The diagnoser failed. Go on without it."
            )

        tools: list[Tool] = [delegate, replay] if experiments and causes else [delegate]
        task = f"Answer the user in your explanation: {question}" if question else "Why did the gate fail?"
        diagnosis = await self._ask_diagnoser("supervisor", draft, causes or investigation.leads, task, tools)
        if diagnosis and (question or not causes):
            return Update(causes=draft.investigation.causes, answer=diagnosis.opinion(self.case))
        if diagnosis:
            draft.add(diagnosis)
        return Update(causes=draft.investigation.causes, demoted=called_symptoms(draft.investigation.causes))

    async def _ask_diagnoser(
        self, name: str, draft: Draft, causes: list[Cause], task: str, extra_tools: Sequence[Tool] = ()
    ) -> Diagnosis | None:
        parts, rows = [briefing.digest(self.case, draft.investigation, causes), SCHEMA], RowReader(self.case)
        tools: list[Tool] = [rows.row, rows.query, *extra_tools]
        if draft.investigation.causes:
            tools.append(draft.test_hypothesis)
        if self.change and self.change.hunks and causes:
            reader = ChangeReader(self.change)
            parts.append(reader.listing(ranking(self.case, self.change, causes[0])))
            tools += [reader.hunk, reader.read_file, reader.search_code]
        return await self._ask(name, Diagnosis, "\n\n".join([*parts, task]), tools)

    async def _ask(self, name: str, output: type[Answer], prompt: str, tools: Sequence[Tool] = ()) -> Answer | None:
        """The agent's answer, without citations that could not be verified. It gets one chance to correct those."""
        answers: list[Answer] = []
        faults: list[list[str]] = []

        def validate(answer: Answer) -> Answer:
            verified, its_faults = answer.grounded(self.case, len(self.change.hunks) if self.change else 0)
            answers.append(verified)
            faults.append(its_faults)
            if its_faults and len(answers) == 1:
                raise ModelRetry(f"{' '.join(its_faults[:5])} Correct that, and give your answer again.")
            return verified

        try:
            with step(name, "agent", model=self.model_name) as this:
                await self.run(name, output, validate, prompt, tools)
        except Exception as error:
            if not answers:  # If only the correction failed, the verified part of the first answer is used.
                self._notices.append(f"The model failed, so the measured diagnosis stands: {explain(error)}")
                return None
        dropped = faults[-1]
        retries = sum(any(part["kind"] == "retry" for part in sent.content.get("sent", ())) for sent in this.steps)
        this.attributes |= {"retries": retries, "sent_back": len(faults[0]), "dropped": len(dropped)}
        this.content = {"output": answers[-1].model_dump(), "dropped": dropped}
        if dropped:
            self._notices.append(
                f"{len(dropped)} of the {name} agent's claims could not be verified, and were dropped."
            )
        return answers[-1]
