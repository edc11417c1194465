"""The verdict, causes, suspect lines of code and fix, in few enough bytes for a coding agent to read them all."""

from typing import Any

import msgspec

from ragwhy.core.files import to_json
from ragwhy.core.secrets import public
from ragwhy.core.text import clip
from ragwhy.evidence import Cause
from ragwhy.gate.results import FORMAT_VERSION
from ragwhy.investigator import Investigation
from ragwhy.reports import pointers, wording

LIMIT = 4000  # The most bytes that are printed.
_SIZES = ((3, 400), (2, 240), (1, 160), (1, 40))  # Items in a list and characters in a sentence, tried in this order.


def summarise(result: Investigation) -> dict[str, Any]:
    """The fullest brief that is under the limit."""
    result = public(result)  # Secrets are masked first, since one that was cut short would not be recognised.
    briefs = [_brief(result, items, width, with_diff) for items, width in _SIZES for with_diff in (True, False)]
    return next((brief for brief in briefs if len(printed_json(brief)) < LIMIT), briefs[-1])


def printed_json(value: object) -> bytes:
    """Indented JSON. CI runners obey commands that start with "##", even inside a string, so that is escaped."""
    return msgspec.json.format(to_json(value)).replace(b"##", b"#\\u0023") + b"\n"


def _brief(result: Investigation, items: int, width: int, with_diff: bool) -> dict[str, Any]:
    gate, fix = result.gate, result.fix
    # The diff is whole or absent, since part of a patch does not apply.
    diff = fix.diff if fix and fix.diff and with_diff else None
    return {
        "format_version": FORMAT_VERSION,
        "passed": gate.passed,
        "headline": clip(wording.headline(gate, result.causes), width),
        "questions": gate.questions,
        "hurt": len(gate.hurt),
        "reasons": [clip(reason, width) for reason in gate.reasons[:items]],
        "causes": [_cause(cause, result, items, width) for cause in result.causes[:items]],
        "more_causes": len(result.causes[items:]),
        "fix": fix and {"kind": fix.kind, "summary": clip(fix.summary, width), "apply": result.apply, "diff": diff},
        "notices": [clip(notice, width) for notice in (*result.notices, *gate.notices)[:items]],
    }


def _cause(cause: Cause, result: Investigation, items: int, width: int) -> dict[str, Any]:
    lines = [
        {"file": hunk.file, "start": hunk.start, "end": hunk.end, "status": hunk.status}
        | {"diff": [line[:width] for line in pointer.diff]}
        for pointer in pointers.for_cause(cause, result)
        for hunk in pointer.hunks[:1]
    ]
    return {
        "stage": cause.stage,
        "kind": cause.kind,
        "confidence": cause.confidence,
        "summary": clip(cause.summary, width),
        "advice": clip(cause.fix, width),
        "questions": [clip(example.question, width) for example in cause.examples[:items]],
        "lines": lines[:items],
    }
