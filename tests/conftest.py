import os

import pydantic_ai.models
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

pydantic_ai.models.ALLOW_MODEL_REQUESTS = False


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    """No test sees the developer's config, variables or keys, or writes into the checkout."""
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.startswith(("RAGWHY_", "OPENAI_", "ANTHROPIC_", "OTEL_", "LOGFIRE_", "GITHUB_", "TRACEPARENT")):
            monkeypatch.delenv(name)
