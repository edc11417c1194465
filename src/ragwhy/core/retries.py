"""Retries a failed call to a pipeline or a model, with backoff."""

import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from datetime import UTC
from email.utils import parsedate_to_datetime
from typing import Any, TypeVar

import tenacity

T = TypeVar("T")

FIRST_BACKOFF, LONGEST_BACKOFF = 0.5, 30.0  # Seconds.
LONGEST_WAIT = 180.0  # The longest Retry-After that is honoured, in seconds. Most rate limits reset each minute.


async def with_retries(
    call: Callable[[], Awaitable[T]],
    retries: int,
    errors: tuple[type[Exception], ...],
    asked_wait: Callable[[Any], float] = lambda error: 0,
) -> T:
    """Half of each backoff is random, so that calls that failed together do not come back together."""
    half = FIRST_BACKOFF / 2, LONGEST_BACKOFF / 2
    backoff = tenacity.wait_exponential(*half) + tenacity.wait_random_exponential(*half)
    return await tenacity.AsyncRetrying(
        retry=tenacity.retry_if_exception_type(errors),
        stop=tenacity.stop_after_attempt(retries + 1),
        wait=lambda state: min(asked_wait(state.outcome and state.outcome.exception()), LONGEST_WAIT) or backoff(state),
        reraise=True,
    )(call)


def retry_after(headers: Mapping[str, str]) -> float:
    """Retry-After is seconds or a date. A date is read against the server's clock, which may differ from ours."""
    wait = headers.get("retry-after", "")
    if wait.replace(".", "", 1).isdecimal():
        return float(wait)
    return max(0, (_timestamp(wait) or 0) - (_timestamp(headers.get("date", "")) or time.time()))


def _timestamp(date: str) -> float | None:
    with suppress(ValueError, OverflowError):
        moment = parsedate_to_datetime(date)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return None
