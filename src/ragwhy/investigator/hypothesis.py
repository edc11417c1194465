"""Tests an agent's guess at a cause. Its query selects rows, which attribution then weighs like any probe's."""

import numpy as np
from msgspec import structs
from pydantic_ai import ModelRetry

from ragwhy.core.overlap import Mask
from ragwhy.core.text import squash
from ragwhy.evidence import Cause, Example, Kind
from ragwhy.evidence.attribution import attribute
from ragwhy.evidence.case import MATERIAL, Case, Pair
from ragwhy.evidence.finding import Finding, Probe, Specificity, answers, count, share
from ragwhy.evidence.flow import fate
from ragwhy.evidence.weighing import GOOD_FIT
from ragwhy.gate import Gate
from ragwhy.investigator.tables import select
from ragwhy.metrics import Stage


def _selected(case: Case, sql: str, swapped: bool = False) -> tuple[Mask, set[str]]:
    """The rows that a query selects, and the tables that it reads."""
    # The rows are renumbered, since a query that merely lists the hurt rows' numbers would pass any test.
    size, first = len(case.pairs), 10 * len(case.pairs)
    distinct = f"SELECT DISTINCT * FROM ({sql.rstrip().rstrip(';')}\n)"
    columns, records, tables = select(case, distinct, size, first, swapped)
    if len(columns) > 1 or tables & {"scores", "losses"}:
        raise ModelRetry("Select only `row`, by what the rows show and not by their scores or losses.")
    numbers = {number for (number,) in records}
    return np.array([first + index in numbers for index in range(size)]), tables


def check(
    case: Case, gate: Gate, kind: Kind, stage: Stage, summary: str, fix: str, sql: str
) -> tuple[str, list[Cause]]:
    """A report for the agent, and the stage's causes with the hypothesis among them, or none if it failed."""
    selected, tables = _selected(case, sql)
    loss = case.stage_loss(stage)
    if tables <= {"questions"}:
        # This query ignores the runs, so it cannot show a change. It fits only if the loss is concentrated in its rows.
        mask, new = selected, selected
        inside, outside = loss[selected].sum() * (~selected).sum(), loss[~selected].sum() * selected.sum()
        fit = 0 if selected.all() else 1 - share(outside, inside)
        extent = f"holds for {count(case.questions(selected), 'question')}"
    else:
        # With the runs swapped, the query shows how often chance alone gives the pattern.
        selected_before, _ = _selected(case, sql, swapped=True)
        mask, new = selected != selected_before, selected & ~selected_before
        fit = share(new.sum(), mask.sum())
        extent = f"holds for {count(case.questions(selected), 'question')} in the head"
        extent += f" and {case.questions(selected_before)} in the baseline"
    hurt = case.questions(new & (loss >= MATERIAL))
    measured = (
        f'Checked on {len(selected)} rows: "{squash(sql)}" {extent}. {hurt} of the '
        f"{case.questions(loss >= MATERIAL)} that lost in {stage} show it."
    )

    def example(pair: Pair) -> Example:
        return fate(case, pair) if stage == "retrieval" else answers("shows the pattern")(pair)

    # As a PATTERN, the finding outranks the catch-all kinds, which only describe unexplained loss.
    finding = Finding(
        mask=mask,
        summary=summary,
        evidence=[measured],
        example=example,
        fit=fit,
        specificity=Specificity.PATTERN,
    )
    finding.needs = case.evidence_kept if stage == "generation" else None
    proposed = Probe(kind, stage, Specificity.REMAINDER, summary, fix, "undo what it names", lambda _: ())
    causes = [cause for cause in attribute(case, gate.hurt, [(proposed, finding)]).causes if cause.stage == stage]
    winner = next((cause for cause in causes if measured in cause.evidence), None)
    if winner is None or winner.confidence == "low" or fit < GOOD_FIT:
        rivals = ", ".join(cause.kind for cause in causes if cause is not winner) or "chance"
        why = "It does not set the hurt rows apart" if fit < GOOD_FIT else f"It explains no more than {rivals} does"
        return f"{measured}\nFAILED. {why}. If a measured cause has these rows under a wrong name, rename it.", []
    # The confidence is medium, because the pattern was tested but the model's interpretation of it was not.
    marked = structs.replace(winner, source="model", checked=len(selected), confidence="medium", signed=False)
    return f"{measured}\nPASSED. It is now a cause.", [marked if cause is winner else cause for cause in causes]
