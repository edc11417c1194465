"""The commands that record a run, list the stored runs, tag a baseline, and show them in a browser."""

import os
from pathlib import Path
from typing import Annotated, Unpack

from typer import Argument, Option

from ragwhy import api
from ragwhy.cli.options import Json, with_settings
from ragwhy.cli.output import notify, print_json
from ragwhy.core.errors import RagwhyError, SettingsError
from ragwhy.core.files import check_writable
from ragwhy.core.settings import BaseOptions, Options, resolve
from ragwhy.core.text import clip
from ragwhy.gate.results import FORMAT_VERSION
from ragwhy.metrics.health import figure
from ragwhy.reports.screen import Screen
from ragwhy.storage.history import Entry, Store

_PREFERRED_METRICS = ("recall@5", "lexical_context_recall", "lexical_faithfulness", "lexical_answer_correctness")
_SERVER_MODULES = ("starlette", "uvicorn", "python_multipart")


@with_settings("Reading", "Change", "Judging", "Live pipeline", "Telemetry", without=["shared_only", "change"])
def evaluate(
    source: Annotated[str, Argument(metavar="SOURCE")],
    output: Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="Save the run here, as JSON.")] = None,
    label: Annotated[str | None, Option(metavar="TEXT", help="A name for the run.")] = None,
    commit: Annotated[str | None, Option(metavar="SHA", help="The commit to record, if not the checkout's.")] = None,
    model: Annotated[str | None, Option(metavar="NAME", help="Stands for --judge-model.")] = None,
    json: Json = False,
    **options: Unpack[BaseOptions],
) -> None:
    """Get answers, score them, and save the run. SOURCE is a golden set to ask, or a file that has answers."""
    store = Store(resolve({}).home)
    if not output:  # The run will be stored only in the history, so check that before paying for answers.
        check_writable(store.path)
        store.entry("")  # Reading raises if the database is damaged or of a newer format.
    run = api.evaluate(source, output, label=label, commit=commit, model=model, **options)
    if json:
        summary = {name: getattr(run, name) for name in ("label", "commit", "settings", "evaluators", "means")}
        print_json({"format_version": FORMAT_VERSION, "rows": len(run.rows), **summary})
    else:
        rows = (([name, figure(name, mean), run.evaluators.get(name, "")], "") for name, mean in run.means.items())
        Screen().table([f"{len(run.rows)} row{'s' * (len(run.rows) != 1)}", "mean", ""], rows)
    if output:
        notify(f"Saved: {output}")
    try:
        notify(f"Recorded as run {store.add(run)}")
    except (RagwhyError, OSError) as error:
        if not output:
            raise
        notify(f"Not recorded in the history: {error}", "yellow")


def runs(
    json: Json = False,
    remove: Annotated[str | None, Option(metavar="RUN", help="First remove the run with this id or label.")] = None,
) -> None:
    """List the stored runs, newest first."""
    store = Store(resolve({}).home)
    if remove is not None:
        removed = store.remove(remove)
        notify(f"Removed {removed.title}{', the baseline' if removed.is_baseline else ''}.")
    entries = store.entries()
    if json:
        print_json({"format_version": FORMAT_VERSION, "runs": entries})
    elif not entries:
        Screen().line("No runs are stored yet. `ragwhy eval` records each one.")
    else:
        names = dict.fromkeys(name for entry in entries for name in entry.means)
        shown = ([name for name in _PREFERRED_METRICS if name in names] or list(names))[:2]
        rows = ((_cells(entry, shown), "bold" if entry.is_baseline else "") for entry in entries)
        Screen().table(["run", "time (UTC)", "commit", "questions", *shown, ""], rows)


def _cells(entry: Entry, metrics: list[str]) -> list[str]:
    return [
        f"{entry.id} {clip(entry.label or '', 40)}",
        entry.time[:16].replace("T", " "),
        (entry.commit or "")[:7],
        str(entry.questions),
        *(figure(name, entry.means[name]) if name in entry.means else "" for name in metrics),
        "baseline" if entry.is_baseline else "",
    ]


@with_settings("Reading", without=("sample", "shared_only"))
def baseline(name: Annotated[str, Argument(metavar="RUN")], **options: Unpack[Options]) -> None:
    """Tag the baseline to use when --baseline is left out. RUN is a stored id or label, or a file to record first."""
    store = Store(resolve(options).home)
    if os.path.lexists(name):
        # Record the file's own answers, even where the config names a pipeline or a judge.
        options.update({"target": "", "sut_url": "", "evaluator": "lexical"})
        name = str(store.add(api.evaluate(name, **options)))
    entry = store.tag(name)
    label = f" ({entry.label})" if entry.label else ""
    Screen().line(f"Run {entry.id}{label} is now the baseline for its {entry.questions} questions.")


def serve(
    host: Annotated[str, Option(metavar="ADDRESS", help="Any but loopback needs RAGWHY_API_KEY.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="0 picks a free one.")] = 8000,
    names: Annotated[
        list[str] | None, Option("--allow-host", metavar="NAME", help="A further name that clients use. Repeatable.")
    ] = None,
) -> None:
    """Browse, upload and compare runs in a browser."""
    try:
        from ragwhy import web
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in _SERVER_MODULES:
            raise
        raise SettingsError('The server is an extra. Install it with: pip install ".[serve]"') from None
    web.serve(host, port, names or [], resolve({}), lambda url: notify(f"Serving on {url} (Ctrl+C stops it)", ""))
