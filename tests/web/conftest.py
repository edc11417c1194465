import socket
import threading
from contextlib import ExitStack

import httpx2
import pytest
import uvicorn

from ragwhy.core.settings import resolve
from ragwhy.storage.history import Store
from ragwhy.web import create_app


@pytest.fixture
def serve():
    """Start a real server on loopback, and get a client for it. `hosts` only names what it answers to."""
    with ExitStack() as stack:

        def start(hosts=("127.0.0.1",), **options):
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            config = uvicorn.Config(create_app(resolve(options), hosts), log_config=None, lifespan="off", ws="none")
            server = uvicorn.Server(config)
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()
            stack.callback(thread.join)
            stack.callback(vars(server).update, should_exit=True, force_exit=True)
            return stack.enter_context(httpx2.Client(base_url=url, trust_env=False, timeout=120))

        yield start


@pytest.fixture
def store():
    return Store(".ragwhy")


@pytest.fixture
def client(serve):
    return serve()
