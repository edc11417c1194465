"""The public functions. Their keyword options are the settings of docs/settings.md."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import structs

from ragwhy import formats, gate, sources
from ragwhy.errors import SettingsError
from ragwhy.evidence import Case, first_wrong
from ragwhy.gate import Comparison, Diff, Gate
from ragwhy.gate.golden import with_golden
from ragwhy.investigator import Investigation, Trace
from ragwhy.progress import log
from ragwhy.reports import wording
from ragwhy.run import Run
from ragwhy.settings import Settings, resolve
from ragwhy.sources import PathLike, Source
from ragwhy.tracing import Step, describe, step

if TYPE_CHECKING:
    from pydantic_ai.models import Model

Baseline = Source | Sequence[Source]


def load(path: PathLike, **options: Any) -> Run:
    """Read a run file in any known format."""
    settings = resolve(options)
    run = sources.read(path, settings)
    return with_golden(run, formats.load(settings.golden, settings.map)) if settings.golden and run.rows else run


def evaluate(
    source: Source,
    output: PathLike | None = None,
    *,
    label: str | None = None,
    commit: str | None = None,
    **options: Any,
) -> Run:
    """Get answers from the source, or from `target` or `sut_url` if one is set; score them; save them to `output`."""
    from ragwhy import evaluation

    settings, run = resolve(options), None
    try:
        with step("eval", "command") as root:
            run = evaluation.evaluate(source, Path(output) if output else None, label, commit, settings)
    finally:
        _export(root, run.means if run else None, settings, run.commit if run else commit)
    return run


def regress(baseline: Baseline, head: Source, **options: Any) -> Gate:
    """Decide whether the head is worse than the baseline. Several baselines show how much reruns differ."""
    settings, verdict = resolve(options), None
    try:
        with step("regress", "command") as root:
            verdict, _ = _decide(baseline, head, settings)
    finally:
        _export(root, verdict, settings)
    return verdict


def assert_no_regression(baseline: Baseline, head: Source, **options: Any) -> Gate:
    """For tests: run the gate, and raise an AssertionError that lists the hurt questions if it fails."""
    __tracebackhide__ = True  # pytest then points at the caller's line
    verdict = regress(baseline, head, **options)
    if not verdict.passed:
        raise AssertionError(wording.failure(verdict))
    return verdict


def diff(baseline: Baseline, head: Source, *, metric: str | None = None, **options: Any) -> Diff:
    """List the questions that got worse and those that got better, on one metric or on all gated ones."""
    settings = resolve(options)
    comparison = gate.compare(*_read_both(baseline, head, settings), settings)
    found = gate.diff(comparison, metric)
    stages = first_wrong(Case(comparison), found.hurt)
    for mover in found.hurt:
        mover.stage = stages.get(mover.id)
    return found


def investigate(
    baseline: Baseline,
    head: Source,
    model: "Model | str | None" = None,
    *,
    ask: str | None = None,
    trace: PathLike | None = None,
    on_verdict: Callable[[Gate], object] | None = None,
    **options: Any,
) -> Investigation:
    """Run the gate and, if it fails, find out why. No model is called, and no file written, unless named here."""
    settings, found = resolve({"model": model if isinstance(model, str) else None} | options), None
    mode = "supervisor" if ask else settings.mode
    if mode == "supervisor" and not model:
        raise SettingsError("The supervisor needs a model: set --model, RAGWHY_MODEL, or `model` in ragwhy.toml.")
    if settings.replay and not (settings.target or settings.sut_url):
        if not sources.is_live(head):
            raise SettingsError("--replay needs the pipeline: pass --target module:callable or --sut-url URL.")
        settings = structs.replace(settings, target=str(head))
    try:
        with step("investigate", "command") as root:
            verdict, comparison = _decide(baseline, head, settings)
            found = Investigation(gate=verdict, mode=mode, question=ask)
            if on_verdict:
                on_verdict(verdict)
            if comparison and (ask or not verdict.passed or verdict.inconclusive):
                from ragwhy.investigator import graph

                case = Case(comparison, [*verdict.metrics, *(s for s in verdict.slices if s.status == "fail")])
                graph.run(graph.Context(case, found, model or None, ask, settings))
    finally:
        if trace is not None:
            _save(found, root, Path(trace))
        _export(root, found, settings)
    return found


def _export(
    root: Step, result: Gate | Investigation | dict[str, float] | None, settings: Settings, commit: str | None = None
) -> None:
    if settings.otel or settings.otel_content:
        from ragwhy import telemetry

        if notice := telemetry.export(root, result, content=settings.otel_content, commit=commit):
            log.warning(notice)


def _save(found: Investigation | None, root: Step, path: Path) -> None:
    try:
        Trace(result=found, root=root).save(path)
    except OSError as error:
        if found:  # the verdict and the diagnosis are worth more than their record
            found.notices.append(f"The trace could not be written to {path}: {describe(error)}")


def _decide(baseline: Baseline, head: Source, settings: Settings) -> tuple[Gate, Comparison | None]:
    with step("gate", "gate"):
        before, after = _read_both(baseline, head, settings)
        if not all(run.rows for run in (*before, after)):
            return gate.decide_on_means(before, after, settings), None
        comparison = gate.compare(before, after, settings)
        return gate.decide(comparison, settings), comparison


def _read_both(baseline: Baseline, head: Source, settings: Settings) -> tuple[list[Run], Run]:
    baselines = [baseline] if isinstance(baseline, str | os.PathLike | Run) else list(baseline)
    *before, after = sources.gather([*baselines, head], settings)
    return before, after
