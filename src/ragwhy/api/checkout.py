"""The runs that ragwhy makes by itself: the head from the working tree, and the baseline from the merge base."""

import os
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import structs

from ragwhy import formats
from ragwhy.api import sources
from ragwhy.api.deletions import deleted_documents
from ragwhy.api.sources import Source
from ragwhy.core.errors import CannotCompare, SettingsError, TargetError
from ragwhy.core.progress import log
from ragwhy.core.run import Row, Run, Spending
from ragwhy.core.settings import Settings, config_path
from ragwhy.gate.labels import with_golden
from ragwhy.gate.masking import asks_masked

if TYPE_CHECKING:
    from ragwhy.change.hunks import GitChange
    from ragwhy.change.patch import Edits
    from ragwhy.targets.exercise import Exercise
    from ragwhy.targets.runner import Runner, Side


class Checkout(ExitStack):
    """Runs the user's app for one command. `files` are the command's runs and outputs, which no change includes."""

    def __init__(self, settings: Settings, files: Sequence[Source | None] = ()) -> None:
        super().__init__()
        self._settings = settings
        self._exercise: Exercise | None = None
        self._sides: list[tuple[Runner, Side]] = []  # How to repeat each run that was made here, baseline first.
        self._notices: list[str] = []
        self._redraws = 0
        self._edits: Edits = {}  # The patch that `ragwhy try` applies to the head.
        self.makes_head = False
        names = (file.source if isinstance(file, Run) else file for file in files)
        self.leave_out = [Path(settings.home), *(Path(name) for name in names if name and os.path.isfile(name))]  # noqa: PTH113

    @cached_property
    def change(self) -> "GitChange | None":
        """What the `change` setting names, read once."""
        if not self._settings.change:
            return None
        from ragwhy.change.git import read_change

        return read_change(self._settings.change, leave_out=self.leave_out)

    @cached_property
    def runner(self) -> "Runner":
        from ragwhy.targets.runner import Runner

        return self.enter_context(Runner(self._settings, self.change, self.leave_out))

    def apply(self, patch: Path) -> None:
        """Apply this patch to the head in every later run. The user's own files stay as they are."""
        from ragwhy.change.patch import applied
        from ragwhy.change.repository import GitFailed

        if not (self.change and (self._settings.run or self._settings.target)):
            raise SettingsError("Trying a patch needs --change REV, and the app as --run COMMAND or --target.")
        try:
            self._edits = applied(patch.read_bytes(), self.change.file)
        except GitFailed as error:
            raise SettingsError(f"{patch} does not apply to the working tree. {error}") from None

    def failed_check(self) -> str | None:
        """Why the team's own tests fail with the patch, if they do."""
        if self._edits and self._settings.check:
            try:
                self.runner.check(self._edits)
            except TargetError as error:
                return str(error)
        return None

    def ask(self, questions: Sequence[Row], spec: str | None = None) -> Run:
        """Put the questions to `spec`, a module:callable in the working folder, or else to the configured app."""
        from ragwhy.targets.runner import Side

        runner, side = (self._spec_runner, Side(spec=spec)) if spec else (self.runner, Side(edits=self._edits))
        run = runner.resumed(questions, side)
        # `_sides` must end with the head (the configured app), even if a baseline's callable is run after it.
        head_was_run = bool(self._sides) and not self._sides[-1][1].spec
        self._sides.insert(-1 if head_was_run else len(self._sides), (runner, side))
        return run

    @cached_property
    def _spec_runner(self) -> "Runner":
        from ragwhy.targets.runner import Runner

        return self.enter_context(Runner(structs.replace(self._settings, setup=None, sut_url=None)))

    def can_redraw(self) -> bool:
        return self.makes_head and bool(self._sides)

    def redraw(self, questions: list[Row]) -> tuple[list[Row], list[Row]]:
        """Ask the questions again, of the head and of a baseline made here. Which runs first alternates by call."""
        draws = {runner: runner.new_draw() for runner, _ in self._sides}
        log.info(f"Asking {len(questions)} questions afresh, to rule out chance")
        self._redraws += 1
        rows = {}
        for index, (runner, side) in list(enumerate(self._sides))[:: 1 if self._redraws % 2 else -1]:
            with suppress(TargetError):  # If either side cannot be run again, the first verdict stands.
                run = runner.run(questions, structs.replace(side, draw=draws[runner]))
                rows[index] = sources.judged([_labelled(run, questions)], self._settings)[0].rows
        if len(rows) < len(self._sides):
            return [], []
        return rows[0] if len(rows) > 1 else [], rows[len(rows) - 1]

    def spent(self) -> Spending | None:
        """The count and cost of the app's calls to models, if any call passed through the recorder."""
        runners = (vars(self)[name] for name in ("runner", "_spec_runner") if name in vars(self))
        return next(filter(None, (runner.spent() for runner in runners)), None)

    def notices(self, baseline: Run) -> list[str]:
        return (deleted_documents(self.change, baseline) if self.change else []) + self._notices

    def make_runs(self, baselines: list[Source]) -> tuple[list[Source], Run]:
        """The baselines and the head, for a command that names no head. With a change, a missing baseline is made."""
        settings = self._settings
        if not (settings.run or settings.target or settings.sut_url):
            raise SettingsError("Name the run under test with --head, or what makes it with --run or --target.")
        # A pipe can be read only once.
        baselines = [each if sources.is_live(each) else sources.read(each, settings) for each in baselines]
        questions, change = self._questions(baselines), self.change
        if not (questions or settings.run):
            raise SettingsError("Live pipelines need questions to answer: pass --golden FILE.")
        if not (change and self.runner.in_copy):
            return baselines, self.ask(questions)
        if not baselines:
            _check_has_two_sides(change, settings.change)
        else:  # A saved baseline may be newer than the recorded replies, so the head must not reuse them.
            self.runner.first_draw = self.runner.new_draw()
        new_baselines, head = self._both_sides(change, questions, bool(baselines))
        if (recorder := self.runner.recorder) and (replaced := recorder.tape.replaced):
            models = ", ".join(f"{new} in place of {old}" for old, new in replaced.items())
            self._notices.append(f"The provider now answers with {models}, so the recorded replies were dropped.")
            self.runner.start_over()
            new_baselines, head = self._both_sides(change, questions, bool(baselines))
        return baselines or new_baselines, head

    def _both_sides(self, change: "GitChange", questions: list[Row], head_only: bool) -> tuple[list[Source], Run]:
        from ragwhy.targets.exercise import Exercise

        each = f"{len(questions)} questions" if questions else "its own questions"
        log.getChild("cost").info(f"Running the app on {each}{', before and after the change' * (not head_only)}")
        try:
            self._sides = []
            head, self._exercise = self.ask(questions), Exercise(self.runner)
        except TargetError as error:
            config = config_path()
            hint = f" It ran in {Path.cwd()}, not beside {config}." if config and config.parent != Path.cwd() else ""
            raise TargetError(f"The head could not be run.{hint} {error}") from None
        if self._exercise.found_stale_index(questions):
            head = self.runner.run(questions, self._sides[-1][1])
        baselines: list[Source] = [] if head_only else [self._baseline(change, questions, head)]
        return baselines, structs.replace(head, source="the working tree" + ", patched" * bool(self._edits))

    def check_exercised(self, baseline: Run, head: Run) -> None:
        if self._exercise:
            self._exercise.check(baseline, head)

    def _questions(self, baselines: list[Source]) -> list[Row]:
        settings = self._settings
        baseline = next((run for run in baselines[:1] if isinstance(run, Run) and run.rows), None)
        golden = formats.load(settings.golden, settings.map, golden=True) if settings.golden else baseline
        if golden and not settings.golden and any(map(asks_masked, golden.rows)):
            raise SettingsError("A saved question or input holds ***, so it cannot be asked again. Pass --golden FILE.")
        if golden and settings.sample:
            golden = sources.sample(golden, baseline or golden, settings.sample)
        return golden.rows if golden else []

    def _baseline(self, change: "GitChange", questions: list[Row], head: Run) -> Run:
        from ragwhy.targets.runner import Side

        name = f"the merge base {change.base[:10]}"
        log.info(f"Running the baseline, at {name}")
        runner, side = self.runner, Side(undone=frozenset(change.hunks))
        self._sides.insert(0, (runner, side))
        before = runner.spent() or Spending()
        try:
            run = runner.resumed(questions, side, like=head)
            sources.require_an_answer(run)
        except TargetError as error:
            raise TargetError(f"No baseline could be made at {name}; pass one with --baseline. {error}") from None
        self._notices += _recording_notices(runner, before, head)
        return structs.replace(run, source=name, commit=change.base)


