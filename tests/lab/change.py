"""A change to the pipeline, harmful or not: one small function at one hook."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from tests.lab.chunker import Chunk
from tests.lab.corpus import Corpus, Question
from tests.lab.phrases import PHRASES
from tests.lab.reader import read

if TYPE_CHECKING:
    from tests.lab.pipeline import Pipeline

# In the order that they run. The first four run once, and the rest for each question.
HOOKS = ("config", "documents", "chunks", "index", "query", "results", "prompt", "answer", "judge")
VIEWS = ("full", "text", "ids", "scored")
WITH_TEXT = ("full", "text", "scored")
KINDS = {  # each kind's stage, and the views in which it can show
    "fewer_results": ("retrieval", VIEWS),
    "chunking": ("retrieval", WITH_TEXT),
    "missing_documents": ("retrieval", VIEWS),
    "new_documents": ("retrieval", VIEWS),
    "matching": ("retrieval", VIEWS),
    "ranking": ("retrieval", VIEWS),
    "duplicates": ("retrieval", VIEWS),
    "damaged_text": ("retrieval", WITH_TEXT),
    "changed_facts": ("retrieval", WITH_TEXT),
    "truncated_answers": ("generation", WITH_TEXT),
    "refusals": ("generation", WITH_TEXT),
    "unsupported_claims": ("generation", WITH_TEXT),
    "wrong_answers": ("generation", WITH_TEXT),
    "wrong_language": ("generation", WITH_TEXT),
    "malformed_answers": ("generation", WITH_TEXT),
    "errors": ("pipeline", ("full", "text")),
    "judge_drift": ("evaluation", ("scored",)),
}


class CallFailed(Exception):
    """Raised by a hook to make its row an error."""


@dataclass(frozen=True)
class Change:
    apply: Callable[[Any, "Scene"], Any]
    hook: str
    kinds: tuple[str, ...]  # any of these is a right diagnosis; none, if the change is meant to be harmless
    views: tuple[str, ...]
    sometimes: bool = False  # may strike only a share of the questions
    needs: Callable[[Corpus], bool] = lambda corpus: True

    @property
    def name(self) -> str:
        return self.apply.__name__

    @property
    def stage(self) -> str | None:
        return KINDS[self.kinds[0]][0] if self.kinds else None

    @property
    def held_out(self) -> bool:
        return ".held_out." in self.apply.__module__


def fault(*kinds: str, at: str, views: tuple[str, ...] = (), **options: Any) -> Callable[..., Change]:
    return lambda apply: Change(apply, at, kinds, views or KINDS[kinds[0]][1], **options)


def harmless(at: str, views: tuple[str, ...] = WITH_TEXT, **options: Any) -> Callable[..., Change]:
    return lambda apply: Change(apply, at, (), views, **options)


@dataclass
class Scene:
    """What a hook may look at. Its luck follows the pipeline's `variant`, and not the reader's seed."""

    pipeline: "Pipeline"
    name: str
    question: Question | None = None
    passages: Sequence[Chunk] = ()

    def __post_init__(self) -> None:
        self.corpus, self.config = self.pipeline.corpus, self.pipeline.config
        self.phrases = PHRASES[self.config.language]

    @cached_property
    def rng(self) -> random.Random:
        return self.luck(self.question and self.question.id)

    def luck(self, key: object) -> random.Random:
        """The same for one key throughout a run."""
        return random.Random(f"{self.pipeline.variant}:{self.name}:{key}")

    def pick(self, *options: Any) -> Any:
        """A setting of the fault, the same throughout a run."""
        return self.luck(len(options)).choice(options)

    def strikes(self, key: object, *shares: float) -> bool:
        return self.luck(key).random() < self.pick(*shares)

    def search(self, k: int) -> list[Chunk]:
        return self.pipeline.retriever.search(self.question.question, k)

    def answer_from(self, passages: Sequence[Chunk]) -> str | None:
        """What the extractive reader makes of other passages when it is pressed to answer."""
        answer = read(self.question.question, passages, replace(self.config, min_match=0))
        return None if answer == self.phrases.decline else answer
