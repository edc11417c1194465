"""The updates that the graph's nodes return, and the reducer that applies them to the investigation."""

from typing import Any, TypedDict

from msgspec import structs

from ragwhy.evidence import Cause, Change
from ragwhy.evidence.results import Opinion
from ragwhy.gate import Gate
from ragwhy.investigator.results import Fix, Investigation, Replay
from ragwhy.llm.budget import Usage


class Update(TypedDict, total=False):
    """Each key replaces that field of the investigation, except the last three, which parallel nodes may all set."""

    gate: Gate
    causes: list[Cause]
    leads: list[Cause]
    symptoms: list[Change]
    bystanders: list[Change]
    hints: list[str]
    replay: Replay
    fix: Fix | None
    summary: str
    answer: Opinion
    model: str | None
    usage: Usage | None
    notices: list[str]  # These are added to the earlier ones.
    revised: tuple[list[Cause], list[Cause]]  # The causes before and after one agent's work.
    demoted: list[Cause]  # These move from the causes to the symptoms.


def apply(investigation: Investigation, update: Update) -> Investigation:
    fields: dict[str, Any] = {"causes": investigation.causes, **update}
    fields["notices"] = list(dict.fromkeys(investigation.notices + update.get("notices", [])))
    if revised := fields.pop("revised", None):
        before, after = revised
        causes = [c for c in investigation.causes if c in after or c not in before]
        causes += [c for c in after if c not in before]
        fields["causes"] = sorted(causes, key=lambda cause: (-len(cause.questions), cause.stage != "retrieval"))
    if demoted := fields.pop("demoted", None):
        fields["causes"] = [cause for cause in fields["causes"] if cause not in demoted]
        symptoms = (Change(cause.stage, cause.kind, cause.summary) for cause in demoted)
        fields["symptoms"] = investigation.symptoms + [s for s in symptoms if s not in investigation.symptoms]
    return structs.replace(investigation, **fields)
