"""Open RAG Eval's scored results: the CSV file, and the JSON report that is made from it."""

import re
from collections.abc import Iterator

from ragwhy.formats.registry import tool
from ragwhy.formats.shapes import parse_rows
from ragwhy.formats.source import Document, Record, Source
from ragwhy.formats.tools.cells import Cells, expand, items, members, number, renamed

_SCORES = {
    "retrieval_score_mean_umbrela_score": "retrieval_relevance_umbrela",  # from 0 to 3
    "generation_score_vital_nuggetizer_score": "vital_nugget_coverage",
    "generation_score_mean_nugget_assignment_score": "nugget_coverage",
    "generation_score_hallucination_score": "no_hallucination",  # HHEM's factual consistency: 1 is best
    "generation_score_citation_f1_score": "citation_f1",
}


@tool
def convert(value: object, source: Source) -> Document | None:
    match value:
        case {"evaluation": [{"query_id": _, "runs": _}, *_] as rows}:
            return translate(source, list(parse_rows(rows, Cells, source.path).items()))
    return None


def translate(source: Source, records: list[Record]) -> Document:
    return Document(expand(source.path, records, _rows))


def _rows(record: Cells) -> Iterator[Cells]:
    """A row for each time that the query was run."""
    asked = renamed(record, {"query_id": "id", "query": "question"})
    for run in _runs(record):
        passages = members(run.get("retrieved_passages"))
        parts = [str(members(part).get("text", "")) for part in items(run.get("generated_answer"))]
        scores = {name: number(cell) for name, cell in renamed(run, _SCORES).items()}
        if passages or parts or any(score is not None for score in scores.values()):
            # The passages' keys are citation marks such as "[1]", which identify no document.
            yield asked | {"contexts": list(passages.values()), "answer": " ".join(parts), "scores": scores}


def _runs(record: Cells) -> list[Cells]:
    if "runs" in record:
        return list(map(members, items(record["runs"])))
    runs: dict[str, Cells] = {}
    for column, cell in record.items():
        if found := re.fullmatch(r"run_(\d+)_(.+)", column):
            runs.setdefault(found[1], {})[found[2]] = cell
    return list(runs.values()) or [record]
