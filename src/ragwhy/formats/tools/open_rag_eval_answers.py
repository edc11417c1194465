"""The answers that Open RAG Eval's connectors collect: a line for each passage of each run of a query."""

from ragwhy.formats.source import Document, Record, Source
from ragwhy.formats.tools.cells import Cells, renamed, text


def translate(source: Source, records: list[Record]) -> Document:
    runs: dict[tuple[str, str], tuple[str, list[Cells]]] = {}
    for where, record in records:
        runs.setdefault((str(record.get("query_id")), str(record.get("query_run"))), (where, []))[1].append(record)
    return Document([(where, _row(lines)) for where, lines in runs.values()])


def _row(lines: list[Cells]) -> Cells:
    asked = renamed(lines[0], {"query_id": "id", "query": "question"})
    answer = next(filter(None, (text(line.get("generated_answer")) for line in lines)), "")
    if answer == "API_ERROR":
        return asked | {"error": answer}
    if answer == "NO_ANSWER":  # its line holds a placeholder, and no passage
        return asked | {"answer": "", "contexts": []}
    passages = [passage for line in lines if (passage := text(line.get("passage")))]
    return asked | {"answer": answer, "contexts": passages}
