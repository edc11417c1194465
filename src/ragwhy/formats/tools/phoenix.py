"""Phoenix's experiments, as JSON or CSV, and the tables of its `evaluate_dataframe`."""

import re

from ragwhy.formats import scalars
from ragwhy.formats.mapping import opened
from ragwhy.formats.scalars import optional_text
from ragwhy.formats.source import Cells
from ragwhy.formats.tools.scores import Better, Score, plain_name, score
from ragwhy.formats.tools.tool import At, Tool, objects

_ANNOTATION = re.compile(
    r"annotation_(.+)_(label|score|explanation|metadata|annotator_kind|trace_id|error|start_time|end_time)"
)


def _scores(record: Cells) -> Cells:
    results = {str(result.get("name")): result for result in objects(record.get("annotations"))}
    row: Cells = {}
    for column, cell in record.items():
        name = column.removesuffix("_score")
        if match := _ANNOTATION.fullmatch(column):
            results.setdefault(match[1], {})[match[2]] = cell
        elif name != column and isinstance(result := opened(cell), dict):
            results[name] = result
        elif name != column and f"{name}_execution_details" in record:
            results[name] = {"score": cell}
        elif name != column and optional_text(cell):  # This is the user's own score.
            row[column] = At(column, cell)
    scores = [_score(plain_name(name), result) for name, result in results.items()]
    return row | {"scores": At("annotations" if "repetition_number" in record else "NAME_score", scores)}


def _score(name: str, result: Cells) -> Score:
    """A name such as `hallucination` has been used for scores of either direction."""
    error = optional_text(result.get("error"))
    graded = score(name, None if error else result.get("score"), error or result.get("explanation"))
    if result.get("direction") in ("maximize", "minimize"):
        return graded._replace(better=Better.HIGHER if result["direction"] == "maximize" else Better.LOWER)
    label = scalars.label(result.get("label"))
    if label and label.is_verdict and label.value != 0.5 and graded.value in (0, 1):
        return graded._replace(better=Better.HIGHER if label.value == graded.value else Better.LOWER)
    return graded


TOOL = Tool(
    derive=_scores,
    ignored=f"annotations|repetition_number|(start|end)_time|trace_id|.+_(score|execution_details)|{_ANNOTATION.pattern}",
    has_user_columns=True,
)
