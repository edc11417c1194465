"""Ranks the hunks of a change for one cause, with no model and nothing run."""

import re
from functools import cache

from ragwhy.change.clues import Clues, Ranked
from ragwhy.change.documents import rank_documents
from ragwhy.change.edits import Edit, Source
from ragwhy.change.harmless import harmless
from ragwhy.change.hunks import GitChange
from ragwhy.change.roles import role_of
from ragwhy.change.signs import describe, signs
from ragwhy.core.secrets import public

LONGEST_PROMPT = 4000  # A file with more characters than this is a document, not a prompt or a word list.
LONGEST_CONFIG = 30_000  # A file with more characters than this holds data, not settings.
_NOT_IN_THE_APP = {"tests": "it is a test", "tooling": "it configures a development tool"}


def rank(change: GitChange, clues: Clues) -> list[Ranked]:
    """Every hunk once, the likeliest first."""
    source = Source(change)
    role, is_data = cache(role_of), cache(lambda path: _is_data(path, source))
    ranking, documents, edits = [], [], []
    for hunk in change.hunks:
        if role(hunk.file) in _NOT_IN_THE_APP:
            ranking.append(Ranked((hunk,), 0, _NOT_IN_THE_APP[role(hunk.file)], False))
        elif is_data(hunk.file):
            documents.append(hunk)
        else:
            edits.append(Edit(hunk, source))
    inert = harmless(edits)
    ranking += [Ranked((edit.hunk,), 0.01, reason, False) for edit, reason in inert.items()]
    judged = {edit: _judged(edit, clues, source) for edit in edits if edit not in inert}
    quotable = "\n".join(map(_quotable, judged))
    if public(quotable) != quotable:  # One search for secrets in all edits is far quicker than one in each.
        judged = {edit: each._replace(reason=_masked(each.reason, edit)) for edit, each in judged.items()}
    ranking += judged.values()
    ranking += rank_documents(change, documents, clues)
    return sorted(ranking, key=lambda ranked: (-ranked.score, ranked.hunks[0].number))


def _is_data(path: str, source: Source) -> bool:
    """A short file that the code loads by name is a prompt or a word list, and a long JSON or YAML file is data."""
    if (role := role_of(path)) == "data":
        return not (source.mentions(path) and 0 < len(source.file(path).text) < LONGEST_PROMPT)
    return role in ("golden", "docs") or (role == "config" and len(source.file(path).text) > LONGEST_CONFIG)


def _judged(edit: Edit, clues: Clues, source: Source) -> Ranked:
    observed = signs(edit, clues, source)
    score = max(0.1, sum(sign.weight for sign in observed))
    reason = next((sign.reason for sign in observed if sign.reason), "")
    moved = next((describe(move) for move in edit.moves if move.before is not None), "")
    return Ranked((edit.hunk,), score, reason or moved or "nothing in it points at this cause", bool(reason))


def _quotable(edit: Edit) -> str:
    return "\n".join((edit.hunk.old_file, *edit.scope, *edit.old, *edit.new))


def _masked(reason: str, edit: Edit) -> str:
    """Replace a reason that may quote a piece of a secret, since masking recognises only whole secrets."""
    text = _quotable(edit)
    if (masked := public(text)) == text:
        return reason
    hidden = set(re.findall(r"\w+", text.lower())) - set(re.findall(r"\w+", masked.lower()))
    quoted = any(word in piece for piece in hidden for word in re.findall(r"\w{4,}", reason.lower()))
    return "it changes a line that holds a secret" if quoted or edit.moves else reason
