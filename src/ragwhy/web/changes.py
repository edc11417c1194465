"""The forms that change the history. Each leads to a page that shows what it did."""

import secrets

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from ragwhy.core.errors import InputError, SettingsError
from ragwhy.web.history import rename, store_of
from ragwhy.web.uploads import Upload


async def _upload(request: Request) -> Response:
    return await run_in_threadpool(_record, request, await Upload.receive(request))


async def _read_again(request: Request) -> Response:
    if (old := Upload.recent(request)) is None:
        raise HTTPException(404, "The server no longer holds this file. Upload it again.")
    async with request.form(max_files=0, max_fields=8) as form:
        fields = old.fields | {name: str(value) for name, value in form.items()}
    return await run_in_threadpool(_record, request, Upload(old.name, old.data, fields, old.pipelines))


def _record(request: Request, upload: Upload) -> Response:
    token, golden_set = secrets.token_hex(12), ""
    try:
        golden_set = upload.record(store_of(request)).golden_set
    except (InputError, SettingsError) as error:
        upload.problem = str(error)
    request.app.state.uploads.append((token, upload))
    return RedirectResponse(f"/?set={golden_set}&upload={token}", 303)


def _tag(request: Request) -> Response:
    entry, replaced = store_of(request).replace_baseline(request.path_params["name"])
    return RedirectResponse(f"/?set={entry.golden_set}{''.join(f'&replaced={old.id}' for old in replaced)}", 303)


async def _rename(request: Request) -> Response:
    return RedirectResponse(f"/runs/{(await rename(request)).id}", 303)


def _remove(request: Request) -> Response:
    entry = store_of(request).remove(request.path_params["name"])
    return RedirectResponse(f"/?set={entry.golden_set}&removed={entry.id}", 303)


ROUTES = [
    Route("/runs", _upload, methods=["POST"]),
    Route("/uploads", _read_again, methods=["POST"]),
    Route("/runs/{name}/baseline", _tag, methods=["POST"]),
    Route("/runs/{name}/label", _rename, methods=["POST"]),
    Route("/runs/{name}/remove", _remove, methods=["POST"]),
]
