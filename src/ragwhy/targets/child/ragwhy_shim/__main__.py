"""Reads a description of the target and then one call on each line of standard input, and replies in JSON lines."""

from __future__ import annotations

import asyncio
import inspect
import json
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .binding import Binding
from .loading import LOOP, Unusable, finished
from .objects import plain

# Keep private copies of stdin and stdout, so that the app's own reads and prints cannot corrupt the protocol.
_requests, _replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
os.dup2(2, 1)
_sending = threading.Lock()


@contextmanager
def _replying(request: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Yield a dict for the reply and then send it. Any exception, even SystemExit, is sent as this call's error."""
    message, started = {"id": request["id"]}, time.perf_counter()
    try:
        yield message
    except Unusable as error:
        message["unusable"] = str(error)
    except BaseException as error:
        status = getattr(error, "status_code", None) or getattr(getattr(error, "response", None), "status_code", None)
        message["error"] = f"{type(error).__name__}: {error}"
        message["status"] = status if isinstance(status, int) else None
        message["transient"] = isinstance(error, (TimeoutError, asyncio.TimeoutError, ConnectionError))
    with _sending:
        _replies.write(b"\n" + json.dumps({**message, "seconds": time.perf_counter() - started}).encode() + b"\n")
        _replies.flush()


def main() -> None:
    requests = map(json.loads, _requests)
    description, target = next(requests), None
    with _replying(description) as message:
        target = Binding(description)
        message.update(defaults=target.defaults, takes_contexts=target.takes_contexts, is_async=target.is_async)
    if target is None:
        return

    def answer(request: dict[str, Any]) -> None:
        with _replying(request) as message:
            message["reply"] = plain(finished(target.call(request)), description["attributes"])

    async def answer_async(request: dict[str, Any]) -> None:
        with _replying(request) as message:
            work = asyncio.current_task()
            # Cancel the call once ragwhy has timed out and stopped waiting for the reply.
            timer = LOOP.call_later(description["timeout"] + 1, work.cancel if work else str)
            reply = target.call(request)
            message["reply"] = plain(await reply if inspect.isawaitable(reply) else reply, description["attributes"])
            timer.cancel()

    def dispatch() -> None:
        for request in requests:
            if target.is_async:
                asyncio.run_coroutine_threadsafe(answer_async(request), LOOP)
            elif description["threads"]:
                threading.Thread(target=answer, args=[request], daemon=True).start()
            else:
                answer(request)  # A SQLite connection works only in the thread that built the target.

    if target.is_async:
        LOOP.run_until_complete(LOOP.run_in_executor(None, dispatch))
    else:
        dispatch()


main()
