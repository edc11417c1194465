"""The public functions. Their keyword options are the settings of docs/settings.md."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from msgspec import structs

from ragwhy import gate
from ragwhy.api import sources
from ragwhy.api.checkout import Checkout
from ragwhy.api.session import Baseline, Session, export, listed, read_both
from ragwhy.api.sources import PathLike, Source
from ragwhy.core.errors import SettingsError
from ragwhy.core.progress import reporting
from ragwhy.core.run import Run
from ragwhy.core.secrets import public
from ragwhy.core.settings import BaseOptions, Options, resolve
from ragwhy.core.signals import signals_as_interrupts
from ragwhy.core.tracing import step
from ragwhy.gate import Diff, Gate
from ragwhy.gate.labels import with_golden
from ragwhy.investigator import Investigation
from ragwhy.reports import wording
from ragwhy.reports.trace import Trace

if TYPE_CHECKING:
    from pydantic_ai.models import Model


def load(path: PathLike, **options: Unpack[Options]) -> Run:
    """Read a run file in any known format, or a stored run by its id or label."""
    settings = resolve(options)
    run = sources.read(path, settings)
    if not (settings.golden and run.rows):
        return run
    return with_golden(run, sources.golden_set(settings.golden, settings))


@reporting()
def evaluate(
    source: Source,
    output: PathLike | None = None,
    *,
    label: str | None = None,
    commit: str | None = None,
    **options: Unpack[Options],
) -> Run:
    """Get answers from the source, or from `run`, `target` or `sut_url` if one is set; score and save them."""
    from ragwhy.api import evaluation

    settings, run = resolve(options), None
    try:
        with step("eval", "command") as root:
            run = evaluation.evaluate(source, Path(output) if output else None, label, commit, settings)
    finally:
        export(root, run.means if run else None, settings, run.commit if run else commit)
    return run


def regress(baseline: Baseline = None, head: Source | None = None, **options: Unpack[Options]) -> Gate:
    """Decide whether the head is worse than the baseline. Several baselines show how much reruns differ."""
    return Session(resolve(options), explain=False).run(baseline, head).gate


def try_patch(patch: PathLike, baseline: Baseline = None, **options: Unpack[Options]) -> Gate:
    """Run the gate on the working tree with this patch applied, in a copy. It needs `change` and the app."""
    return Session(resolve(options), explain=False).run(baseline, None, patch=Path(patch)).gate


def assert_no_regression(baseline: Baseline = None, head: Source | None = None, **options: Unpack[Options]) -> Gate:
    """For tests: run the gate, and raise an AssertionError with the cause and the questions that got worse."""
    __tracebackhide__ = True  # This makes pytest point at the caller's line.
    session = Session(structs.replace(resolve(options), mode="workflow", replay=False), explain=True)
    result = session.run(baseline, head)
    if not result.gate.passed:
        raise AssertionError(public(wording.plain_text(result)))
    return result.gate


@reporting()
def diff(
    baseline: Baseline = None, head: Source | None = None, *, metric: str | None = None, **options: Unpack[Options]
) -> Diff:
    """List the questions that got worse and those that got better, on one metric or on all gated ones."""
    from ragwhy.evidence.case import Case
    from ragwhy.evidence.stages import first_wrong

    settings = resolve(options)
    with signals_as_interrupts(), Checkout(settings, listed(baseline)) as checkout:
        comparison = gate.compare(*read_both(baseline, head, settings, checkout), settings)
    changes = gate.diff(comparison, metric)
    stages = first_wrong(Case(comparison), changes.hurt)
    for question in changes.hurt:
        question.stage = stages.get(question.id)
    return changes


def investigate(
    baseline: Baseline = None,
    head: Source | None = None,
    model: "Model | str | None" = None,
    *,
    ask: str | None = None,
    trace: PathLike | None = None,
    on_verdict: Callable[[Gate], object] | None = None,
    **options: Unpack[BaseOptions],
) -> Investigation:
    """Run the gate and, if it fails, find out why. Agents need `model`, and a trace needs `trace`."""
    implied = {"model": model if isinstance(model, str) else None} | ({"mode": "supervisor"} if ask else {})
    settings = resolve({**options, **implied})
    if settings.mode == "supervisor" and not model:
        raise SettingsError("The supervisor needs a model: set --model, RAGWHY_MODEL, or `model` in ragwhy.toml.")
    if settings.fix and not (settings.replay and settings.change):
        raise SettingsError("--fix starts from a proved line, so it needs --replay and --change REV.")
    if settings.replay and not (settings.run or settings.target or settings.sut_url):
        if head is None or not sources.is_live(head):
            raise SettingsError(
                "--replay needs the pipeline: pass --run COMMAND, --target module:callable or --sut-url URL."
            )
        settings = structs.replace(settings, target=str(head))
    return Session(settings, True, model or None, ask).run(baseline, head, trace, on_verdict)


def review(baseline: Baseline, head: Source, explain: bool, **options: Unpack[Options]) -> Trace:
    """Run the gate or the keyless investigation, and return the trace that a web page shows. Writes no file."""
    session = Session(resolve({**options, "report": [], "mode": "workflow"}), explain)
    session.run(baseline, head)
    return session.trace
