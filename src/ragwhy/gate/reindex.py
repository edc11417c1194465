"""Recognises a re-index, which gives the same passages new ids, so that it does not look like lost documents."""

from msgspec import structs

from ragwhy.core.errors import CannotCompare
from ragwhy.core.places import PLACE
from ragwhy.core.run import UUID, Row, Run, are_uuids, labelled_ids, retrieved_ids
from ragwhy.core.text import is_rewritten, overlap, squash
from ragwhy.metrics.document_ids import document_names, without_fragment

LEAST_IDS = 5  # Fewer ids could all be replaced by an ordinary change.
SAME_TEXT = 0.7  # Two passages with this much overlap are versions of one.


def with_baseline_ids(baseline: Run, head: Run) -> Run:
    """The head with the baseline's ids for the same texts, if all of its ids are new. Otherwise the same object."""
    old, new, labels = retrieved_ids(baseline.rows), retrieved_ids(head.rows), labelled_ids(baseline.rows)
    if old and are_uuids(labels & new) and not any(map(UUID.fullmatch, old)):
        raise CannotCompare(
            f"The labels and {head.source} name passages by UUID, and {baseline.source} does not, so it would score "
            "zero and any head would pass. Save the baseline again, with --golden."
        )
    if len(old) < LEAST_IDS or 2 * len(new) < len(old) or not old.isdisjoint(new):
        return head
    old_ids, editions = _match_by_text(baseline, head)
    documents = document_names([Row("", context_ids=list(new), relevant_ids=dict.fromkeys(labels, 1))])
    labelled, retrieved = ({documents.get(name, name) for name in names} for names in (labels, new))
    # If the labels already fit the new ids, a translation of only some of them would do more harm than good.
    if labelled & retrieved and (editions or old_ids.keys() != new):
        old_ids = {}
    if translation := old_ids | editions:
        return structs.replace(head, rows=[_translate(row, translation) for row in head.rows])
    # Labels that name pages stay valid, since a re-index renumbers chunks and never pages.
    paged = {without_fragment(name) for name in labels if PLACE.search(name)} & set(map(without_fragment, new))
    have_text = any(map(_passages, baseline.rows)) and any(row.contexts for row in head.rows)
    if labels and not (labelled & retrieved or paged or have_text):
        raise CannotCompare(
            f"No id in {head.source} occurs in the baseline or its labels. Ids alone cannot tell a re-index from "
            "other documents: add `contexts` to both runs, or make a new baseline."
        )
    return head


def _match_by_text(baseline: Run, head: Run) -> tuple[dict[str, str], dict[str, str]]:
    """Match the head's passages to the baseline's by their text. Returns two maps from the head's ids.

    The first gives the baseline's id. The second gives a new name if the text was rewritten and is in another file.
    """
    by_text = {squash(text): name for row in baseline.rows for name, text in _passages(row)}
    by_question = {row.question: _passages(row) for row in baseline.rows}
    old_ids, editions = dict[str, str](), dict[str, str]()
    for row in head.rows:
        for name, text in _passages(row):
            if old_id := by_text.get(squash(text)):
                old_ids[name] = old_id
            elif earlier := by_question.get(row.question):
                share, old_id, old_text = max((overlap(text, other), other_id, other) for other_id, other in earlier)
                if share < SAME_TEXT or old_ids.setdefault(name, old_id) != old_id:
                    continue
                # Changed text in the same file is an edit. In a file of another name, it is a different document.
                file = without_fragment(name)
                if file != without_fragment(old_id) and is_rewritten(old_text, text, old_id, name):
                    editions[name] = f"{file} (another edition)"
    return old_ids, editions


def _passages(row: Row) -> list[tuple[str, str]]:
    names, texts = row.context_ids or [], row.contexts or []
    return list(zip(names, texts, strict=True)) if len(names) == len(texts) else []


def _translate(row: Row, translation: dict[str, str]) -> Row:
    ids = row.context_ids and [translation.get(name, name) for name in row.context_ids]
    labels = row.relevant_ids and {translation.get(name, name): grade for name, grade in row.relevant_ids.items()}
    return structs.replace(row, context_ids=ids, relevant_ids=labels)
