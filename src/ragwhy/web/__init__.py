"""`ragwhy serve`: the history in a browser, and as JSON."""

import socket
from collections.abc import Callable, Sequence
from contextlib import suppress

import python_multipart  # noqa: F401  Without this, its absence would show only at the first upload.
import uvicorn

from ragwhy.core.errors import SettingsError
from ragwhy.core.settings import Settings
from ragwhy.web.app import create_app

__all__ = ["create_app", "serve"]


def serve(host: str, port: int, names: Sequence[str], settings: Settings, on_ready: Callable[[str], object]) -> None:
    app = create_app(settings, [host, *names])
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise SettingsError(f"Cannot listen there: {error.strerror}. Try another --host or --port.") from None
    with listener, suppress(KeyboardInterrupt):
        on_ready(f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}")
        uvicorn.Server(uvicorn.Config(app, log_level="warning", lifespan="off", ws="none")).run([listener])
