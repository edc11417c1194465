"""The input and output files of Amazon Bedrock's RAG evaluation jobs."""

from typing import Any

from msgspec import Struct, field

from ragwhy.formats.registry import tool
from ragwhy.formats.shapes import parse, without_none
from ragwhy.formats.source import Document, Record, Source, located
from ragwhy.formats.tools.cells import Cells, number
from ragwhy.formats.tools.scores import Score, directed_name, evaluators, score_cells, snake_name

_FAULTS = {"Builtin.Stereotyping", "Builtin.Refusal"}  # a built-in score is higher the more it finds of its name


class _Text(Struct):
    text: str = ""


class _Content(Struct):
    content: list[_Text] | _Text = []

    def text(self) -> str:
        return "\n".join(part.text for part in self.content) if isinstance(self.content, list) else self.content.text


class _Retrieved(Struct, rename="camel"):
    retrieval_results: list[_Content] = []


class _Output(Struct, rename="camel"):
    text: str | None = None
    retrieved_passages: _Retrieved | None = None
    retrieved_results: _Retrieved | None = None  # in a job that only retrieves


class _Detail(Struct, rename="camel"):
    model_identifier: str | None = None
    explanation: str | None = None


class _Result(Struct, rename="camel"):
    metric_name: str
    result: Any = None
    evaluator_details: list[_Detail] | None = None


class _Input(Struct, rename="camel"):
    prompt: _Content = field(default_factory=_Content)
    reference_responses: list[_Content] | None = None
    reference_contexts: list[_Content] | None = None
    output: _Output | None = None


class _Turn(_Input, rename="camel"):
    input_record: _Input | None = None  # a job's output wraps its input
    results: list[_Result] | None = None


@tool
def convert(value: object, source: Source) -> Document | None:
    """A file of one line."""
    return translate(source, [("line 1", value)]) if isinstance(value, dict) and "conversationTurns" in value else None


def translate(source: Source, records: list[Record]) -> Document:
    rows, scores = [], []
    for where, record in records:
        history: list[Cells] = []
        for turn in parse(record.get("conversationTurns"), list[_Turn], f"{source.path}, {where}"):
            with located(source.path, where):
                scores.append([_score(result) for result in turn.results or ()])
            row = _row(turn)
            rows.append((where, row | without_none(history=history[:] or None) | score_cells(scores[-1])))
            # Reference replies, since the generated ones differ between runs and the history identifies the row.
            history.append({"role": "user", "content": row["question"]})
            history += [{"role": "assistant", "content": reply} for reply in row.get("reference", ())[:1]]
    return Document(rows, {"evaluators": evaluators("bedrock", scores)})


def _row(turn: _Turn) -> Cells:
    given = turn.input_record or turn
    output = turn.output or given.output or _Output()
    retrieved = output.retrieved_passages or output.retrieved_results
    return without_none(
        question=given.prompt.text(),
        answer=output.text,
        contexts=retrieved and _texts(retrieved.retrieval_results),
        reference=_texts(given.reference_responses) or None,
        relevant_passages=_texts(given.reference_contexts) or None,
    )


def _texts(contents: list[_Content] | None) -> list[str]:
    return [content.text() for content in contents or ()]


def _score(result: _Result) -> Score:
    name = snake_name(result.metric_name.removeprefix("Builtin."))
    name = directed_name(name, False if result.metric_name in _FAULTS else None)
    detail = next(iter(result.evaluator_details or ()), _Detail())
    return Score(name, number(result.result), detail.explanation, detail.model_identifier)
