"""The JSON API. Its objects are those that --json prints."""

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from ragwhy.core.files import to_json
from ragwhy.core.secrets import public
from ragwhy.gate.results import FORMAT_VERSION
from ragwhy.investigator import Investigation
from ragwhy.web import traces
from ragwhy.web.history import rename, review, store_of
from ragwhy.web.uploads import Upload


def _json(value: object, status: int = 200) -> Response:
    return Response(to_json(public(value)), status, media_type="application/json")


def _reply(status: int = 200, **fields: object) -> Response:
    return _json({"format_version": FORMAT_VERSION} | fields, status)


def problem(message: str, status: int) -> Response:
    return _reply(status, error=message)


async def _upload(request: Request) -> Response:
    upload = await Upload.receive(request)
    return _reply(201, run=await run_in_threadpool(upload.record, store_of(request)), notices=upload.notices)


async def _rename(request: Request) -> Response:
    return _reply(run=await rename(request))


def _remove(request: Request) -> Response:
    return _reply(run=store_of(request).remove(request.path_params["name"]))


def _run(request: Request) -> Response:
    entry, run = store_of(request).load(request.path_params["name"])
    return _reply(run=entry, settings=run.settings, rows=run.rows)


def _tag(request: Request) -> Response:
    entry, replaced = store_of(request).replace_baseline(request.path_params["name"])
    return _reply(run=entry, replaced=[old.id for old in replaced])


def _review(request: Request, explain: bool) -> Investigation:
    result = review(request, explain, allow_same=True).result
    assert result is not None  # A review that reaches no verdict raises an error.
    return result


ROUTES = [
    Route("/api/runs", lambda request: _reply(runs=store_of(request).entries())),
    Route("/api/runs", _upload, methods=["POST"]),
    Route("/api/runs/{name:path}/baseline", _tag, methods=["POST"]),
    Route("/api/runs/{name:path}/label", _rename, methods=["POST"]),
    Route("/api/runs/{name:path}", _run),
    Route("/api/runs/{name:path}", _remove, methods=["DELETE"]),
    Route("/api/compare", lambda request: _json(_review(request, explain=False).gate)),
    Route("/api/investigate", lambda request: _json(_review(request, explain=True))),
    Route("/api/traces", lambda _: _reply(traces=traces.listing()[0])),
    Route("/api/traces/{name:path}", lambda request: _json(traces.load(request.path_params["name"]))),
]
