"""What the pages and the JSON API both do. A request can name only stored runs: never a path, module or URL."""

from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request

from ragwhy import api
from ragwhy.core.text import clip
from ragwhy.reports.trace import Trace
from ragwhy.storage.history import Entry, Store

# These override the config file. "" switches a name off, where None would keep the configured one.
OFFLINE: dict[str, Any] = {
    "evaluator": "lexical",
    "model": "",
    "target": "",
    "sut_url": "",
    "change": "",
    "replay": False,
    "otel": False,
    "otel_content": False,
}


def store_of(request: Request) -> Store:
    store: Store = request.app.state.store
    return store


async def rename(request: Request) -> Entry:
    async with request.form(max_files=0, max_fields=8) as form:
        if not isinstance(label := form.get("label"), str):
            raise HTTPException(400, "Send the new name as the form field 'label'.")
    return await run_in_threadpool(store_of(request).rename, request.path_params["name"], clip(label, 200))


def review(request: Request, explain: bool, allow_same: bool = False) -> Trace:
    """Compare the runs that the query names. With `allow_same`, a script may compare the baseline with itself."""
    store, query = store_of(request), request.query_params
    if not query.get("head"):
        raise HTTPException(400, "Name the run under test, as head=RUN.")
    head = store.load(query["head"])[1]
    baseline = store.load(query["baseline"])[1] if query.get("baseline") else store.baseline_for(head)
    if baseline is None:
        raise HTTPException(422, "No baseline is tagged for these questions. Choose one, or tag one.")
    if baseline.source == head.source and not allow_same:
        raise HTTPException(422, f"Both sides are {head.source}, which cannot differ from itself. Choose another run.")
    shared_only = query.get("shared_only") == "1" or None
    return api.review(baseline, head, explain, shared_only=shared_only, **OFFLINE)
