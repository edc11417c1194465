"""Joins the pages and the JSON API behind the access checks, and turns errors into replies."""

from collections import deque
from collections.abc import Sequence

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp

from ragwhy.core.errors import CannotCompare, InputError, RagwhyError, SettingsError
from ragwhy.core.settings import Settings
from ragwhy.storage.history import Store, UnknownRun
from ragwhy.web import changes, json_api, pages
from ragwhy.web.guard import Guard


def create_app(settings: Settings, hosts: Sequence[str] = ("127.0.0.1",)) -> ASGIApp:
    app = Starlette(
        routes=[*pages.ROUTES, *changes.ROUTES, *json_api.ROUTES],
        exception_handlers={HTTPException: _problem, RagwhyError: _problem},
    )
    app.state.store = Store(settings.home)
    app.state.uploads = deque(maxlen=4)  # Each holds a whole file, so that it can be read again.
    return Guard(app, hosts, settings.api_key, _problem)


def _problem(request: Request, error: Exception) -> Response:
    if not isinstance(error, HTTPException):
        status = 422 if isinstance(error, InputError | CannotCompare | SettingsError) else 500
        error = HTTPException(404 if isinstance(error, UnknownRun) else status, str(error))
    view = json_api if request.scope["path"].startswith("/api/") else pages
    response: Response = view.problem(error.detail, error.status_code)
    response.headers.update(error.headers or {})
    return response
