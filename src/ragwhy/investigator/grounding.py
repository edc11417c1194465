"""The form of an agent's answer, and the check of what it cites."""

from collections.abc import Iterator
from typing import Annotated, Self

import regex
from pydantic import AfterValidator, BaseModel, Field, WithJsonSchema

from ragwhy.core.text import clip, fold, squash
from ragwhy.evidence import Example
from ragwhy.evidence.case import Case, Pair
from ragwhy.evidence.probes import PROBES
from ragwhy.evidence.results import Opinion

MAX_CITED = 3


def _check_kind(kind: str) -> str:
    if kind not in (*PROBES, "other"):
        raise ValueError(f"the kinds are {', '.join(PROBES)} and other")
    return kind


KnownKind = Annotated[str, AfterValidator(_check_kind), WithJsonSchema({"type": "string", "enum": [*PROBES, "other"]})]


class Citation(BaseModel):
    row: int
    quote: str = Field("", description="A few words copied from that row's question, answers, passages or calls")


class Statement(BaseModel):
    """Give your answer."""

    explanation: str = Field(description="A short paragraph for the author of the change")

    def grounded(self, case: Case, hunks: int) -> tuple[Self, list[str]]:
        """What remains once the rows, quotations and hunks that do not exist are dropped, and what was wrong."""
        return self, []


class Diagnosis(Statement):
    """Give your answer. Explain what the hurt rows have in common, and how that came about."""

    kind: KnownKind = Field(description="The measured kind, or the right one if it is misnamed")
    happened: str = Field("", description="If you rename the cause: its new headline, in a few plain words")
    symptoms: list[KnownKind] = Field([], description="Those of your measured causes that only follow from another")
    citations: list[Citation] = Field(description="Up to three rows that show it")
    fix: str = Field(description="What to do, in a sentence or two")
    still_right: bool = Field(False, description="Only if the cited answers are right, in other words")
    hunks: list[int] = Field([], description="If a change is shown: up to three hunk numbers, the likeliest first")
    together: bool = Field(False, description="Whether those hunks do the harm only together")

    def grounded(self, case: Case, hunks: int) -> tuple[Self, list[str]]:
        cited = [(citation, _fault(case, citation)) for citation in self.citations]
        known = [number for number in dict.fromkeys(self.hunks) if 1 <= number <= hunks]
        faults = [fault for _, fault in cited if fault]
        faults += [f"Hunk {number} does not exist." for number in self.hunks if number not in known]
        kept = {
            "citations": [citation for citation, fault in cited if not fault][:MAX_CITED],
            "hunks": known[:MAX_CITED],
        }
        return self.model_copy(update=kept), faults

    def opinion(self, case: Case) -> Opinion:
        cited = {case.pairs[citation.row - 1]: citation.quote for citation in self.citations}
        quotes = [
            Example(pair.id, pair.before.question, quote or pair.before.question) for pair, quote in cited.items()
        ]
        right = self.still_right and any(quote and quote in (pair.after.answer or "") for pair, quote in cited.items())
        together = self.together and len(self.hunks) > 1
        return Opinion(self.kind, self.explanation, self.fix, quotes, self.hunks, right, together)


def _fault(case: Case, citation: Citation) -> str | None:
    if not 1 <= citation.row <= len(case.pairs):
        return f"Row {citation.row} does not exist."
    if citation.quote and not any(
        _contains_quote(citation.quote, text) for text in _texts(case.pairs[citation.row - 1])
    ):
        return f"Row {citation.row} does not contain {clip(citation.quote, 80)!r}."
    return None


def _texts(pair: Pair) -> Iterator[str]:
    for row in (pair.before, pair.after):
        fields = (row.question, row.answer, row.reference, row.error, *row.reasons.values())
        calls = (text for call in row.calls for text in (call.instructions, call.prompt, call.reply))
        yield from filter(None, (*fields, *calls, *(row.contexts or ()), *(row.context_ids or ())))


def _contains_quote(quote: str, text: str) -> bool:
    """Letter case and spacing are ignored, and an ellipsis in the quotation may stand for anything."""
    quote, text = (squash(fold(each.replace('\\"', '"'))) for each in (quote, text))
    pieces = [piece for part in regex.split(r"…|\.\.\.", quote) if (piece := part.strip(" \"'.,"))]
    return sum(map(len, pieces)) >= 2 and all(piece in text for piece in pieces)
