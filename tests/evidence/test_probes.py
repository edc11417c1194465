import pytest

import ragwhy
from tests.support import altered, example


def relist(pick):
    return lambda row: {"contexts": pick(row.contexts), "context_ids": pick(row.context_ids)}


@pytest.mark.parametrize(
    ("kind", "words", "change", "every"),
    [
        ("fewer_results", "no passages at all", relist(lambda found: []), 4),
        ("ranking", "reverse order", relist(lambda found: found[::-1]), 1),
        ("truncated_answers", "about 30 characters", lambda row: {"answer": row.answer[:30]}, 1),
        ("refusals", "declined", lambda row: {"answer": "Please take that up with your administrator."}, 4),
        ("errors", "7 of 64 calls failed", lambda row: {"error": "HTTP 503"}, 10),
    ],
)
def test_a_fault_is_named_with_its_figures(kind, words, change, every):
    (cause,) = ragwhy.investigate(example(), altered(example(), change, every)).causes
    assert (cause.kind, cause.confidence) == (kind, "high")
    assert words in cause.summary and cause.examples and cause.fix


def test_refusals_that_follow_from_lost_documents_are_a_symptom():
    found = ragwhy.investigate(example(), example("head"))
    assert [cause.kind for cause in found.causes] == ["missing_documents"]
    assert "All are under billing/" in found.causes[0].evidence[0]
    assert [symptom.kind for symptom in found.symptoms] == ["refusals"]
