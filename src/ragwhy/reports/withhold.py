"""A result that can be published: figures, kinds, tags and places in the change, and no text of a row or a hunk."""

from msgspec import structs

from ragwhy.evidence import Cause
from ragwhy.evidence.results import Suspect
from ragwhy.gate import Gate, QuestionChange
from ragwhy.investigator import Investigation
from ragwhy.investigator.results import Fix

NOTICE = "The rows' text is withheld. Run the investigation yourself to see the evidence."
_FIXES = {  # A fix's own summary may hold a model's words, or a value from the hunk.
    "written": "A model wrote this patch, and the gate passes with it.",
    "value": "This patch moves one number to a value with which the gate passes.",
    "reversal": "This patch undoes the confirmed lines.",
}


def _without_list(notice: str) -> str:
    opening, has_list, _ = notice.partition(":\n")
    return f"{opening}: (withheld)." if has_list else notice


def without_text(found: Investigation) -> Investigation:
    """Built up from what is safe, rather than stripped of what is not, so that a new field is withheld by default."""
    numbers = {moved.id: str(n) for n, moved in enumerate(found.gate.hurt)}

    def bare(cause: Cause) -> Cause:
        return Cause(
            stage=cause.stage,
            kind=cause.kind,
            confidence=cause.confidence,
            summary=cause.kind.replace("_", " "),
            fix="run `ragwhy investigate` on the two runs, for the evidence and a fix.",
            questions=[numbers.setdefault(name, str(len(numbers))) for name in cause.questions],
            source=cause.source,
            checked=cause.checked,
            experiment=cause.experiment and structs.replace(cause.experiment, result=""),
            suspects=[
                Suspect(
                    file=s.file,
                    start=s.start,
                    end=s.end,
                    status=s.status,
                    fits=s.fits,
                    hunk=s.hunk,
                    group=s.group,
                    action=s.action,
                )
                for s in cause.suspects
            ],
        )

    gate = found.gate
    shown = Gate(
        passed=gate.passed,
        state=gate.state,
        reasons=gate.reasons,
        metrics=gate.metrics,
        slices=gate.slices,
        hurt=[QuestionChange(numbers[moved.id], "", moved.changes, stage=moved.stage) for moved in gate.hurt],
        helped=gate.helped,
        questions=gate.questions,
        measured=gate.measured,
        new_questions=[""] * len(gate.new_questions),
        skipped_questions=[""] * len(gate.skipped_questions),
        unmeasured=gate.unmeasured,
        spent=gate.spent,
        notices=[NOTICE, *(_without_list(notice) for notice in gate.notices)],
        baselines=gate.baselines,
        head=gate.head,
    )
    causes, leads = list(map(bare, found.causes)), list(map(bare, found.leads))
    return Investigation(
        gate=shown,
        causes=causes,
        leads=leads,
        fix=found.fix and Fix(found.fix.kind, _FIXES[found.fix.kind]),
        patch=found.patch,
        apply=found.apply,
        model=found.model,
        usage=found.usage,
    )
