"""Asks a function or an endpoint every question, with bounded concurrency and retries."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from ragwhy.core.concurrency import run_to_end, run_workers
from ragwhy.core.errors import TargetError
from ragwhy.core.progress import Progress
from ragwhy.core.retries import with_retries
from ragwhy.core.run import Row, Run
from ragwhy.core.secrets import MASK, is_secret, redact, remember
from ragwhy.core.settings import Settings
from ragwhy.core.text import clip
from ragwhy.targets import variables
from ragwhy.targets.contract import Ask, CallFailed, Misconfigured, Outage, Refused, Transient
from ragwhy.targets.process import Crashed, Place
from ragwhy.targets.replies import Reply, ReplyReader
from ragwhy.targets.rows import unanswered

if TYPE_CHECKING:
    from ragwhy.targets.endpoint import Endpoint
    from ragwhy.targets.function import Function

_FIRST_QUESTIONS = 5  # This many show whether a target works at all.
_MOST_REFUSALS = 5  # One 401 or 403 may be due to the question, but this many in a row suggest an expired token.
_FEWEST_FOR_OUTAGE = 3
_LONGEST_ERROR = 500


class Pipeline:
    """Runs the questions through a target. With `swap`, it skips retrieval and sends each row's existing passages."""

    def __init__(
        self, target: "Function | Endpoint", settings: Settings, place: Place, values: Mapping[str, Any], swap: bool
    ) -> None:
        self.name, self._target, self._place, self._values, self._swap = target.name, target, place, values, swap
        self._reader, self._retries = ReplyReader(settings), settings.retries

    def ask(self, questions: Sequence[Row], keep: Callable[[Reply], object]) -> Run:
        """Pass each reply to `keep` as it arrives. Return the run without its rows."""
        self._questions, self._keep = questions, keep
        self._failures: dict[int, CallFailed] = {}
        self._fatal: TargetError | None = None
        self._answered = self._refusals = 0
        run_to_end(self._ask_all())
        if self._fatal:
            raise self._fatal
        return Run([], self.name, settings=self._target.defaults)

    async def _ask_all(self) -> None:
        progress = Progress(f"Asking {self.name}", len(self._questions))
        inputs = {name for row in self._questions for name in row.inputs}
        async with self._target.open(variables.resolve(dict(self._values)), inputs) as ask:
            if self._swap and not self._target.takes_contexts:
                raise Crashed(f"{self.name} has no `contexts` parameter, so it cannot answer from given passages.")
            await run_workers(self._target.concurrency, partial(self._work, ask, enumerate(self._questions), progress))

    async def _work(self, ask: Ask, waiting: Iterator[tuple[int, Row]], progress: Progress) -> None:
        for index, row in waiting:
            try:
                self._keep(await self._reply(ask, row))
                self._answered, self._refusals = self._answered + 1, 0
            except TargetError as error:
                self._fatal = self._fatal or error
            except CallFailed as failure:
                failed, self._failures[index] = unanswered(row), failure
                failed.error = clip(redact(str(failure)), _LONGEST_ERROR)
                self._keep(Reply(failed))
                self._check_first_failures()
                self._refusals = self._refusals + 1 if isinstance(failure, Refused) else 0
                if self._refusals >= _MOST_REFUSALS:
                    self._fatal = TargetError(f"{self.name} was refused {self._refusals} times in a row: {failure}")
            if self._place.stopped:
                raise Crashed("The app was stopped.")
            if self._fatal:  # Other workers are not cancelled, since their current calls are already paid for.
                return
            progress.advance()

    async def _reply(self, ask: Ask, row: Row) -> Reply:
        inputs = {name: value for name, value in row.inputs.items() if value != MASK}
        # `env:NAME` is not resolved in inputs, since a data file must not choose which variables are sent.
        for name, value in inputs.items():
            if isinstance(value, str) and is_secret(name, value):
                remember(value)
        contexts = list(row.contexts or ()) if self._swap else None
        call = partial(ask, row.question, contexts, inputs)
        data, seconds = await with_retries(call, self._retries, (Transient,), lambda failure: failure.wait)
        reply = self._reader.read(unanswered(row), data, answer_only=self._swap)
        reply.row.latency = round(seconds, 4)
        if self._swap:
            reply.row.contexts, reply.row.context_ids = contexts, row.context_ids
        return reply

    def _check_first_failures(self) -> None:
        """Stop if the first questions all failed the same way. Go by question order, since failures return sooner."""
        first = [self._failures.get(index) for index in range(min(_FIRST_QUESTIONS, len(self._questions)))]
        if self._answered or not first[0]:
            return
        message = clip(redact(str(first[0])), _LONGEST_ERROR)
        if all(isinstance(failure, Misconfigured) for failure in first):
            raise Crashed(f"{self.name}: {message}")
        if len(first) >= _FEWEST_FOR_OUTAGE and all(isinstance(failure, Outage) for failure in first):
            raise TargetError(f"{self.name} seems to be down. The first {len(first)} calls failed: {message}")
