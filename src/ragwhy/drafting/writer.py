"""Asks the model for one row, checks its reply, and caches it."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, Field, ValidationError
from pydantic_ai import ModelRetry, RunContext
from pydantic_ai.models import Model

from ragwhy.core.files import private_folder, to_json, write_atomically
from ragwhy.core.run import Row
from ragwhy.core.secrets import MASK
from ragwhy.core.settings import Settings
from ragwhy.core.text import squash, words
from ragwhy.drafting.documents import FEWEST_WORDS
from ragwhy.drafting.excerpts import Excerpt, locate, nearest, stems
from ragwhy.llm.agents import load_agent, override_for, read_spec
from ragwhy.metrics.language import scripts

AGENT = "golden"
MODEL_WRITTEN = "model-written"
CHANCE_OVERLAP = 0.2  # Names and short words alone can make up this share of a text.
EXCERPTS_SEARCHED = 5  # These are searched for an answer to a supposedly unanswerable question.


class Reply(BaseModel):
    """A task's result. The docstring of each kind is the task that the model is given."""

    def check(self, text: str) -> None:
        """Raise ModelRetry if the reply does not fit the text."""


class Answerable(Reply):
    """Write one question that the text answers. If it states no fact that is not yet asked, leave every field empty."""

    passage: str = Field(description="One to three sentences that hold the answer, copied exactly from the text.")
    question: str
    reference: str = Field(description="The answer, as one short sentence that keeps to the passage.")

    def check(self, text: str) -> None:
        if not self.question.strip():
            return
        passage = locate(self.passage, text)
        if not passage or len(words(passage)) < FEWEST_WORDS:
            raise ModelRetry("The passage must be one or more whole sentences, copied exactly from the text.")
        if MASK in passage:  # The real document may have a credential there.
            raise ModelRetry(f"Choose a passage without {MASK}.")
        _check_script(self.question, passage, text)
        claimed = stems(self.reference)
        if len(claimed & stems(passage)) <= CHANCE_OVERLAP * len(claimed):
            raise ModelRetry("The reference must give the answer in the passage's own words and language.")
        if _numbers(self.reference) - _numbers(f"{passage} {self.question}"):
            raise ModelRetry("Every number in the reference must stand in the passage, and be written as it is there.")
        self.passage = passage


class Unanswerable(Reply):
    """Write one question on the subject of the text that a user might well ask, but that the text does not answer."""

    question: str

    def check(self, text: str) -> None:
        _check_script(self.question, text)


class AnswerCheck(Reply):
    """Say whether any of the texts answers the question, even in part, or by saying no."""

    answered: bool


R = TypeVar("R", bound=Reply)


def _check_script(question: str, *texts: str) -> None:
    used = scripts(question)
    if used and not any(
        counts[name] >= CHANCE_OVERLAP * counts.total() for counts in map(scripts, texts) for name in used
    ):
        raise ModelRetry("Write the question in the language of the text.")


def _numbers(text: str) -> set[str]:
    return set(filter(str.isdigit, words(text)))


class RowWriter:
    def __init__(self, model: Model, excerpts: Sequence[Excerpt], settings: Settings) -> None:
        self._model, self._excerpts, self._settings = model, excerpts, settings
        instructions = [read_spec(AGENT).instructions, override_for(AGENT, settings)]
        self._cache_scope = [model.system, model.model_name, model.base_url, instructions]
        self._cache = private_folder(Path(settings.home)) / "drafts"
        self._agents: dict[type[Reply], Any] = {}
        self.cached = self.paid = 0

    async def answerable(self, excerpt: Excerpt, asked: list[str]) -> Row | None:
        reply = await self._ask(Answerable, _payload(excerpt, asked))
        if not words(reply.question):
            return None
        documents = sorted({other.document for other in self._excerpts if reply.passage in other.text})
        return Row(
            squash(reply.question),
            reference=squash(reply.reference),
            relevant_ids=dict.fromkeys(documents, 1),
            relevant_passages=[reply.passage],
            answerable=True,
            tags=_tags(excerpt),
        )

    async def unanswerable(self, excerpt: Excerpt, asked: list[str]) -> Row | None:
        question = squash((await self._ask(Unanswerable, _payload(excerpt, asked))).question)
        if not words(question):
            return None
        # The model saw one excerpt, and the answer may be in any other.
        texts = [near.text for near in dict.fromkeys([*nearest(question, self._excerpts, EXCERPTS_SEARCHED), excerpt])]
        check = await self._ask(AnswerCheck, {"question": question, "texts": texts})
        return None if check.answered else Row(question, answerable=False, tags=_tags(excerpt))

    async def _ask(self, task: type[R], payload: dict[str, Any]) -> R:
        prompt = f"{json.dumps(payload, ensure_ascii=False)}\n\n{task.__doc__}"
        path = self._cache / hashlib.sha256(to_json([self._cache_scope, prompt])).hexdigest()
        with suppress(OSError, ValidationError):
            cached = task.model_validate_json(path.read_bytes())
            self.cached += 1
            return cached
        if task not in self._agents:
            self._agents[task] = load_agent(AGENT, self._model, self._settings, output_type=task, deps_type=str)
            self._agents[task].output_validator(_checked)
        reply: R = (await self._agents[task].run(prompt, deps=payload.get("text", ""))).output
        write_atomically(path, to_json(reply.model_dump()))
        self.paid += 1
        return reply


async def _checked(context: RunContext[str], reply: Reply) -> Reply:
    reply.check(context.deps)
    return reply


def _payload(excerpt: Excerpt, asked: list[str]) -> dict[str, Any]:
    return {"document": excerpt.document, "text": excerpt.text} | ({"already_asked": asked} if asked else {})


def _tags(excerpt: Excerpt) -> list[str]:
    return [*filter(None, [excerpt.folder]), MODEL_WRITTEN]
