"""One comparison from start to end: read, decide, explain, and write what was asked for."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ragwhy import gate
from ragwhy.api import sources
from ragwhy.api.checkout import Checkout
from ragwhy.api.referral import refer
from ragwhy.api.sources import PathLike, Source
from ragwhy.core.errors import RagwhyError
from ragwhy.core.files import check_writable
from ragwhy.core.progress import log, reporting
from ragwhy.core.run import Run
from ragwhy.core.settings import Settings
from ragwhy.core.signals import signals_as_interrupts
from ragwhy.core.tracing import Step, describe, step
from ragwhy.gate import Comparison, Gate
from ragwhy.gate.redraw import retest
from ragwhy.investigator import Investigation
from ragwhy.reports.files import PATCH, forms, planned, write_reports
from ragwhy.reports.trace import FOLDER, Trace

if TYPE_CHECKING:
    from pydantic_ai.models import Model

    from ragwhy.change.hunks import GitChange
    from ragwhy.evidence.case import Case

Baseline = Source | Sequence[Source] | None


def listed(baseline: Baseline) -> list[Source]:
    return [baseline] if isinstance(baseline, str | os.PathLike | Run) else list(baseline or ())


def read_both(baseline: Baseline, head: Source | None, settings: Settings, checkout: Checkout) -> tuple[list[Run], Run]:
    baselines = listed(baseline)
    checkout.makes_head = head is None or sources.is_live(head)
    if head is None:
        baselines, head = checkout.make_runs(baselines)
    if not baselines:
        head = head if sources.is_live(head) else sources.read(head, settings)  # A pipe can be read only once.
        baselines = [sources.tagged_baseline(head, settings)]
    *before, after = sources.gather([*baselines, head], settings, checkout.ask)
    return before, after


def export(
    root: Step,
    result: Investigation | dict[str, float] | None,
    settings: Settings,
    commit: str | None = None,
    comparison: Comparison | None = None,
) -> None:
    if settings.otel or settings.otel_content:
        from ragwhy import telemetry

        if notice := telemetry.export(
            root, result, content=settings.otel_content, commit=commit, comparison=comparison
        ):
            log.warning(notice)


class Session:
    """Runs the gate and, with `explain`, the investigation. Afterwards `trace` holds the record of both."""

    def __init__(self, settings: Settings, explain: bool, model: "Model | str | None" = None, ask: str | None = None):
        self.settings, self.explain, self.model, self.ask = settings, explain, model, ask
        self.result: Investigation | None = None
        self._comparison: Comparison | None = None
        self._git_change: GitChange | None = None

    @reporting()
    def run(
        self,
        baseline: Baseline,
        head: Source | None,
        trace: PathLike | None = None,
        on_verdict: Callable[[Gate], object] | None = None,
        patch: Path | None = None,
    ) -> Investigation:
        settings = self.settings
        runs = listed(baseline) + listed(head)
        outputs = self._outputs(runs, None if trace is None else Path(trace))
        self._checkout = Checkout(settings, [*runs, *outputs, patch])
        if patch:
            self._checkout.apply(patch)
        self._git_change = self._checkout.change
        try:
            name = "investigate" if self.explain else "regress"
            with step(name, "command") as self._root, signals_as_interrupts(), self._checkout:
                verdict = self._decide(baseline, head)
                self.result = Investigation(gate=verdict, mode=settings.mode, question=self.ask)
                if on_verdict:
                    on_verdict(verdict)
                with self._keeping_the_verdict("The investigation"):
                    if self.explain and (self.ask or not verdict.passed or verdict.inconclusive) and self._case:
                        self._investigate(self._case, self.result)
                self.result.gate.spent = self._checkout.spent()
                with self._keeping_the_verdict("Writing the patch"):
                    self._write_patches()
        finally:
            if trace is not None:
                self._save(Path(trace))
            export(self._root, self.result, settings, comparison=self._comparison)
        # Only the page needs the details of each question, which are slow to gather.
        reported = (
            self.trace if "html" in forms(settings.report).values() else Trace(result=self.result, root=self._root)
        )
        write_reports(reported, settings.report, settings.hide_text)
        return self.result

    def _investigate(self, case: "Case", result: Investigation) -> None:
        from ragwhy.investigator import graph

        if not self._git_change and (between := self._change_between_commits(result.gate)):
            self._git_change = between
            # A runner that already exists keeps the change it was created with, so it is too late to set another.
            if self.settings.run and "runner" not in vars(self._checkout):
                self._checkout.change = between
        context = graph.Context(case, self.model, self.settings, self._git_change)
        if self.settings.replay:
            from ragwhy.investigator.replay.experiments import Experiments

            context.experiments = Experiments(case, result.gate, self._checkout.runner)
        # Keeping each intermediate result lets an interrupted command still save its trace.
        graph.run(context, result, lambda latest: setattr(self, "result", latest))

    @contextmanager
    def _keeping_the_verdict(self, work: str) -> Iterator[None]:
        """Turn an error into a notice, since nothing after the gate may change the exit code or lose the report."""
        try:
            yield
        except Exception as error:
            assert self.result
            problem = describe(error)
            failed_steps = [each.name for each in self._root.walk() if each.error == problem]
            where = f" in the step '{failed_steps[-1]}'" if failed_steps else ""
            self.result.notices.append(f"{work} failed{where}, which does not affect the verdict: {problem}")

    def _change_between_commits(self, verdict: Gate) -> "GitChange | None":
        """The change between the commits that the two runs record, if this repository has both."""
        before, after = verdict.baselines[0].commit, verdict.head.commit
        if before and after and before != after:
            from ragwhy.change.git import read_change

            with suppress(RagwhyError):
                return read_change(before, head=after, leave_out=self._checkout.leave_out)
        return None

    def _write_patches(self) -> None:
        assert self.result
        paths = [path for path, form in forms(self.settings.report).items() if form == PATCH]
        if not self.result.gate.passed and (paths or self.result.replay):
            from ragwhy.api.fix import reversal, write_patch

            self.result.fix = self.result.fix or reversal(self.result, self._git_change)
            for path in paths:
                write_patch(self.result, self._git_change, path, self.settings.replay)

    @cached_property
    def trace(self) -> Trace:
        from ragwhy.reports.questions import describe as details

        rows = None
        with self._keeping_the_verdict("Listing the questions"):
            rows = details(self._case, self.result) if self.result and not self._root.error and self._case else None
        return Trace(result=self.result, root=self._root, details=rows)

    @cached_property
    def _case(self) -> "Case | None":
        from ragwhy.evidence.case import Case

        if self._comparison is None or self.result is None:
            return None
        verdict = self.result.gate
        return Case(self._comparison, [*verdict.metrics, *(tag for tag in verdict.slices if tag.status == "fail")])

    def _outputs(self, runs: list[Source], trace: Path | None) -> list[Path]:
        """The files to be written, checked before anything is paid for."""
        settings = self.settings
        outputs = planned(settings.report) + ([("the trace", trace)] if trace else [])
        sources.protect(runs, outputs, settings)
        live = settings.replay or settings.run or settings.target or any(map(sources.is_live, runs))
        paid = self.model or live or settings.evaluator in ("judge", "ragas") or settings.judge_model
        if trace and paid and trace.parent != FOLDER:  # Otherwise a failed write only adds a notice.
            check_writable(trace)
        return [path for _, path in outputs]

    def _decide(self, baseline: Baseline, head: Source | None) -> Gate:
        with step("gate", "gate"):
            before, after = read_both(baseline, head, self.settings, self._checkout)
            if all(run.rows for run in (*before, after)):
                self._comparison = gate.compare(before, after, self.settings)
                verdict = gate.decide(self._comparison, self.settings)
                if self._checkout.can_redraw():
                    with step("fresh draws", "node"):
                        retest(self._comparison, verdict, self.settings, self._checkout.redraw)
                self._comparison, verdict = refer(self._comparison, verdict, self.settings)
            else:
                verdict = gate.decide_on_means(before, after, self.settings)
            if verdict.passed:
                self._checkout.check_exercised(before[0], after)
                if failure := self._checkout.failed_check():
                    verdict.passed, verdict.state, verdict.reasons = False, "pipeline", [failure]
            verdict.notices += self._checkout.notices(before[0])
            return verdict

    def _save(self, path: Path) -> None:
        try:
            self.trace.save(path)
        except OSError as error:
            if self.result:  # An unwritable trace must not lose the verdict.
                self.result.notices.append(f"The trace could not be written to {path}: {describe(error)}")
