"""Matches retrieved ids to labelled ones that are written another way: as a chunk, or under another root."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import partial

from ragwhy.core import places
from ragwhy.core.run import Row

_NUMBERED = r"[-_:/ .]+(?:(?:chunk|part|page|section|para|[cps])[-_:= ]?)?\d+"
_FRAGMENT = re.compile(rf"(.+?)(?:#.*|(?<=\.[a-z]{{2}})([a-z]{{0,2}})(?:{_NUMBERED})+)", re.IGNORECASE)
_LAST_NUMBER = re.compile(rf"(?<=.){_NUMBERED}$", re.IGNORECASE)


def document_names(rows: Sequence[Row]) -> dict[str, str]:
    """Maps each id that is spelled differently from its label to the name under which both are compared."""
    labels = {name for row in rows for name in row.relevant_ids or ()}
    retrieved = {name for row in rows for name in row.context_ids or ()} if labels else set()
    shorter = places.comparable(labels, retrieved)
    labels, retrieved = ({shorter.get(name, name) for name in ids} for ids in (labels, retrieved))
    if labels.isdisjoint(retrieved):
        names = _onto(retrieved, labels) or _onto(labels, retrieved)
    else:  # Some ids match, so both use one naming scheme: `doc_3` is a document, and `doc#3` or `doc.md_3` a chunk.
        names = {name: whole for name in retrieved - labels if (whole := without_fragment(name)) in labels}
    return names | {name: names.get(short, short) for name, short in shorter.items()}


def _onto(ids: set[str], documents: set[str]) -> dict[str, str]:
    for document_of in (str, without_fragment, partial(_LAST_NUMBER.sub, "")):
        wholes = {name: document_of(name) for name in ids}
        if matched := _match_paths(set(wholes.values()), documents):
            return {name: matched.get(whole, whole) for name, whole in wholes.items()}
    return {}


def without_fragment(name: str) -> str:
    return match[1] + (match[2] or "") if (match := _FRAGMENT.fullmatch(name)) else name


def _match_paths(paths: set[str], documents: set[str]) -> dict[str, str]:
    """Pairs each path with the document whose path ends the same way, if that pairing is unambiguous."""
    whole, ending = defaultdict(list), defaultdict(list)
    for document in documents:
        tails = _tails(document)
        whole[tails[0]].append(document)
        for tail in tails[1:]:
            ending[tail].append(document)
    claims = defaultdict(list)
    for path in paths:
        tails = _tails(path)
        candidates = next((whole[tail] for tail in tails if tail in whole), None) or ending.get(tails[0], [])
        if len(candidates) == 1:
            claims[candidates[0]].append(path)
    exact = {path: path for path in paths & documents}
    return {candidates[0]: document for document, candidates in claims.items() if len(candidates) == 1} | exact


def _tails(path: str) -> list[tuple[str, ...]]:
    """The path's parts, then each shorter ending of them."""
    parts = tuple(part for part in path.replace("\\", "/").split("/") if part not in ("", "."))
    return [parts[i:] for i in range(len(parts))] or [()]
