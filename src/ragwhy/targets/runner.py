"""Makes every run of the app: the head, the baseline and each trial, from a command, a function or an endpoint."""

import hashlib
import os
import re
from collections import defaultdict, deque
from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

import msgspec
from msgspec import Struct, structs

from ragwhy.change.git import read_change
from ragwhy.change.hunks import GitChange, Hunk
from ragwhy.change.patch import Edits
from ragwhy.core import dotenv
from ragwhy.core.errors import SettingsError
from ragwhy.core.files import code_files, to_json
from ragwhy.core.progress import log
from ragwhy.core.run import Call, Row, Run, Spending, Surroundings
from ragwhy.core.secrets import public, redact
from ragwhy.core.settings import Settings
from ragwhy.targets import variables
from ragwhy.targets.activity import Activity, observed, surroundings
from ragwhy.targets.command import Command
from ragwhy.targets.function import Function
from ragwhy.targets.journal import Journal, agree
from ragwhy.targets.pipeline import Pipeline
from ragwhy.targets.process import Place, scratch_folder
from ragwhy.targets.replies import Reply
from ragwhy.targets.rows import settled, unanswered, with_portable_ids
from ragwhy.targets.sides import Sides
from ragwhy.targets.snapshot import code_in_place, digest_in_place

if TYPE_CHECKING:
    from ragwhy.recorder.recorder import Recorder
    from ragwhy.targets.endpoint import Endpoint

T = TypeVar("T")

# An app started through one of these programs cannot reach the recorder, which listens on 127.0.0.1.
_REMOTE_LAUNCHER = re.compile(r"\b(?:docker|podman|ssh|kubectl)\b")
# The settings that say how to start the app and how to read its replies.
_APP_SETTINGS = ["run", "target", "python", "setup", "setup_paths", "sut_url", "sut_body"]
_APP_SETTINGS += ("map", "answer_path", "contexts_path", "ids_path")


class Side(Struct, frozen=True, kw_only=True):
    """A variant of the app to run, described by how it differs from the head (the version with the whole change)."""

    undone: frozenset[Hunk] = frozenset()
    edits: Edits = {}  # A patch that is applied after the hunks are undone.
    values: Mapping[str, Any] | None = None  # These replace the values of `--set`.
    spec: str | None = None  # A Python target, in place of the app that the settings name.
    draw: int | None = None  # Runs with the same number share recorded model replies. None means `Runner.first_draw`.
    swap: bool = False  # Each row is answered from the passages that it already has.


