"""Open RAG Eval's scored results, as CSV or as its JSON report, and the answers that its connectors collect."""

import re
from collections.abc import Iterator

from ragwhy.formats.mapping import Via
from ragwhy.formats.scalars import optional_text
from ragwhy.formats.source import Cells, Document, Record, Source, grouped
from ragwhy.formats.tools.scores import score
from ragwhy.formats.tools.tool import At, Tool, expanded, members, objects

_SCORES = {
    "retrieval_score_mean_umbrela_score": "retrieval_relevance_umbrela",  # This runs from 0 to 3.
    "generation_score_vital_nuggetizer_score": "vital_nugget_coverage",
    "generation_score_mean_nugget_assignment_score": "nugget_coverage",
    "generation_score_hallucination_score": "no_hallucination",  # This is HHEM's consistency, where 1 is best.
    "generation_score_citation_f1_score": "citation_f1",
}
_ASKED = {"id": "query_id", "question": "query"}


def _runs(record: Cells) -> Iterator[Cells]:
    """A record for each time that the query was run."""
    numbered: dict[str, Cells] = {}
    for column, cell in record.items():
        if match := re.fullmatch(r"run_(\d+)_(.+)", column):
            numbered.setdefault(match[1], {})[match[2]] = cell
    for run in objects(record["runs"]) if "runs" in record else numbered.values() or [record]:
        results = map(run.get, ("retrieved_passages", "generated_answer", *_SCORES))
        if any(optional_text(cell) not in (None, "{}", "[]") for cell in results):
            yield run | {column: record.get(column) for column in _ASKED.values()}


def _scores(run: Cells) -> Cells:
    return {"scores": At("NAME_score", [score(name, run[column]) for column, name in _SCORES.items() if column in run])}


def _gathered(source: Source, records: list[Record]) -> Document:
    """A connector writes a line for each passage of each run of a query."""
    runs = []
    for lines in grouped(records, lambda line: (str(line.get("query_id")), str(line.get("query_run")))).values():
        answers, passages = (
            [text for _, line in lines if (text := optional_text(line.get(name)))]
            for name in ("generated_answer", "passage")
        )
        runs.append((lines[0][0], lines[0][1] | {"generated_answer": next(iter(answers), ""), "passage": passages}))
    return Document(runs)


def _without_placeholders(run: Cells) -> Cells:
    if run["generated_answer"] == "API_ERROR":
        return {"error": "API_ERROR", "answer": None, "contexts": None}
    return {"answer": "", "contexts": []} if run["generated_answer"] == "NO_ANSWER" else {}


SCORES = Tool(
    {
        **_ASKED,
        # The passages' keys are citation marks such as "[1]", which identify no document.
        "contexts": Via("retrieved_passages", lambda cell: list(members(cell).values())),
        "answer": Via("generated_answer", lambda cell: " ".join(str(part.get("text", "")) for part in objects(cell))),
    },
    _scores,
    rows="evaluation",
    arrange=lambda source, records: expanded(source, records, _runs),
    ignored=".*(_score|_tokens).*",
)
ANSWERS = Tool(
    {**_ASKED, "answer": "generated_answer", "contexts": "passage"},
    _without_placeholders,
    arrange=_gathered,
    ignored="passage_id",
)
