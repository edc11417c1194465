"""How a file says that a judge failed. The score in such a row is only a placeholder."""

import re
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from ragwhy.core.score_names import meaning_of, words_of
from ragwhy.formats import scalars

_JUDGE = r"judge|judge?ment|judging|grader|grading|evaluator|evaluation|eval|scorer|scoring|metric"
_ERRORED = r"errors?|errored|err|exception|timeout|timed.out|crashed|skipped|unavailable|rate.?limit(?:ed)?"
_FAILED = r"fail(?:ed|ure)?"
# Only the start of a text counts: a judge's reasoning may well discuss errors and rate limits.
_JUDGE_FAILED = rf"(?:the |llm.)?(?:{_JUDGE}).(?:(?:call|request|api|model|parse|parsing).)?(?:{_ERRORED}|{_FAILED})\b"
_BLAMES_JUDGE = re.compile(rf"(?i)\W*{_JUDGE_FAILED}")
_FAILURE = re.compile(
    rf"(?i)\W*(?:error\W+)?(?:{_JUDGE_FAILED}|(?:{_ERRORED}|(?:not.|un)parse?able)\W*$"
    r"|(?-i:[\w.]*[a-zA-Z](?:Error|Exception))\b|(?:\w+ )?api (?:call )?error"
    r"|(?:parse|parsing|connection).(?:error|fail)"
    r"|rate.?limit(?:ed\W*(?:\d|by|after)| ?(?:exceeded|reached|error|hit))|quota exceeded|too many requests"
    r"|(?:error code|http|status)\W+[45]\d\d\b|[45]\d\d\W+(?:too many|rate|resource|service|internal|bad gateway)"
    r"|request (?:failed|timed out)|\S+ produced malformed"
    r"|(?:could not|failed to|unable to) (?:parse|extract json|perform remote|grade|score))"
)
_COLUMN = re.compile(
    rf"(?:is_|has_)?(?:(?P<subject>.+?)_)??(?:(?:parse_|parsing_|call_|api_)?(?P<flag>{_ERRORED}|{_FAILED})(?:_message|_msg)?"
    r"|(?P<done>ok|success|succeeded|valid|parsed)|(?P<status>status(?:_code)?|state)"
    r"|(?P<reason>reason|reasoning|explanation|justification|rationale|comment|feedback|notes?))"
)
_ANY_SCORE = re.compile(rf"(?:llm_)?(?:{_JUDGE})")
_VERDICTS = {"pass", "passed"}
_SUCCEEDED = {"ok", "success", "succeeded", "successful", "completed", "complete", "done", "finished", "scored"}


def describes_failure(text: object) -> bool:
    return isinstance(text, str) and bool(_FAILURE.match(text))


def blames_judge(text: object) -> bool:
    return isinstance(text, str) and bool(_BLAMES_JUDGE.match(text))


class Marker(NamedTuple):
    """A column that marks the rows in which other scores failed."""

    kind: str  # This is the name of a group of _COLUMN, or "blame" for a status that counts only if it names the judge.
    about: list[str] | None  # These are the scores' names. None means all judged scores.
    may_be_verdict: bool = False  # `faithfulness_failed` may mean that it fell short of a threshold.

    def shows_failure(self, cell: Any) -> bool:
        if self.kind == "flag":
            return scalars.error(cell) is not None and _word(cell) not in _SUCCEEDED
        if self.kind == "done":
            return not scalars.is_gap(cell) and scalars.error(cell) is None
        if self.kind == "status":
            return describes_failure(cell) or bool(re.fullmatch(_FAILED, _word(cell)))
        return (blames_judge if self.kind == "blame" else describes_failure)(cell)


def marker(name: str, cells: Iterable[Any], scores: Collection[str]) -> Marker | None:
    """What the column says of the other `scores`, if its name and its cells make it a marker."""
    if not (match := _COLUMN.fullmatch("_".join(words_of(name)))):
        return None
    kind, subject = match.lastgroup or "", match["subject"] or ""
    values = {_word(cell) for cell in cells if not scalars.is_gap(cell)}
    if values & _VERDICTS or any(re.fullmatch(r"[\d.]+", value) for value in values - {"0", "1"}):
        return None  # The column is itself a score.
    if not subject and kind == "reason":
        return Marker(kind, None)
    if _ANY_SCORE.fullmatch(subject):
        if kind == "done" and not any(meaning_of(score).gated for score in scores if score != name):
            return None  # With no other gated score for it to describe, `judge_ok` is itself the score.
        return Marker(kind, None, may_be_verdict=kind == "done")
    subject = re.sub(rf"_(?:{_JUDGE}|score)$", "", subject)
    about = [score for score in scores if score != name and "_".join(words_of(score)) in (subject, f"{subject}_score")]
    if not about and kind == "status" and (values & _SUCCEEDED or any(map(describes_failure, values))):
        return Marker("blame", None)  # A bare "error" may be the pipeline's, and then a zero is a real score.
    if not about or kind == "done":
        return None
    says_fail = match["flag"] or ("fail" if kind == "status" and not values & _SUCCEEDED else "")
    return Marker(kind, about, may_be_verdict=says_fail.startswith("fail"))


def _word(cell: Any) -> str:
    return scalars.identifier(cell).lower() if isinstance(cell, str | int | float) else "object"
