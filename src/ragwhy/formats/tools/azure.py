"""Rows from Azure AI Evaluation's `evaluate`, where an evaluator fills the columns `outputs.EVALUATOR.KEY`."""

import re
from collections import Counter
from functools import lru_cache

from ragwhy.formats.source import Cells, Document, Record, Source
from ragwhy.formats.tools.scores import Better, plain_name, score
from ragwhy.formats.tools.tool import At, Tool

_EVALUATED = re.compile(r"outputs\.([^.]+)\.(.+)")
# An evaluator writes these beside a score. Its verdicts only compare the score with the threshold.
_BESIDE = re.compile(
    r".+_(?:reason|threshold|result|passed|status|properties|details|tokens|model|sample_input|sample_output"
    r"|higher_is_better)|reason|reasoning"
)
_RENAMED = {"retrieval": "retrieval_relevance", "similarity": "answer_similarity"}
_FAULTS = {"sexual", "holes", "holes_ratio", "protected_material", "code_vulnerability", "xpia"}


def _aligned(source: Source, records: list[Record]) -> Document:
    """All rows get the same columns, less the inputs that the target's output of the same name replaces."""
    columns = dict.fromkeys(column for _, record in records for column in record)
    kept = [name for name in columns if not (name.startswith("inputs.") and f"out{name[2:]}" in columns)]
    return Document([(where, {name: record.get(name) for name in kept}) for where, record in records])


@lru_cache(maxsize=1)
def _metrics(*columns: str) -> list[tuple[str, str, str, Better]]:
    """Each score's name, its column, its reason's column and its direction."""
    metrics = {}
    # One score may come as gpt_NAME, NAME and NAME_score. The last wins, since NAME may be a severity in words.
    for column in sorted(columns, key=lambda column: (column.endswith("_score"), ".gpt_" not in column)):
        if (match := _EVALUATED.fullmatch(column)) and not _BESIDE.fullmatch(match[2]):
            metrics[match[1], re.sub(r"^gpt_|_(?:score|label)$", "", match[2])] = column
    uses, described = Counter(metric for _, metric in metrics), []
    for (evaluator, metric), column in metrics.items():
        name = _RENAMED.get(metric, metric)
        if metric in ("score", "value", "result", "output"):
            name = evaluator
        elif uses[metric] > 1 and evaluator != metric:
            name = f"{evaluator}_{name}"
        better = Better.LOWER if metric in _FAULTS else Better.AS_NAMED
        described.append((plain_name(name), column, f"outputs.{evaluator}.{metric}_reason", better))
    return described


def _scores(record: Cells) -> Cells:
    row = {"scores": At("outputs.EVALUATOR.METRIC", [])}
    for name, column, reason, better in _metrics(*record):
        if name == "latency":  # A custom evaluator passes on the target's timing.
            row[name] = At(column, record[column])
        else:
            row["scores"].value.append(score(name, record[column], record.get(reason), better=better))
    return row


TOOL = Tool(derive=_scores, arrange=_aligned, ignored=_EVALUATED.pattern, has_user_columns=True)
