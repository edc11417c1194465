"""Shares a provider's rate limit among all workers, so that a rejected request delays its row and never loses it."""

import asyncio
import math
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeVar

from pydantic_ai import ModelResponse, exceptions
from pydantic_ai.models import infer_model
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.providers import Provider, infer_provider

from ragwhy.core.progress import log
from ragwhy.core.retries import LONGEST_BACKOFF, LONGEST_WAIT, retry_after, with_retries
from ragwhy.core.settings import Settings
from ragwhy.llm.budget import LimitReached
from ragwhy.llm.models import explain

T = TypeVar("T")

# Collects the names of the models that answer the current judgement.
answering_models: ContextVar[set[str]] = ContextVar("answering_models")

FIRST_PAUSE = 0.25  # In seconds. The pause doubles for as long as no request succeeds.
_TRANSIENT = (exceptions.ModelConnectionError, exceptions.ModelServerError, exceptions.ModelUnavailableError)


class Throttle:
    """A rate-limit error pauses every worker and halves the concurrency; successes slowly raise it again."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._concurrency, self._running = float(settings.judge_concurrency), 0
        self._queue, self._finished = asyncio.Lock(), asyncio.Event()
        self._pause, self._pause_count, self._resume_at = FIRST_PAUSE, 0, -math.inf
        self._refused_since: float | None = None
        self._has_answered, self._stop_reason = False, ""

    async def send(self, request: Callable[[], Awaitable[T]]) -> T:
        """The reply. Waiting out a limit uses up neither --timeout nor --retries."""
        return await with_retries(partial(self._send_within_limit, request), self._settings.retries, _TRANSIENT)

    async def _send_within_limit(self, request: Callable[[], Awaitable[T]]) -> T:
        while True:
            await self._take_turn()
            pause_count = self._pause_count
            try:
                reply = await asyncio.wait_for(request(), self._settings.timeout)
            except exceptions.ModelAPIError as error:
                if not self._is_rate_limit(error):
                    raise
                self._slow_down(error, is_first=pause_count == self._pause_count)
            else:
                self._speed_up()
                return reply
            finally:
                self._running -= 1
                self._finished.set()

    async def _take_turn(self) -> None:
        async with self._queue:
            while not self._stop_reason:
                # After a refusal, only one request runs until one succeeds, since refused ones may count to the limit.
                room = int(self._concurrency) if self._refused_since is None else 1
                if (wait := self._resume_at - asyncio.get_running_loop().time()) > 0:
                    await asyncio.sleep(wait)
                elif self._running >= room:
                    self._finished.clear()
                    await self._finished.wait()
                else:
                    self._running += 1
                    return
        raise LimitReached(self._stop_reason)

    def _is_rate_limit(self, error: exceptions.ModelAPIError) -> bool:
        if isinstance(error, exceptions.ModelRateLimitError):
            # OpenAI also answers 429 to one request that exceeds a whole minute's tokens. No wait helps that.
            return "request too large" not in str(error.body).lower()
        if isinstance(error, exceptions.ModelUnavailableError):
            # A proxy answers 503 to shed load, but also when the server behind it is down.
            overloaded = isinstance(error, exceptions.ModelOverloadedError)
            return overloaded or self._has_answered or error.retry_after is not None
        return False

    def _slow_down(self, error: exceptions.ModelAPIError, is_first: bool) -> None:
        """Pause after a rate-limit error. Concurrent requests fail together, so only the first lengthens the pause."""
        now, requested_wait = asyncio.get_running_loop().time(), error.retry_after
        if requested_wait is None:  # Pydantic AI cannot parse fractional seconds, which some servers send.
            requested_wait = retry_after(getattr(error, "headers", None) or {})
        wait = max(requested_wait, self._pause) if is_first else requested_wait
        if is_first:
            if self._refused_since is None:
                self._refused_since, self._concurrency = now, max(1, self._concurrency / 2)
            if requested_wait <= LONGEST_WAIT and (not self._pause_count or wait >= LONGEST_BACKOFF / 2):
                log.info(f"Slowing down, with a pause of {wait:,.1f} s: {explain(error)}")
            self._pause, self._pause_count = min(2 * self._pause, LONGEST_BACKOFF), self._pause_count + 1
        self._resume_at = max(self._resume_at, now + wait)
        refused_for = 0 if self._refused_since is None else now - self._refused_since
        if requested_wait > LONGEST_WAIT:
            self._stop_reason = f"the provider asks for a wait of {requested_wait:,.0f} s ({explain(error)})"
        elif refused_for > LONGEST_WAIT:
            self._stop_reason = f"the provider has refused every request for {refused_for:,.0f} s ({explain(error)})"

    def _speed_up(self) -> None:
        self._has_answered, self._refused_since, self._pause = True, None, FIRST_PAUSE
        self._concurrency = min(self._concurrency + 1 / self._concurrency, self._settings.judge_concurrency)


def provider_without_retries(name: str) -> Provider[Any]:
    """A client that retried by itself would hide refusals from the throttle, and keep sending during its pauses."""
    provider = infer_provider(name)
    if hasattr(provider.client, "max_retries"):
        provider.client.max_retries = 0
    return provider


class ThrottledModel(WrapperModel):
    def __init__(self, name: str, settings: Settings) -> None:
        super().__init__(infer_model(name, provider_without_retries))
        self._throttle = Throttle(settings)

    async def request(self, *args: Any, **kwargs: Any) -> ModelResponse:
        response = await self._throttle.send(partial(super().request, *args, **kwargs))
        if response.model_name:
            answering_models.get(set()).add(response.model_name)
        return response
