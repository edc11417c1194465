"""An agent's tools, traced and held to the budget."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic_ai import RunContext
from pydantic_ai.toolsets import FunctionToolset, ToolsetTool, WrapperToolset
from pydantic_core import to_jsonable_python

from ragwhy.core.tracing import step
from ragwhy.llm.budget import Budget

Tool = Callable[..., Any]
MAX_RETRIES = 10  # An agent may call one tool with bad arguments this many times in a row.


@dataclass
class BudgetedToolset(WrapperToolset[Any]):
    """Traces each call, runs none twice, and takes the tools away when it is time to answer."""

    budget: Budget
    earlier_calls: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, tools: Sequence[Tool], budget: Budget) -> "BudgetedToolset":
        # Some tools change the agent's draft, so they run one at a time.
        return cls(FunctionToolset(list(tools), max_retries=MAX_RETRIES, sequential=True), budget)

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        return {} if self.budget.is_time_to_answer else await super().get_tools(ctx)

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> Any:
        with step(name, "tool") as this:
            arguments = this.content["arguments"] = to_jsonable_python(tool_args)
            if self.budget.used.tool_calls >= self.budget.tool_calls:
                return "No tool calls are left. Give your final answer now."
            self.budget.used.tool_calls += 1
            if (call := json.dumps([name, arguments], sort_keys=True)) in self.earlier_calls:
                this.attributes["repeated"] = True
                return "You already made this call; its result is above."
            self.earlier_calls.add(call)
            this.content["result"] = result = await super().call_tool(name, tool_args, ctx, tool)
            return result
