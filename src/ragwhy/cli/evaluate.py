"""The command that makes a run."""

from pathlib import Path
from typing import Annotated, Unpack

from typer import Argument, Option

from ragwhy import api
from ragwhy.cli.options import Json, with_settings
from ragwhy.cli.output import notify, print_json
from ragwhy.core.errors import RagwhyError
from ragwhy.core.files import check_writable
from ragwhy.core.settings import BaseOptions, resolve
from ragwhy.gate.results import FORMAT_VERSION
from ragwhy.metrics.health import figure
from ragwhy.reports.screen import Screen
from ragwhy.storage.history import Store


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
    if not output:  # the history is then the only place that the run goes
        check_writable(store.path)
        store.entry("")  # refuses a damaged one, or one of a newer format
    run = api.evaluate(source, output, label=label, commit=commit, model=model, **options)
    if json:
        about = {name: getattr(run, name) for name in ("label", "commit", "settings", "evaluators", "means")}
        print_json({"format_version": FORMAT_VERSION, "rows": len(run.rows), **about})
    else:
        rows = (([name, figure(name, mean), run.evaluators.get(name, "")], "") for name, mean in run.means.items())
        Screen().table([f"{len(run.rows)} rows", "mean", ""], rows)
    if output:
        notify(f"Saved: {output}")
    try:
        notify(f"Recorded as run {store.add(run)}")
    except (RagwhyError, OSError) as error:
        if not output:
            raise
        notify(f"Not recorded in the history: {error}", "yellow")
