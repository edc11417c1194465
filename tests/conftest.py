import os
import signal
from contextlib import ExitStack

import pydantic_ai.models
import pytest
from hypothesis import settings

from ragwhy.core.secrets import forget
from tests.servers import serving

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

pydantic_ai.models.ALLOW_MODEL_REQUESTS = False


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    """No test sees the developer's config, variables or keys, or writes into the checkout."""
    monkeypatch.chdir(tmp_path)
    forget()
    monkeypatch.delenv("COLUMNS", raising=False)  # output is wrapped to it
    for name in list(os.environ):
        if name.startswith(("RAGWHY_", "OPENAI_", "ANTHROPIC_", "OTEL_", "LOGFIRE_", "GITHUB_", "TRACEPARENT")):
            monkeypatch.delenv(name)


@pytest.fixture
def default_signals():
    """For tests that send signals. A background job ignores SIGINT and nohup ignores SIGHUP, as do their children."""
    defaults = {"SIGINT": signal.default_int_handler, "SIGTERM": signal.SIG_DFL, "SIGHUP": signal.SIG_DFL}
    with ExitStack() as stack:
        for number in signal.Signals:
            if number.name in defaults:
                stack.callback(signal.signal, number, signal.signal(number, defaults[number.name]))
        yield


@pytest.fixture
def provider(monkeypatch):
    """Call it with a reply function, or with replies to give in turn; the real OpenAI client then talks to that."""
    with ExitStack() as stack:

        def start(*replies):
            script = iter(replies)
            server = stack.enter_context(serving(replies[0] if callable(replies[0]) else lambda _: next(script)))
            monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
            monkeypatch.setenv("OPENAI_API_KEY", "a-key-for-tests")
            monkeypatch.setattr(pydantic_ai.models, "ALLOW_MODEL_REQUESTS", True)
            return server

        yield start