def _recording_notices(runner: "Runner", before: Spending, head: Run) -> list[str]:
    """Why the recorder could not give both runs the same replies. `before` is the spending before the baseline ran."""
    if runner.failed_calls:
        return [f"{runner.failed_calls} calls to a model failed in the baseline, which may have lowered the bar."]
    if runner.settings.no_record or runner.settings.gates_latency:
        return []
    if not (runner.replays or any(call.kind == "chat" for row in head.rows for call in row.calls)):
        return ["No call to a language model passed through the recorder, so no reply could be reused."]
    spent = runner.spent() or before
    if spent.paid_calls > before.paid_calls and spent.replayed_calls == before.replayed_calls:
        return [
            "No request of the baseline repeated one of the head's, so no reply could be reused. Either the change "
            "alters them all, or the prompt holds something that is new each time, such as the time."
        ]
    return []


def _labelled(run: Run, questions: list[Row]) -> Run:
    with suppress(CannotCompare):
        return with_golden(run, Run(questions))
    return run


def _check_has_two_sides(change: "GitChange", revision: str | None) -> None:
    from ragwhy.change.repository import fields, git

    # A submodule has no hunks to undo, so both runs would use the head's.
    raw = fields(git(change.root, "diff-index", "--raw", "-z", "--ignore-submodules=untracked", change.base, "--"))
    for modes, path in zip(raw[::2], raw[1::2], strict=True):
        if modes.startswith(":160000"):
            raise CannotCompare(f"The submodule {path} has changed, so no baseline can be made. Pass --baseline.")
    if not change.hunks:
        raise CannotCompare(
            f"Git shows no change since {revision}, so both runs would be of one tree. Name an earlier revision, as in "
            "--change HEAD~1, or pass --baseline."
        )
