"""The pages. They need no script: links and forms do everything."""

from collections.abc import Sequence
from functools import cache, partial
from http import HTTPStatus
from math import ceil, inf
from typing import Any, TypeVar

from jinja2 import ChoiceLoader, Environment, PackageLoader
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from ragwhy.core.conversation import caption
from ragwhy.core.errors import CannotCompare
from ragwhy.core.secrets import public
from ragwhy.core.settings import resolve
from ragwhy.metrics import describe
from ragwhy.metrics.health import figure
from ragwhy.reports import html
from ragwhy.web import traces
from ragwhy.web.history import review, store_of
from ragwhy.web.trends import trends
from ragwhy.web.uploads import Upload
from ragwhy.web.verdicts import verdicts

NAV = [("Runs", "/"), ("Traces", "/traces")]
PAGE_SIZE = 50

Item = TypeVar("Item")


@cache
def _templates() -> Environment:
    shared = html.environment()
    shared.globals.update(figure=figure, caption=caption)
    return shared.overlay(loader=ChoiceLoader([PackageLoader("ragwhy.web"), *filter(None, [shared.loader])]))


def render(template: str, status: int = 200, **values: Any) -> Response:
    return HTMLResponse(_templates().get_template(template).render(links=NAV, **public(values)), status)


def _paged(request: Request, items: Sequence[Item]) -> tuple[Sequence[Item], dict[str, int]]:
    requested, last = request.query_params.get("page", ""), max(1, ceil(len(items) / PAGE_SIZE))
    page = min(max(int(requested[:9]) if requested.isdecimal() else 1, 1), last)
    return items[(page - 1) * PAGE_SIZE : page * PAGE_SIZE], {"page": page, "pages": last}


def problem(message: str, status: int, retry: str = "") -> Response:
    heading = "That did not work" if status == 422 else HTTPStatus(status).phrase
    return render("problem.html", status, heading=heading, message=message, retry=retry)


def _runs(request: Request) -> Response:
    store, query = store_of(request), request.query_params
    families = store.families()
    family = next((f for f in families if any(e.golden_set == query.get("set") for e in f)), next(iter(families), []))
    shown, paging = _paged(request, family)
    baseline = next((entry for entry in family if entry.is_baseline), None)
    return render(
        "runs.html",
        heading="Runs",
        families=families,
        family=family,
        runs=shown,
        titles=store.titles([*shown, baseline] if baseline else shown),
        baseline=baseline,
        verdicts=verdicts(store, baseline, shown, wait="wait" in query) if baseline else {},
        trends=trends(shown, baseline),
        upload=Upload.recent(request),
        query=query,
        **paging,
    )


def _run(request: Request) -> Response:
    store = store_of(request)
    entry, run = store.load(request.path_params["name"])
    metrics = list(dict.fromkeys(name for row in run.rows for name, score in row.scores.items() if score is not None))
    rows, worst = run.rows, request.query_params.get("worst", "")
    if worst in metrics:
        sign = -1 if worst in resolve({}).lower_is_better else describe(worst).sign
        rows = sorted(rows, key=lambda row: (not row.error, inf if (s := row.scores.get(worst)) is None else sign * s))
    shown, paging = _paged(request, rows)
    family = next((family for family in store.families() if entry in family), [])
    values = {"entry": entry, "heading": store.titles([entry])[entry.id], "family": family, "settings": run.settings}
    return render("run.html", 200, rows=shown, metrics=metrics, worst=worst, **values, **paging)


def _review(request: Request, explain: bool) -> Response:
    try:
        return HTMLResponse(html.render(public(review(request, explain)), nav=NAV))
    except CannotCompare as error:
        message = str(error).replace("pass --shared-only", "press the button")
        return problem(message, 422, retry=f"?{request.url.query}&shared_only=1" if message != str(error) else "")


def _traces(request: Request) -> Response:
    readable, skipped = traces.listing()
    shown, paging = _paged(request, readable)
    return render("traces.html", heading="Traces", traces=shown, skipped=skipped, **paging)


def _trace(request: Request) -> Response:
    return HTMLResponse(html.render(public(traces.load(request.path_params["name"])), nav=NAV))


ROUTES = [
    Route("/", _runs),
    Route("/runs/{name}", _run),
    Route("/compare", partial(_review, explain=False)),
    Route("/investigate", partial(_review, explain=True)),
    Route("/traces", _traces),
    Route("/traces/{name:path}", _trace),
]
