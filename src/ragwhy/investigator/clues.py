"""What was measured about a cause, in the form that ranks the hunks of a change."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from ragwhy.change.clues import Clues, Harm, Measure
from ragwhy.core.run import Row
from ragwhy.core.text import words
from ragwhy.evidence.case import Case, Pair
from ragwhy.evidence.results import Cause

MAX_QUESTIONS = 60  # Examining more hurt questions would only cost time.
COMMON_WORD_SHARE = 0.3  # A new word counts as a clue if this share of the hurt answers has it.

_PASSAGE_KINDS = ("chunking", "damaged_text")
# For each size: the kinds of cause that change it, and how to measure it in a row.
_SIZES: dict[str, tuple[tuple[str, ...], Callable[[Row], Iterable[float]]]] = {
    "the lists": (("fewer_results",), lambda row: [len(row.contexts or row.context_ids or ())]),
    "the longest passage's characters": (_PASSAGE_KINDS, lambda row: map(len, row.contexts or ())),
    "the longest passage's words": (_PASSAGE_KINDS, lambda row: (len(text.split()) for text in row.contexts or ())),
    "the longest answer's characters": (("truncated_answers",), lambda row: [len(row.answer or "")]),
    "the longest answer's words": (("truncated_answers",), lambda row: [len((row.answer or "").split())]),
}


def clues_for(case: Case, cause: Cause) -> Clues:
    ids = set(cause.questions)
    hurt = list({pair.id: pair for pair in case.pairs if pair.id in ids}.values())[:MAX_QUESTIONS]
    return Clues(
        cause.kind,
        cause.stage,
        list(_measures(case, cause)),
        [_harm(case, pair, cause) for pair in hurt],
        _new_answer_words(hurt),
        sorted({pair.after.error for pair in hurt if pair.after.error}),
        f"{cause.stage} {cause.kind} {cause.fix}",
    )


def _measures(case: Case, cause: Cause) -> Iterator[Measure]:
    """The maximum of each size that changed, since a limit in the code shows as the maximum."""
    sides = [pair.before for pair in case.working], [pair.after for pair in case.working]
    for name, (kinds, sizes) in _SIZES.items():
        before, after = (max((size for row in rows for size in sizes(row)), default=0) for rows in sides)
        if before != after:
            yield Measure(name, before, after, cause.kind in kinds)


def _harm(case: Case, pair: Pair, cause: Cause) -> Harm:
    if cause.stage == "evaluation":
        return Harm([pair.before.question, pair.before.reference or ""], [pair.after.reference or ""])
    old_ids, new_ids = pair.before.context_ids or [], pair.after.context_ids or []
    lost, gained = _without(pair.old, pair.new), _without(pair.new, pair.old)
    if cause.kind == "missing_documents" and (key := case.key_passage(pair)) in lost:
        # Other passages drop out by chance, but losing this one did the harm.
        return Harm([key], gained, [case.documents.get(key, key)], _without(new_ids, old_ids))
    return Harm(lost, gained, _without(old_ids, new_ids), _without(new_ids, old_ids))


def _without(these: list[str], those: list[str]) -> list[str]:
    return list(Counter(these) - Counter(those))


def _new_answer_words(hurt: list[Pair]) -> frozenset[str]:
    before = Counter(word for pair in hurt for word in set(words(pair.before.answer or "")))
    after = Counter(word for pair in hurt for word in set(words(pair.after.answer or "")))
    least = max(2, COMMON_WORD_SHARE * len(hurt))
    return frozenset(word for word, count in after.items() if count >= max(least, 5 * before[word]))