class Runner(ExitStack):
    """The app runs in a copy if there is a change to undo or a setup to run, and otherwise in the working folder."""

    def __init__(self, settings: Settings, change: GitChange | None = None, leave_out: Collection[Path] = ()) -> None:
        super().__init__()
        self.settings, self.change, self._leave_out = settings, change, [Path(settings.home), *leave_out]
        self.in_copy = bool((change or settings.setup) and (settings.run or settings.target))
        self.activity = Activity()  # What the latest run did.
        self.target: Function | Endpoint | None = None  # The function or endpoint that the latest run asked.
        self._journals: list[Journal] = []
        self.push(self._close_journals)
        self.first_draw, self.new_draw = 0, count(1).__next__
        self.replays = False  # Whether the recorder has a model's reply, and would replay it in another run.
        self.failed_calls = 0  # The number of calls to a model that failed in the latest run.

    @cached_property
    def place(self) -> Place:
        return Place(Path.cwd(), dict(os.environ), self.enter_context(scratch_folder()))

    @cached_property
    def sides(self) -> Sides:
        change = self.change or read_change("HEAD", leave_out=self._leave_out)
        return Sides(change, self.settings, self.place, self._leave_out)

    @cached_property
    def recorder(self) -> "Recorder | None":
        """The proxy for the app's model calls, if the app can reach it. It saves to disk only if `change` is set."""
        settings = self.settings
        commands = f"{settings.run} {settings.setup}"
        if settings.no_record or _REMOTE_LAUNCHER.search(commands) or (settings.sut_url and not self.in_copy):
            return None
        from ragwhy.recorder.recorder import Recorder  # The HTTP library is slow to import.

        path = Path(settings.home, "recordings.db") if self.change else None
        recorder = Recorder(path, replays=not settings.gates_latency)
        self.callback(recorder.close)
        if self.in_copy:
            snapshot, recorder.tape.copy_path = self.sides.snapshot, self.sides.copy.mirror
            code = snapshot.code
            files = [Path(path) for path in snapshot.sources if dotenv.is_dotenv(Path(path).name)]
        else:
            code, files = code_in_place(), dotenv.files_around(Path.cwd())
        in_dotenv = {name for file in files for name in dotenv.read(file)}
        self.place.environment |= recorder.variables(os.environ, in_dotenv, f"{code} {commands}")
        if self.in_copy:
            self.sides.copy.rewrite_dotenv = recorder.routes.dotenv
        return recorder

    def spent(self) -> Spending | None:
        """What has been asked of the app's models, if any call passed through the recorder."""
        return recorder.spent() if (recorder := vars(self).get("recorder")) else None

    def takes_contexts(self) -> bool:
        """Whether the app can answer from given passages. A function must be loaded to tell."""
        if not (self.target or self.settings.run):
            self.run([])
        return bool(self.target and self.target.takes_contexts)

    def run(self, questions: Sequence[Row], side: Side = Side()) -> Run:  # noqa: B008
        """Ask every question. A command may answer more than was asked."""
        self._ask(journal := Journal(), questions, side)
        return self._finished(journal, questions, side)

    def resumed(self, questions: Sequence[Row], side: Side = Side(), like: Run | None = None) -> Run:  # noqa: B008
        """Like `run`, but reuse the answers that an earlier command kept, if a few spot checks confirm them.

        `like` is a fresh run that this one will be compared with. If it is given, the journal is kept for later
        commands. Otherwise it is deleted when this command succeeds.
        """
        path = Path(self.settings.home, "journals", f"{self._key(questions, side)}.jsonl")
        # Times that were taken on another day cannot be compared with today's.
        self._journals.append(journal := Journal(None if self.settings.gates_latency else path, lasting=bool(like)))
        if journal.replies and not self._is_still_valid(journal, questions, side, like):
            journal.forget()
        elif journal.replies and not journal.lasting:
            log.warning(
                f"Resuming with {len(journal.replies)} answers from an earlier try. To start again, delete {path}"
            )
        if (missing := journal.missing(questions)) or not journal.replies:
            self._ask(journal, missing, side)
            # The app may have hidden failed model calls, so do not reuse these answers later.
            journal.lasting &= not self.failed_calls
        return self._finished(journal, questions, side)

    def check(self, edits: Edits) -> None:
        """Run the team's own tests on the patched head. Raises Crashed if they fail."""
        command = self.settings.check or ""
        log.info(f"Checking: {redact(command)}")
        with self._recording(self.first_draw), self.sides.laid_out((), edits):
            self.place.execute(self.place.rewrite_paths(command), redact(command), self.settings.run_timeout)

    def start_over(self) -> None:
        """Drop all that was answered or built so far."""
        for journal in self._journals:
            journal.forget()
        self.sides.leave_out(self.sides.copy.left_out)

    def _is_still_valid(self, journal: Journal, questions: Sequence[Row], side: Side, like: Run | None) -> bool:
        kept, old, before = journal.spot_checks(), journal.replies, journal.surroundings
        if not kept or (not questions and any(row.error for row in journal.rows)):
            return False
        # Skip asking again if the saved answers agree with the head's. That proves nothing if they look like an
        # outage's fallbacks, since a broken head would give the same ones.
        if like and like.surroundings == before and agree(kept, like.rows) and not journal.may_hide_an_outage():
            return True
        log.info("Checking a few answers that an earlier command kept")
        texts = {row.question for row in kept}
        self._ask(journal, [row for row in questions if row.question in texts], side)
        is_all_fresh = set(map(id, old)).isdisjoint(map(id, journal.replies))  # A command may ignore {questions}.
        return is_all_fresh or (not before.differences(journal.surroundings) and agree(kept, journal.rows))

    def _ask(self, journal: Journal, questions: Sequence[Row], side: Side) -> None:
        recorder, fresh = self.recorder, list[Reply]()
        draw = self.first_draw if side.draw is None else side.draw
        with journal.asking(questions) as keep, ExitStack() as step:
            # Setup always shares the same recorded replies, so the model calls that build an index are paid for once.
            with self._recording(self.first_draw):
                if self.in_copy and not side.spec:
                    self.activity = step.enter_context(self.sides.laid_out(side.undone, side.edits))
                else:
                    self.activity = step.enter_context(observed(self.place))

            def keep_reply(reply: Reply) -> None:
                fresh.append(self._as_in_checkout(reply))
                keep(fresh[-1])

            with step, self._recording(draw):
                run = self._app(side).ask(questions, keep_reply)
            if side.spec or not self.settings.sut_url:
                run.surroundings = self._as_in_checkout(surroundings(self.place.folder, self.activity))
            journal.header.about = run
            if recorder:
                recorder.tape.calls = self._as_in_checkout(recorder.tape.calls, list[Call])
                recorder.attach([reply.row for reply in fresh])
                self.failed_calls = len(recorder.tape.failed)
                self.replays |= recorder.tape.replays and any(call.kind == "chat" for call in recorder.tape.calls)

    def _recording(self, draw: int) -> AbstractContextManager[None]:
        return self.recorder.listening(draw) if self.recorder else nullcontext()

    def _app(self, side: Side) -> Command | Pipeline:
        settings, spec = self.settings, side.spec or self.settings.target
        if settings.run and not side.spec:
            return Command(settings.run, settings, self.place)
        if settings.target and settings.sut_url and not side.spec:
            raise SettingsError("Both --target and --sut-url are set. Give one of them.")
        if spec:
            self.target = Function(spec, settings, self.place)
        else:
            from ragwhy.targets.endpoint import Endpoint  # The HTTP client is slow to import.

            self.target = Endpoint(settings.sut_url or "", settings)
        return Pipeline(self.target, settings, self.place, self._values(side), side.swap)

    def _values(self, side: Side) -> dict[str, Any]:
        return dict(self.settings.set if side.values is None else side.values)

    def _as_in_checkout(self, value: T, kind: Any = None) -> T:
        """Replace the copy's paths and the recorder's address, which differ in each command, with the real ones."""
        text = to_json(value).decode()
        plain = text.replace(to_json(self.sides.copy.mirror).decode()[1:-1], "") if self.in_copy else text
        plain = self.recorder.as_before(plain) if self.recorder else plain
        return value if plain == text else cast(T, msgspec.json.decode(plain, type=kind or type(value)))

    def _finished(self, journal: Journal, questions: Sequence[Row], side: Side) -> Run:
        is_command = self.settings.run and not side.spec
        rows = journal.rows if is_command else settled(_in_order(journal.replies, questions))
        run, context = journal.header.about, journal.surroundings
        return structs.replace(
            run,
            rows=with_portable_ids(rows, Path.cwd()),
            settings=public(run.settings | self._values(side)),
            surroundings=None if context == Surroundings() else context,
        )

    def _key(self, questions: Sequence[Row], side: Side) -> str:
        """The journal's name: a hash of all that affects a run, except credentials, which do not change answers."""
        settings, spec = self.settings, side.spec or self.settings.target
        call = {name: getattr(settings, name) for name in _APP_SETTINGS} | {
            "set": variables.resolve(self._values(side)),
            "sent": {name: variables.expand(value) for name, value in settings.sut_header.items()},
        }
        if self.in_copy and not side.spec:
            state = self.sides.snapshot.digest(self.sides.files(side.undone, side.edits))
        else:  # The baseline and the head may use the same target, so the count gives each its own journal.
            state = f"{digest_in_place(code_files(spec))} {len(self._journals)}"
        asked = to_json(list(map(unanswered, questions)))
        description = f"{public(call)!a} {spec} {Path.cwd()} {state}".encode(errors="replace")
        return hashlib.sha256(description + asked).hexdigest()[:24]

    def _close_journals(self, failure: type[BaseException] | None, *_: object) -> None:
        unfinished = [journal for journal in self._journals if failure or not journal.lasting]
        for journal in unfinished:
            if not failure or all(row.error for row in journal.rows):
                journal.forget()
        if answers := sum(not row.error for journal in unfinished for row in journal.rows):
            log.warning(f"Kept {answers} answers in {self.settings.home}. The same command resumes from them.")


def _in_order(replies: Sequence[Reply], questions: Sequence[Row]) -> list[Reply]:
    """Replies arrive in any order, and a question may be listed more than once."""
    positions = defaultdict[bytes, deque[int]](deque)
    for position, row in enumerate(questions):
        positions[_identity(row)].append(position)
    return sorted(replies, key=lambda reply: (positions[_identity(reply.row)] or deque([0])).popleft())


def _identity(row: Row) -> bytes:
    return to_json([row.question, row.id, public(row.inputs)])
