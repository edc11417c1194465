"""One probe for each kind of cause: a pure function from the paired runs to a finding, or None."""

from collections.abc import Callable

from ragwhy.evidence.case import Case
from ragwhy.evidence.finding import Finding
from ragwhy.evidence.probes import (
    changed_facts,
    chunking,
    damaged_text,
    duplicates,
    errors,
    fewer_results,
    golden_set_changed,
    judge_drift,
    latency,
    malformed_answers,
    matching,
    missing_documents,
    new_documents,
    ranking,
    refusals,
    truncated_answers,
    unsupported_claims,
    wrong_answers,
    wrong_language,
)
from ragwhy.evidence.results import Kind
from ragwhy.metrics import Stage

Probe = Callable[[Case], Finding | None]

# Within a stage, a more specific kind comes first and has the first claim on a question.
PROBES: dict[Stage, dict[Kind, Probe]] = {
    "pipeline": {"errors": errors.probe, "latency": latency.probe},
    "evaluation": {"golden_set_changed": golden_set_changed.probe, "judge_drift": judge_drift.probe},
    "retrieval": {
        "duplicates": duplicates.probe,
        "fewer_results": fewer_results.probe,
        "damaged_text": damaged_text.probe,
        "changed_facts": changed_facts.probe,
        "ranking": ranking.probe,
        "new_documents": new_documents.probe,
        "chunking": chunking.probe,
        "missing_documents": missing_documents.probe,
        "matching": matching.probe,
    },
    "generation": {
        "malformed_answers": malformed_answers.probe,
        "wrong_language": wrong_language.probe,
        "truncated_answers": truncated_answers.probe,
        "refusals": refusals.probe,
        "unsupported_claims": unsupported_claims.probe,
        "wrong_answers": wrong_answers.probe,
    },
}
RESIDUAL: tuple[Kind, ...] = ("matching", "wrong_answers")  # what remains when nothing more specific fits
