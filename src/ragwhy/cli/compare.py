"""The commands that compare two runs."""

from pathlib import Path
from typing import Annotated, Unpack

from typer import Exit, Option

from ragwhy import api
from ragwhy.cli.options import Baseline, Head, Json, Verbose, with_settings
from ragwhy.cli.output import notify, print_json
from ragwhy.core.progress import log, reporting
from ragwhy.core.settings import BaseOptions, Options, resolve
from ragwhy.gate import Gate
from ragwhy.reports import terminal, wording
from ragwhy.reports.brief import summarise
from ragwhy.reports.screen import Screen
from ragwhy.reports.trace import default_path

# These describe one deployed pipeline, which cannot stand for both runs.
_ONE_PIPELINE = ("sut_url", "sut_token", "sut_body", "sut_header")
_OF_THE_SEARCH = ("replay", "fix", "max_replay_calls", "max_replay_runs")


@with_settings("Reading", "Rules", "Change", "Judging", "Live pipeline", "Reports", "Telemetry", without=_ONE_PIPELINE)
def regress(
    head: Head = None,
    baseline: Baseline = None,
    verbose: Verbose = False,
    json: Json = False,
    **options: Unpack[Options],
) -> None:
    """Decide whether quality fell. Exits 0 on a pass, 1 on a regression, 2 if the runs cannot be compared."""
    with reporting(quiet_if_short=True):
        gate = api.regress(baseline, head, **options)
    _finish(gate, json, verbose)


@with_settings(
    "Reading",
    "Rules",
    "Change",
    "Judging",
    "Replay",
    "Live pipeline",
    "Reports",
    without=(*_ONE_PIPELINE, *_OF_THE_SEARCH),
)
def try_patch(
    patch: Annotated[Path, Option(metavar="FILE", help="A patch to the working tree, as `git diff` writes one.")],
    baseline: Baseline = None,
    verbose: Verbose = False,
    json: Json = False,
    **options: Unpack[Options],
) -> None:
    """Run the gate with a patch applied in a copy. Exits as regress does."""
    with reporting(quiet_if_short=True):
        gate = api.try_patch(patch, baseline, **options)
    _finish(gate, json, verbose)


def _finish(gate: Gate, json: bool, verbose: bool) -> None:
    if json:
        print_json(gate)
    else:
        terminal.show_gate(Screen(), gate, verbose)
    raise Exit(0 if gate.passed else 1)


@with_settings("Reading", "Change", "Judging", "Live pipeline", without=_ONE_PIPELINE)
def diff(
    head: Head = None,
    baseline: Baseline = None,
    metric: Annotated[str | None, Option(metavar="NAME", help="Look at this metric alone.")] = None,
    limit: Annotated[int, Option(min=0, metavar="N", help="List at most N questions each way.")] = 20,
    json: Json = False,
    **options: Unpack[Options],
) -> None:
    """List the questions that got worse, and those that got better."""
    with reporting(quiet_if_short=True):
        found = api.diff(baseline, head, metric=metric, **options)
    found.hurt, found.helped = found.hurt[:limit], found.helped[:limit]
    if json:
        print_json(found)
    else:
        terminal.show_diff(Screen(), found)


@with_settings("Reading", "Rules", "Agents", "Change", "Replay", "Judging", "Live pipeline", "Reports", "Telemetry")
def investigate(
    head: Head = None,
    baseline: Baseline = None,
    ask: Annotated[str | None, Option(metavar="TEXT", help="Your own question, for the supervisor.")] = None,
    trace: Annotated[Path | None, Option(metavar="FILE", help="Write the trace here, not under traces/.")] = None,
    no_trace: Annotated[bool, Option("--no-trace", help="Write no trace.")] = False,
    verbose: Verbose = False,
    json: Json = False,
    brief: Annotated[bool, Option("--brief", help="Print only the verdict, causes and fix, as short JSON.")] = False,
    model: str | None = None,
    **options: Unpack[BaseOptions],
) -> None:
    """Run the gate and, if it fails, say why. Exits as regress does."""
    path = None if no_trace else trace or default_path()
    settings, screen = resolve({"model": model, "replay": options.get("replay")}), Screen(stderr=json or brief)
    slow = bool(settings.model or settings.replay)

    def on_verdict(gate: Gate) -> None:
        if slow:
            terminal.show_verdict(screen, gate)
        else:  # the headline can wait a moment for the causes, which may correct it
            log.info("Reading the evidence" if gate.passed else "FAIL: reading the evidence")

    with reporting(quiet_if_short=True):
        found = api.investigate(baseline, head, settings.model, ask=ask, trace=path, on_verdict=on_verdict, **options)
    if not slow or wording.headline(found.gate, found.causes) != wording.headline(found.gate):
        terminal.show_verdict(screen, found.gate, found.causes)
    if json or brief:
        print_json(summarise(found) if brief else found)
    else:
        terminal.show_investigation(screen, found, verbose)
    if path and path.exists():
        notify(f"Trace: {path}")
    raise Exit(0 if found.gate.passed else 1)
