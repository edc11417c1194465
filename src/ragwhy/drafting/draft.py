"""Fills a golden set in rounds. Replies are taken in the excerpts' order, so timing never changes the result."""

from collections import defaultdict, deque
from collections.abc import Awaitable, Callable, Sequence

from pydantic_ai.exceptions import ModelHTTPError, UnexpectedModelBehavior, UserError
from pydantic_ai.models import Model

from ragwhy.core.concurrency import run_to_end
from ragwhy.core.errors import RagwhyError, SettingsError
from ragwhy.core.progress import Progress, log
from ragwhy.core.run import Row
from ragwhy.core.settings import Settings
from ragwhy.core.signals import signals_as_interrupts
from ragwhy.core.text import squash, words
from ragwhy.drafting.excerpts import Excerpt, spread
from ragwhy.drafting.writer import RowWriter
from ragwhy.judges.batch import Batch
from ragwhy.judges.throttle import ThrottledModel
from ragwhy.llm.budget import Budget
from ragwhy.llm.models import MeteredModel, explain

UNANSWERABLE_ONE_IN = 10
TRIES_PER_ROW = 3
Write = Callable[[Excerpt, list[str]], Awaitable[Row | None]]


def draft(documents: dict[str, str], model: Model | str, count: int, settings: Settings) -> list[Row]:
    budget, excerpts = Budget(cost=settings.max_cost, tokens=settings.max_tokens), spread(documents)
    try:
        throttled = ThrottledModel(model, settings) if isinstance(model, str) else model
    except (UserError, ImportError, ValueError) as error:
        raise SettingsError(f"Cannot use {model}: {explain(error)}") from None
    writer = RowWriter(MeteredModel(throttled, budget, keep_messages=False), excerpts, settings)
    rounds = _Rounds(excerpts, count, settings.judge_concurrency)
    try:
        with signals_as_interrupts():
            run_to_end(rounds.fill(writer))
    except BaseException:
        if kept := writer.cached + writer.paid:
            log.warning(f"The model's replies so far ({kept:,}) are kept in {settings.home}, so a rerun resumes.")
        raise
    finally:
        log.info(f"{budget.used}{f'; {writer.cached:,} replies from the cache' * bool(writer.cached)}")
    if len(rounds.rows) < count:
        log.warning(f"Only {len(rounds.rows):,} of {count:,} questions: {rounds.shortfall}")
    return rounds.rows


class _Rounds:
    def __init__(self, excerpts: Sequence[Excerpt], count: int, concurrency: int) -> None:
        self.excerpts, self.count = excerpts, count
        self.rows: list[Row] = []
        self.seen: set[object] = set()
        self.progress = Progress("Drafting questions", count)
        self.batch = Batch[Excerpt](concurrency, _is_fatal)

    @property
    def shortfall(self) -> str:
        if failures := self.batch.failures:
            return f"{len(failures):,} drafts failed. The last: {_explain(failures[-1][1])}"
        return "the model found no more in these documents that were new and passed the checks."

    async def fill(self, writer: RowWriter) -> None:
        """Unanswerable questions never make up for missing answerable ones, or a set could consist only of them."""
        unanswerable = (self.count + UNANSWERABLE_ONE_IN // 2) // UNANSWERABLE_ONE_IN
        await self._add(writer.answerable, self.count - unanswerable)
        if not self.rows:
            raise RagwhyError(f"No question was drafted: {self.shortfall}")
        await self._add(writer.unanswerable, min(unanswerable, len(self.rows) // (UNANSWERABLE_ONE_IN - 1) + 1))

    async def _add(self, write: Write, wanted: int) -> None:
        """An excerpt that gave a row goes to the back of the queue, and one that gave none is not asked again."""
        queue, asked = deque(self.excerpts), defaultdict[Excerpt, list[str]](list)
        tries, goal = TRIES_PER_ROW * wanted, len(self.rows) + wanted
        drafts: dict[Excerpt, Row | None] = {}

        def keep(excerpt: Excerpt, row: Row | None) -> None:
            drafts[excerpt] = row
            self.progress.advance(bool(row))

        while size := min(goal - len(self.rows), len(queue), tries):
            excerpts = [queue.popleft() for _ in range(size)]
            tries -= size
            await self.batch.run(excerpts, lambda excerpt: write(excerpt, asked[excerpt]), keep)
            if self.batch.stopped_by:
                raise RagwhyError(f"Drafting stopped: {_explain(self.batch.stopped_by).rstrip('.')}.")
            for excerpt in excerpts:
                if (row := drafts.pop(excerpt, None)) and self._is_new(row):
                    self.rows.append(row)
                    asked[excerpt].append(row.question)
                    queue.append(excerpt)
            self.progress.done = len(self.rows)

    def _is_new(self, row: Row) -> bool:
        """A question is a repeat if it has an earlier one's words in any order, or its passage and answer."""
        keys: set[object] = {frozenset(words(row.question))}
        keys |= {(squash(passage), *words(row.reference or "")) for passage in row.relevant_passages or ()}
        is_new = keys.isdisjoint(self.seen)
        self.seen |= keys
        return is_new


def _is_fatal(error: Exception) -> bool:
    """Only a failure of one excerpt is skipped. After an outage, a short set would look like a complete one."""
    is_filtered = isinstance(error, ModelHTTPError) and error.status_code in (400, 413, 422)  # As by a content filter.
    return not (is_filtered or isinstance(error, UnexpectedModelBehavior))


def _explain(error: Exception) -> str:
    if isinstance(error, UnexpectedModelBehavior):
        return f"the reply did not pass the checks ({explain(error.__cause__ or error)})"
    return explain(error)
