import re

import pytest
from msgspec import structs

import ragwhy
from ragwhy import Row, Run
from tests.bench.causes import figures, measure
from tests.support import altered, example, scored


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
    assert "All are under billing/" in " ".join(found.causes[0].evidence)
    assert [symptom.kind for symptom in found.symptoms] == ["refusals"]


def retext(change):
    return lambda row: {"contexts": [change(passage) for passage in row.contexts]}


@pytest.mark.parametrize(
    ("kind", "words", "change"),
    [
        ("damaged_text", "spaces lost", retext(lambda text: text.replace(" ", ""))),
        ("damaged_text", "clipped short", retext(lambda text: text[:90])),
        ("changed_facts", "other facts", retext(lambda text: re.sub(r"\d+", lambda n: str(int(n[0]) * 7 + 1), text))),
        ("malformed_answers", "leak raw output", lambda row: {"answer": f"{row.answer}<|end|>"}),
        ("golden_set_changed", "labels of 64 questions", lambda row: {"reference": "Ask the front desk."}),
    ],
)
def test_a_fault_on_every_row(kind, words, change):
    baseline = altered(example(), lambda row: {"reference": row.reference or "Ask support."})
    (cause,) = ragwhy.investigate(baseline, altered(baseline, change)).causes
    assert cause.kind == kind and words in cause.summary


def test_the_wrong_encoding_is_named():
    rows = [Row(f"Цена тарифа {n}?", contexts=[f"Тариф {n}: триста рублей."], reference="триста") for n in range(9)]
    head = altered(Run(rows), retext(lambda text: text.encode().decode("latin-1")))
    assert "UTF-8 read as Latin-1" in ragwhy.investigate(Run(rows), head).causes[0].summary


def test_latency_is_a_cause_once_it_is_gated():
    fast, slow = (altered(example(), lambda row, seconds=seconds: {"latency": seconds}) for seconds in (0.5, 2.0))
    (cause,) = ragwhy.investigate(fast, slow, max_latency=1).causes
    assert (cause.kind, cause.summary) == ("latency", "the median call went from 0.50 s to 2.00 s")


def test_scores_that_fall_on_identical_rows_are_the_judges_doing():
    kind, harsh = (altered(example(), lambda row, s=score: {"scores": {"faithfulness": s}}) for score in (0.9, 0.7))
    assert [(c.kind, c.confidence) for c in ragwhy.investigate(kind, harsh).causes] == [("judge_drift", "high")]
    assert {moved.stage for moved in ragwhy.diff(kind, harsh).hurt} == {"evaluation"}


def test_scores_alone_give_other_and_the_fields_that_would_tell_more():
    found = ragwhy.investigate(scored([0.9] * 20), scored([0.5] * 20))
    assert [(c.stage, c.kind, c.confidence) for c in found.causes] == [("generation", "other", "low")]
    assert any("`answer`" in hint for hint in found.hints)


def test_an_inconclusive_drop_gets_leads_and_no_causes():
    head = altered(example(), lambda row: {"answer": "I cannot answer that."}, every=16)
    found = ragwhy.investigate(example(), head)
    assert (found.gate.passed, found.causes, [lead.kind for lead in found.leads]) == (True, [], ["refusals"])


def test_a_harmless_change_is_a_bystander_and_settings_are_a_lead():
    head = altered(example("head"), lambda row: {"answer": f"{row.answer} [1]"})
    baseline = structs.replace(example(), settings={"folders": 6, "api_key": "old-secret"})
    found = ragwhy.investigate(baseline, structs.replace(head, settings={"folders": 5, "api_key": "new-secret"}))
    assert [cause.kind for cause in found.causes] == ["missing_documents"]
    assert "citations" in found.bystanders[0].summary
    assert found.hints == ["Settings that differ, as a lead: folders (6 → 5)."]


def test_new_ids_are_matched_by_text_and_refused_without_it():
    renamed = altered(example(), lambda row: {"context_ids": [name[::-1] for name in row.context_ids]})
    assert ragwhy.regress(example(), renamed).hurt == []
    with pytest.raises(ragwhy.CannotCompare, match="Ids alone"):
        ragwhy.regress(*(altered(run, lambda row: {"contexts": None}) for run in (example(), renamed)))


def test_passages_that_only_moved_to_another_folder_are_said_to_have_other_ids():
    def archived(row):
        return {"context_ids": [name.replace("billing/", "archive/billing/") for name in row.context_ids]}

    (cause,) = ragwhy.investigate(example(), altered(example(), archived)).causes
    assert re.search(r"other ids, such as billing/\S+ → archive/billing/", cause.summary)
    assert "relevant_ids" in cause.fix and cause.examples[0].after.startswith("archive/")


def test_an_example_has_its_inputs_and_starts_where_long_answers_differ():
    opening = " ".join(row.question for row in example().rows[:8]).replace("?", ". ")
    baseline = altered(example(), lambda row: {"answer": opening + row.answer, "inputs": {"history": ["Hi", "Hello"]}})
    head = altered(baseline, lambda row: {"answer": f"{row.answer}<|end|>"})
    shown = ragwhy.investigate(baseline, head).causes[0].examples[0]
    assert shown.question.endswith('[after "Hi"]')
    assert shown.before.startswith("…") and shown.after == f"{shown.before}<|end|>"


def test_diff_gives_each_hurt_question_its_stage():
    assert {moved.stage for moved in ragwhy.diff(example(), example("head-truncated")).hurt} == {"generation"}
    assert {m.stage for m in ragwhy.diff(example(), example("head")).hurt if m.tags == ["billing"]} == {"retrieval"}


def test_a_seeded_part_of_the_benchmark():
    found = figures(measure(count=60, seed=0))
    assert found["right causes"] >= 0.9 and found["false alarms"] <= 0.1


def test_a_footer_on_every_passage_does_not_hide_their_new_order():
    def reversed_with_footer(row):
        passages = [f"{text} Source: the help centre" for text in row.contexts]
        return {"contexts": passages[::-1], "context_ids": row.context_ids[::-1]}

    found = ragwhy.investigate(example(), altered(example(), reversed_with_footer))
    assert [cause.kind for cause in found.causes] == ["ranking"]
