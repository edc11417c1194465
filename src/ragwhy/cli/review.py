"""The command that reviews a saved investigation."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ragwhy.cli.options import Json, takes
from ragwhy.cli.output import print_json
from ragwhy.investigator import Trace
from ragwhy.reports import trace_tree
from ragwhy.reports.files import write_reports
from ragwhy.reports.screen import Screen


@takes("Reports")
def trace(
    file: Annotated[Path, Argument(metavar="FILE", help="A trace that investigate wrote.")],
    step: Annotated[int | None, Option(metavar="N", help="Open this step in full.")] = None,
    json: Json = False,
    **options: Any,
) -> None:
    """Review a saved investigation."""
    saved = Trace.load(file)
    write_reports(saved, options["report"] or [], bool(options["hide_text"]))
    if json:
        print_json(saved if step is None else trace_tree.find_step(saved, step))
    elif step is None:
        trace_tree.show_trace(Screen(), saved)
    else:
        trace_tree.show_step(Screen(), saved, step)
