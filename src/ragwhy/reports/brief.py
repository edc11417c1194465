"""The verdict, causes, lines and fix, in few enough bytes for a coding agent to read them all."""

from collections.abc import Iterator

import msgspec
from msgspec import Struct

from ragwhy.core.files import to_json
from ragwhy.core.secrets import public
from ragwhy.core.text import clip
from ragwhy.evidence import Cause
from ragwhy.gate.results import FORMAT_VERSION
from ragwhy.investigator import Investigation
from ragwhy.reports import wording

LIMIT = 4000  # bytes, as printed
_SIZES = ((3, 400), (2, 240), (1, 160), (1, 40))  # Each is how many items a list may have, and characters a sentence.


class Line(Struct):
    file: str
    start: int
    end: int
    status: str
    diff: list[str]


class BriefCause(Struct):
    stage: str
    kind: str
    confidence: str
    summary: str
    advice: str
    questions: list[str]
    lines: list[Line]


class BriefFix(Struct):
    kind: str
    summary: str
    apply: str | None
    diff: str | None  # It is whole or absent, since part of a patch does not apply.


class Brief(Struct, kw_only=True):
    format_version: int = FORMAT_VERSION
    passed: bool
    headline: str
    questions: int
    hurt: int
    reasons: list[str]
    causes: list[BriefCause]
    more_causes: int
    fix: BriefFix | None
    notices: list[str]


def summarise(found: Investigation) -> Brief:
    """The fullest brief that is under the limit."""
    # Secrets are masked first, since a secret that was cut short would not be recognised.
    briefs = list(_briefs(public(found)))
    return next((brief for brief in briefs if _printed_size(brief) < LIMIT), briefs[-1])


def _printed_size(brief: Brief) -> int:
    printed = msgspec.json.format(to_json(brief)) + b"\n"
    return len(printed.replace(b"##", b"#\\u0023"))


def _briefs(found: Investigation) -> Iterator[Brief]:
    gate = found.gate
    for items, width in _SIZES:
        for with_diff in (True, False):
            yield Brief(
                passed=gate.passed,
                headline=clip(wording.headline(gate, found.causes), width),
                questions=gate.questions,
                hurt=len(gate.hurt),
                reasons=[clip(reason, width) for reason in gate.reasons[:items]],
                causes=[_cause(cause, found, items, width) for cause in found.causes[:items]],
                more_causes=len(found.causes[items:]),
                fix=_fix(found, width, with_diff),
                notices=[clip(notice, width) for notice in (*found.notices, *gate.notices)[:items]],
            )


def _cause(cause: Cause, found: Investigation, items: int, width: int) -> BriefCause:
    lines = [
        Line(hunk.file, hunk.start, hunk.end, hunk.status, [line[:width] for line in pointer.diff])
        for pointer in wording.pointers(cause, found)
        for hunk in pointer.hunks[:1]
    ]
    return BriefCause(
        stage=cause.stage,
        kind=cause.kind,
        confidence=cause.confidence,
        summary=clip(cause.summary, width),
        advice=clip(cause.fix, width),
        questions=[clip(example.question, width) for example in cause.examples[:items]],
        lines=lines[:items],
    )


def _fix(found: Investigation, width: int, with_diff: bool) -> BriefFix | None:
    if not (fix := found.fix):
        return None
    return BriefFix(fix.kind, clip(fix.summary, width), found.apply, fix.diff if with_diff and fix.diff else None)
