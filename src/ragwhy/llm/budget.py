"""What calls to a model have used so far, and the limits on that."""

import math
import time
from collections.abc import Awaitable
from dataclasses import dataclass, field
from typing import TypeVar

from msgspec import Struct

T = TypeVar("T")
RESERVE = 0.2  # This share of the tokens, cost and time is kept for the agents' final answers.


class Usage(Struct):
    requests: int = 0
    tool_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None  # In US dollars, or None if the model's price is not known.

    def __str__(self) -> str:
        tools = f", {self.tool_calls} tool call{'s' * (self.tool_calls != 1)}" if self.tool_calls else ""
        cost = "price unknown" if self.cost is None else f"${self.cost:.4f}"
        requests = f"{self.requests} request{'s' * (self.requests != 1)}"
        return f"{requests}{tools}, {self.input_tokens:,} tokens in and {self.output_tokens:,} out, {cost}"


class LimitReached(Exception):
    """The budget is spent, or a provider's rate limit does not lift. The message says which."""


@dataclass(eq=False)
class Budget:
    """The limits that all agents of a command share. They are checked before a request, so the last may overshoot."""

    requests: float = math.inf
    tool_calls: float = math.inf
    tokens: float = math.inf
    cost: float = math.inf
    seconds: float = math.inf
    flag_prefix: str = "max"  # Of the options that set these limits, as in --max-tokens.
    used: Usage = field(default_factory=Usage)
    _started: float = field(default_factory=time.monotonic)

    def restart_clock(self) -> None:
        self._started = time.monotonic()

    @property
    def is_time_to_answer(self) -> bool:
        """Whether a limit is near. An agent that went on using tools until it was stopped would give no answer."""
        used = self.used
        shares = (used.input_tokens + used.output_tokens, self.tokens), (used.cost or 0, self.cost)
        is_low = any(spent >= (1 - RESERVE) * limit for spent, limit in (*shares, (self._elapsed, self.seconds)))
        return is_low or used.tool_calls >= self.tool_calls or used.requests + 1 >= self.requests

    @property
    def _elapsed(self) -> float:
        return time.monotonic() - self._started

    async def in_time(self, work: Awaitable[T]) -> T:
        import asyncio  # The gate imports this module, and would otherwise wait for asyncio to load.

        try:
            return await asyncio.wait_for(work, self.seconds - self._elapsed)
        except TimeoutError:
            raise LimitReached(f"no answer in time (--{self.flag_prefix}-seconds {self.seconds:g})") from None

    def start_request(self) -> None:
        used = self.used
        for spent, limit, flag in (
            (used.requests, self.requests, "requests"),
            (used.input_tokens + used.output_tokens, self.tokens, "tokens"),
            (used.cost or 0, self.cost, "cost"),
        ):
            if spent >= limit:
                raise LimitReached(f"the budget is spent (--{self.flag_prefix}-{flag} {limit:g})")
        used.requests += 1

    def charge(self, input_tokens: int, output_tokens: int, cost: float | None) -> None:
        self.used.input_tokens += input_tokens
        self.used.output_tokens += output_tokens
        if cost is not None:
            self.used.cost = (self.used.cost or 0) + cost
