"""Rows from Azure AI Evaluation's `evaluate`, where an evaluator fills the columns `outputs.EVALUATOR.KEY`."""

import re
from collections import Counter
from functools import partial

from ragwhy.core.score_names import meaning_of
from ragwhy.formats import labels
from ragwhy.formats.source import Document, Record, Source
from ragwhy.formats.tools.cells import Cells, each, number, text
from ragwhy.formats.tools.scores import Score, directed_name, plain_name, score_cells

_EVALUATED = re.compile(r"outputs\.([^.]+)\.(.+)")
# What an evaluator writes beside a score. The verdicts only compare it with the threshold.
_BESIDE = re.compile(
    r".+_(?:reason|threshold|result|passed|status|properties|details|tokens|model|sample_input|sample_output"
    r"|higher_is_better)|reason|reasoning"
)
_RENAMED = {"retrieval": "retrieval_relevance", "similarity": "answer_similarity"}
_FAULTS = {"sexual", "holes", "holes_ratio", "protected_material", "code_vulnerability", "xpia"}

Metrics = dict[tuple[str, str], str]  # the column of each evaluator's metric


def translate(source: Source, records: list[Record]) -> Document:
    metrics: Metrics = {}
    columns = dict.fromkeys(column for _, record in records for column in record)
    # One score may come as gpt_NAME, NAME and NAME_score. The last wins, since NAME may be a severity in words.
    for column in sorted(columns, key=lambda column: (column.endswith("_score"), ".gpt_" not in column)):
        if (found := _EVALUATED.fullmatch(column)) and not _BESIDE.fullmatch(found[2]):
            metrics[found[1], re.sub(r"^gpt_|_(?:score|label)$", "", found[2])] = column
    metrics = {metric: column for metric, column in metrics.items() if _is_score(column, records)}
    uses = Counter(metric for _, metric in metrics)
    names = {(evaluator, metric): _name(evaluator, metric, uses[metric] > 1) for evaluator, metric in metrics}
    return Document(each(source.path, records, partial(_row, metrics, names)))


def _is_score(column: str, records: list[Record]) -> bool:
    """A column of text is none. An empty one is a score whose evaluator always failed."""
    cells = [record.get(column) for _, record in records]
    try:
        return any(_value(cell, column) is not None for cell in cells) or not any(map(text, cells))
    except ValueError:  # an ambiguous number, which its row goes on to refuse
        return True


def _name(evaluator: str, metric: str, shared: bool) -> str:
    name = _RENAMED.get(metric, metric)
    if metric in ("score", "value", "result", "output"):
        name = evaluator
    elif shared and evaluator != metric:
        name = f"{evaluator}_{name}"
    return directed_name(plain_name(name), False if metric in _FAULTS else None)


def _value(cell: object, name: str) -> float | None:
    value = number(cell)
    label = labels.read(cell) if value is None else None
    return label.score(meaning_of(name).higher_is_better) if label else value


def _row(metrics: Metrics, names: dict[tuple[str, str], str], record: Cells) -> Cells:
    scores = [
        Score(name, _value(record.get(metrics[metric]), name), text(record.get("outputs.{}.{}_reason".format(*metric))))
        for metric, name in names.items()
    ]
    # What the target returned replaces the input of the same name.
    replaced = {column.replace("outputs.", "inputs.", 1) for column in record if column.startswith("outputs.")}
    judged = tuple(f"outputs.{evaluator}." for evaluator, _ in metrics)
    rest = {name: cell for name, cell in record.items() if name not in replaced and not name.startswith(judged)}
    cells = rest | score_cells(scores)
    if "latency" in cells["scores"]:  # a custom evaluator that passes on the target's timing
        cells.setdefault("latency", cells["scores"].pop("latency"))
    return cells
