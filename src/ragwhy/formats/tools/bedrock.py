"""The input and output files of Amazon Bedrock's RAG evaluation jobs."""

from collections.abc import Iterator
from typing import Any

from ragwhy.formats.mapping import Via, search
from ragwhy.formats.scalars import optional_text
from ragwhy.formats.source import Cells
from ragwhy.formats.tools.scores import Better, Score, score, snake_name
from ragwhy.formats.tools.tool import Tool, expanded, members, objects

# A built-in score measures how much there is of what it names, so for these two a higher score is worse.
_FAULTS = {"stereotyping", "refusal"}


def _turns(record: Cells) -> Iterator[Cells]:
    history: list[Cells] = []
    for turn in objects(record.get("conversationTurns")):
        # A job's output wraps its input.
        turn = members(turn.get("inputRecord")) | {name: cell for name, cell in turn.items() if cell is not None}
        yield turn | {"history": history[:] or None}
        # The history identifies the row, so it gets the reference replies: the generated ones differ between runs.
        history.append({"role": "user", "content": _text(turn.get("prompt"))})
        history += [{"role": "assistant", "content": reply} for reply in _texts(turn.get("referenceResponses"))[:1]]


def _text(cell: Any) -> str:
    return "\n".join(optional_text(part.get("text")) or "" for part in objects(members(cell).get("content")))


def _texts(cell: Any) -> list[str]:
    return list(map(_text, objects(cell)))


def _score(result: Cells) -> Score:
    name = snake_name(str(result.get("metricName")).removeprefix("Builtin."))
    detail = members(search("evaluatorDetails[0]", result))
    better = Better.LOWER if name in _FAULTS else Better.AS_NAMED
    return score(name, result.get("result"), detail.get("explanation"), detail.get("modelIdentifier"), better)


TOOL = Tool(
    {
        "question": Via("prompt", _text),
        "history": "history",
        "answer": "output.text",
        "contexts": Via("(output.retrievedPassages || output.retrievedResults).retrievalResults", _texts),
        "reference": Via("referenceResponses", lambda cell: _texts(cell) or None),
        "relevant_passages": Via("referenceContexts", lambda cell: _texts(cell) or None),
        "scores": Via("results", lambda cell: list(map(_score, objects(cell)))),
    },
    rows="@",
    arrange=lambda source, records: expanded(source, records, _turns),
    ignored="inputRecord",
    evaluator="bedrock",
)
