"""Strips a result for --hide-text: figures, kinds, tags and line numbers stay, and the text of rows and hunks goes."""

from typing import Any, TypeVar

from msgspec import Struct, structs

from ragwhy.evidence import Cause
from ragwhy.gate import QuestionChange
from ragwhy.investigator import Investigation
from ragwhy.investigator.results import Fix

NOTICE = "The rows' text is withheld. Run the investigation yourself to see the evidence."
_FIXES = {  # A fix's own summary may hold a model's words, or a value from the hunk.
    "written": "A model wrote this patch, and the gate passes with it.",
    "value": "This patch moves one number to a value with which the gate passes.",
    "reversal": "This patch undoes the confirmed lines.",
}

# The fields that hold no text of a row or a hunk. Any other field, even one that is added later, is withheld.
_SAFE_IN_SUSPECT = "file start end status fits hunk group action"
_SAFE_IN_CAUSE = "stage kind confidence source checked"
_SAFE_IN_GATE = "passed state reasons metrics slices helped questions measured unmeasured spent baselines head"
_SAFE_IN_RESULT = "patch apply model usage"

S = TypeVar("S", bound=Struct)


def _copy(original: S, safe_fields: str, **replacements: Any) -> S:
    return type(original)(**{name: getattr(original, name) for name in safe_fields.split()}, **replacements)


def _without_list(notice: str) -> str:
    opening, has_list, _ = notice.partition(":\n")
    return f"{opening}: (withheld)." if has_list else notice


def without_text(result: Investigation) -> Investigation:
    # A question's id is often its text, so each id is replaced by a number.
    numbers = {change.id: str(n) for n, change in enumerate(result.gate.hurt)}

    def stripped(cause: Cause) -> Cause:
        return _copy(
            cause,
            _SAFE_IN_CAUSE,
            summary=cause.kind.replace("_", " "),
            fix="run `ragwhy investigate` on the two runs, for the evidence and a fix.",
            questions=[numbers.setdefault(name, str(len(numbers))) for name in cause.questions],
            experiment=cause.experiment and structs.replace(cause.experiment, result=""),
            suspects=[_copy(suspect, _SAFE_IN_SUSPECT) for suspect in cause.suspects],
        )

    gate = _copy(
        result.gate,
        _SAFE_IN_GATE,
        hurt=[QuestionChange(numbers[hurt.id], "", hurt.changes, stage=hurt.stage) for hurt in result.gate.hurt],
        new_questions=[""] * len(result.gate.new_questions),
        skipped_questions=[""] * len(result.gate.skipped_questions),
        notices=[NOTICE, *map(_without_list, result.gate.notices)],
    )
    causes, leads = list(map(stripped, result.causes)), list(map(stripped, result.leads))
    fix = result.fix and Fix(result.fix.kind, _FIXES[result.fix.kind])
    return _copy(result, _SAFE_IN_RESULT, gate=gate, causes=causes, leads=leads, fix=fix)
