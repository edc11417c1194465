"""One probe for each kind of cause: a pure function from the paired runs to a finding, or None."""

from collections.abc import Callable

from ragwhy.evidence.case import Case
from ragwhy.evidence.finding import Finding
from ragwhy.evidence.probes import errors, fewer_results, missing_documents, ranking, refusals, truncated_answers
from ragwhy.evidence.results import Kind
from ragwhy.metrics import Stage

Probe = Callable[[Case], Finding | None]

# Within a stage, a more specific kind comes first and has the first claim on a question.
PROBES: dict[Stage, dict[Kind, Probe]] = {
    "pipeline": {"errors": errors.probe},
    "retrieval": {
        "fewer_results": fewer_results.probe,
        "ranking": ranking.probe,
        "missing_documents": missing_documents.probe,
    },
    "generation": {"truncated_answers": truncated_answers.probe, "refusals": refusals.probe},
}
