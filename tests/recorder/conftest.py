import os
from pathlib import Path

import httpx2
import pytest

from ragwhy.recorder.recorder import Recorder
from tests.recorder.providers import KEY, providing

PATHS = {"OPENAI_BASE_URL": "/v1", "OPENAI_API_BASE": "/v1", "AZURE_OPENAI_ENDPOINT": "", "ANTHROPIC_BASE_URL": ""}
PATHS |= {"GOOGLE_GEMINI_BASE_URL": "", "OLLAMA_HOST": "", "CO_API_URL": ""}


@pytest.fixture(autouse=True)
def no_network_settings(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith(("AZURE_", "GOOGLE_", "OLLAMA_", "LANGSMITH_")):
            monkeypatch.delenv(name)


@pytest.fixture
def model():
    with providing() as provider:
        yield provider


class Commands:
    """Plays ragwhy's part. Every variable leads to the stand-in, so that no client can reach a real provider."""

    store = Path("home", "recordings.db")

    def __init__(self, url, monkeypatch):
        self.url, self._monkeypatch, self.recorder = url, monkeypatch, None
        self.http = httpx2.Client(trust_env=False, verify=False, timeout=10)  # It speaks only plain HTTP.
        self.next_command()

    def next_command(self, replays=True):
        if self.recorder:
            self.next_run()
            self.recorder.close()
        self.recorder = Recorder(self.store, replays)
        self.tape = self.recorder.tape
        for name, value in self.recorder.variables({n: self.url + path for n, path in PATHS.items()}, (), "").items():
            self._monkeypatch.setenv(name, value)

    def calls(self):
        self.recorder.settle()
        return self.tape.calls

    def next_run(self, draw=0):
        self.calls()
        self.tape.begin(draw)

    def post(self, path="/chat/completions", headers=None, **body):
        body = {"model": "small", "messages": [{"role": "user", "content": "Why?"}]} | body
        headers = {"Authorization": f"Bearer {KEY}"} | (headers or {})
        return self.http.post(os.environ["OPENAI_BASE_URL"] + path, json=body, headers=headers, follow_redirects=True)

    def ask(self, **body):
        return self.post(**body).json()["choices"][0]["message"]["content"]

    def stored(self):
        self.next_command()
        return b"".join(path.read_bytes() for path in self.store.parent.glob("*.db*"))


@pytest.fixture
def app(model, monkeypatch, empty_folder, no_network_settings, caplog):
    commands = Commands(model.url, monkeypatch)
    yield commands
    commands.calls()
    commands.recorder.close()
    commands.http.close()
    assert not [record for record in caplog.get_records("call") if record.name.startswith(("aiohttp", "asyncio"))]
