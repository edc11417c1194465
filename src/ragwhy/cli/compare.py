"""The commands that compare two runs, and the one that reviews a saved comparison."""

from pathlib import Path
from typing import Annotated, Unpack

from typer import Argument, Exit, Option

from ragwhy import api
from ragwhy.cli.options import Baseline, Head, Json, Verbose, switch, with_settings
from ragwhy.cli.output import notify, print_json
from ragwhy.core.files import check_distinct
from ragwhy.core.progress import log, reporting
from ragwhy.core.settings import BaseOptions, Options, resolve
from ragwhy.gate import Gate
from ragwhy.reports import steps, terminal, wording
from ragwhy.reports.brief import summarise
from ragwhy.reports.files import planned, write_reports
from ragwhy.reports.screen import Screen
from ragwhy.reports.trace import Trace, default_path

_GATE_GROUPS = ("Reading", "Rules", "Change", "Judging", "Live pipeline", "Reports")
# These describe one deployed pipeline, which cannot produce both the baseline and the head.
_URL_FLAGS = ("sut_url", "sut_token", "sut_body", "sut_header")
_PROOF_FLAGS = ("replay", "fix", "max_replay_calls", "max_replay_runs")


@with_settings(*_GATE_GROUPS, "Telemetry", without=_URL_FLAGS)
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
    _show_and_exit(gate, json, verbose)


@with_settings(*_GATE_GROUPS, "Replay", without=(*_URL_FLAGS, *_PROOF_FLAGS))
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
    _show_and_exit(gate, json, verbose)


def _show_and_exit(gate: Gate, json: bool, verbose: bool) -> None:
    if json:
        print_json(gate)
    else:
        terminal.show_gate(Screen(), gate, verbose)
    raise Exit(0 if gate.passed else 1)


@with_settings("Reading", "Change", "Judging", "Live pipeline", without=_URL_FLAGS)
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
        result = api.diff(baseline, head, metric=metric, **options)
    result.hurt, result.helped = result.hurt[:limit], result.helped[:limit]
    if json:
        print_json(result)
    else:
        terminal.show_diff(Screen(), result)


@with_settings(*_GATE_GROUPS, "Agents", "Replay", "Telemetry")
def investigate(
    head: Head = None,
    baseline: Baseline = None,
    ask: Annotated[str | None, Option(metavar="TEXT", help="Your own question, for the supervisor.")] = None,
    trace: Annotated[Path | None, Option(metavar="FILE", help="Write the trace here, not under traces/.")] = None,
    no_trace: Annotated[bool, switch("--no-trace", "Write no trace.")] = False,
    verbose: Verbose = False,
    json: Json = False,
    brief: Annotated[bool, switch("--brief", "Print only the verdict, causes and fix, as short JSON.")] = False,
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
        else:  # The headline is printed later, since the causes may change its wording.
            log.info("Reading the evidence" if gate.passed else "FAIL: reading the evidence")

    with reporting(quiet_if_short=True):
        result = api.investigate(baseline, head, settings.model, ask=ask, trace=path, on_verdict=on_verdict, **options)
    if not slow or wording.headline(result.gate, result.causes) != wording.headline(result.gate):
        terminal.show_verdict(screen, result.gate, result.causes)
    if json or brief:
        print_json(summarise(result) if brief else result)
    else:
        terminal.show_investigation(screen, result, verbose)
    if path and path.exists():
        notify(f"Trace: {path}")
    raise Exit(0 if result.gate.passed else 1)


@with_settings("Reports")
def trace(
    file: Annotated[Path, Argument(metavar="FILE")],
    step: Annotated[int | None, Option(metavar="N", help="Open this step in full.")] = None,
    json: Json = False,
    report: list[str] | None = None,
    hide_text: bool | None = None,
) -> None:
    """Review a saved investigation. FILE is a trace that investigate wrote."""
    saved = Trace.load(file)
    check_distinct(planned(report or []), [("the trace under review", file)])
    write_reports(saved, report or [], bool(hide_text))
    if json:
        print_json(saved if step is None else steps.find_step(saved, step))
    elif step is None:
        steps.show_trace(Screen(), saved)
    else:
        steps.show_step(Screen(), saved, step)
