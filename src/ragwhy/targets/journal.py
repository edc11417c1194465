"""Saves each answer as it arrives, so that an interrupted run can resume and a baseline can be reused."""

import os
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from msgspec import Struct, structs

from ragwhy.core.files import private_folder, to_json, write_atomically
from ragwhy.core.progress import log
from ragwhy.core.run import Row, Run, Surroundings
from ragwhy.core.secrets import public
from ragwhy.core.text import words
from ragwhy.targets.replies import Reply

# Journals expire, since a deployment or a provider can change while the checkout stays the same.
_UNFINISHED_SECONDS, _LASTING_SECONDS = 24 * 3600, 7 * 24 * 3600
_MOST_JOURNALS = 20
_LEAST_WORD_OVERLAP = 1 / 3  # Rewordings of an answer share more of their words than this; a refusal shares fewer.


class _Header(Struct):
    begun: float
    about: Run  # It describes the run, and has no rows.


class Journal:
    """The replies of one run, as JSON lines after a header. With no path, they are kept only in memory.

    A `lasting` journal is kept for later commands even when its run is complete.
    """

    def __init__(self, path: Path | None = None, lasting: bool = False) -> None:
        self.path, self.lasting, self.header = path, lasting, _Header(time.time(), Run([]))
        self.replies: list[Reply] = []
        with suppress(OSError, ValueError):  # A kill may have cut the last line.
            first, *lines = path.read_bytes().splitlines() if path else []
            header = msgspec.json.decode(first, type=_Header)
            if time.time() - header.begun < (_LASTING_SECONDS if lasting else _UNFINISHED_SECONDS):
                self.header = header
                for line in lines:
                    self.replies.append(msgspec.json.decode(line, type=Reply))

    @property
    def rows(self) -> list[Row]:
        return [reply.row for reply in self.replies]

    @property
    def surroundings(self) -> Surroundings:
        models = sorted(
            {name for reply in self.replies for name in reply.models}
            | {call.replied_model for row in self.rows for call in row.calls} - {""}
        )
        return structs.replace(self.header.about.surroundings or Surroundings(), models=models)

    @contextmanager
    def asking(self, questions: Sequence[Row]) -> Iterator[Callable[[Reply], None]]:
        """Yield a function that saves one reply. New replies replace any earlier ones to the same question."""
        fresh: list[Reply] = []

        def keep(reply: Reply) -> None:
            fresh.append(reply)
            with suppress(OSError):
                if self.path:
                    with self.path.open("ab") as file:
                        file.write(to_json(public(reply)) + b"\n")

        self._replace({row.question for row in questions}, [])
        try:
            yield keep
        finally:
            self._replace({reply.row.question for reply in fresh}, fresh)

    def forget(self) -> None:
        self.header, self.replies = _Header(time.time(), Run([])), []
        if self.path:
            self.path.unlink(missing_ok=True)

    def missing(self, questions: Sequence[Row]) -> list[Row]:
        """The questions that lack a reply, or whose call failed."""
        answered = Counter(row.question for row in self.rows if not row.error)
        lacking = Counter(row.question for row in questions) - answered
        return [row for row in questions if row.question in lacking]

    def spot_checks(self) -> list[Row]:
        """Pick up to three rows to ask again. Prefer the most repeated answer and passages, which may be fallbacks that
        the app returned during an outage.
        """
        rows = [row for row in self.rows if not row.error]
        answers, lists = Counter(row.answer for row in rows), Counter(map(_passages, rows))
        by_answer = max(rows, key=lambda row: answers[row.answer], default=None)
        by_list = max(rows[::-1], key=lambda row: lists[_passages(row)], default=None)
        return list({row.question: row for row in (by_answer, by_list, *rows[len(rows) // 2 :][:1]) if row}.values())

    def may_hide_an_outage(self) -> bool:
        """Whether many questions got the same answer or passages, as they do if the app swallows errors."""
        lists = Counter(_passages(row) for row in self.rows if (row.contexts, row.context_ids) != (None, None))
        answers = Counter(row.answer for row in self.rows if row.answer is not None)
        return max((*lists.values(), *answers.values()), default=0) > max(2, len(self.replies) / 10)

    def _replace(self, questions: set[str], fresh: list[Reply]) -> None:
        self.replies = [reply for reply in self.replies if reply.row.question not in questions] + fresh
        if not self.path:
            return
        try:
            private_folder(self.path.parent.parent)
            private_folder(self.path.parent)
            write_atomically(
                self.path, b"".join(to_json(public(each)) + b"\n" for each in (self.header, *self.replies))
            )
            for old in sorted(self.path.parent.glob("*.jsonl"), key=os.path.getmtime)[:-_MOST_JOURNALS]:
                old.unlink()
        except OSError as error:
            log.warning(f"The answers cannot be kept for next time: {error}")
            self.path = None


def agree(kept: Sequence[Row], fresh: Iterable[Row]) -> bool:
    """Whether one app could have given both sets of rows, allowing for sampled answers and queries."""
    by_question = defaultdict(list)
    for row in fresh:
        by_question[row.question].append(row)
    alike = all(any(_alike(old, new) for new in by_question[old.question]) for old in kept)
    same_lists = sum(_passages(old) in map(_passages, by_question[old.question]) for old in kept)
    return alike and 2 * same_lists >= len(kept)


def _alike(old: Row, new: Row) -> bool:
    texts = ((old.answer or "", new.answer or ""), (_passages(old), _passages(new)))
    pairs = ((set(words(before)), set(words(after))) for before, after in texts)
    return not new.error and all(2 * len(a & b) >= _LEAST_WORD_OVERLAP * (len(a) + len(b)) for a, b in pairs)


def _passages(row: Row) -> str:
    return "\n".join(row.contexts or row.context_ids or ())
