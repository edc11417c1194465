import pytest
from msgspec import structs

import ragwhy
from ragwhy import Row, Run
from ragwhy.evidence import attribution
from ragwhy.evidence.finding import Finding, Probe, Specificity, answers
from ragwhy.investigator import graph
from ragwhy.reports.wording import headline
from tests.support import altered, example


def misaligned(run):
    rows = run.rows
    return Run([structs.replace(row, answer=rows[i - 20].answer) for i, row in enumerate(rows)])


def one_list(run):
    first = run.rows[0]
    return altered(run, lambda row: {"contexts": first.contexts, "context_ids": first.context_ids})


def blank(run):
    return altered(run, lambda row: {"contexts": [""] * len(row.contexts)}, every=2)


def error_as_answer(run):
    return altered(run, lambda row: {"answer": "RateLimitError: 429 quota_exceeded"}, every=3)


def without_top(run):
    return altered(run, lambda row: {"contexts": row.contexts[1:], "context_ids": row.context_ids[1:]})


@pytest.mark.parametrize(
    ("fault", "kind", "words"),
    [
        (misaligned, "wrong_answers", "answer to another question"),
        (one_list, "matching", "one and the same list"),
        (blank, "damaged_text", "come back empty"),
        (error_as_answer, "malformed_answers", "a program's message"),
        (without_top, "ranking", "lost their top results"),
    ],
)
def test_a_fault_in_the_plumbing_is_told_as_it_was_seen(fault, kind, words):
    (cause,) = ragwhy.investigate(example(), fault(example())).causes
    assert cause.kind == kind and words in cause.summary


@pytest.mark.parametrize("fault", [misaligned, blank, error_as_answer, without_top, lambda run: example("head")])
def test_repeats_of_a_question_count_once(fault):
    runs = example(), fault(example())
    (once,) = ragwhy.investigate(*runs).causes
    (thrice,) = ragwhy.investigate(*(Run(list(run.rows) * 3) for run in runs)).causes
    assert (thrice.summary, thrice.evidence, thrice.confidence) == (once.summary, once.evidence, once.confidence)
    assert sorted(thrice.questions) == sorted(once.questions)
    assert len({shown.id for shown in thrice.examples}) == len(thrice.examples)


def test_a_second_fault_is_not_ruled_out_when_no_evidence_is_left():
    found = ragwhy.investigate(example(), altered(example(), lambda row: {"contexts": [], "context_ids": []}))
    assert [(cause.kind, cause.confidence) for cause in found.causes] == [("fewer_results", "medium")]
    assert "a second fault in the answers cannot be ruled out" in found.hints[0]


def test_counts_from_part_of_a_large_run_say_so():
    ids = [[f"{n}-{rank}" for rank in range(4)] for n in range(400)]
    run = Run([Row(f"question {n}", context_ids=found, relevant_ids={found[0]: 1}) for n, found in enumerate(ids)])
    (cause,) = ragwhy.investigate(run, altered(run, lambda row: {"context_ids": row.context_ids[::-1]})).causes
    assert cause.summary.startswith("300 of 300 examined lists")
    assert "300 worst-hurt of 400" in cause.evidence[-1]


@pytest.mark.parametrize(("hurt", "kind"), [(True, "canned_reply"), (False, "refusals")])
def test_a_proposed_mask_is_a_cause_only_if_it_holds_the_loss(monkeypatch, hurt, kind):
    def propose(case, questions):
        probe = Probe("canned_reply", "generation", Specificity.DIRECT, "", "remove it.", "", lambda case: ())
        finding = Finding(mask=case.answer_changed == hurt, summary="a canned reply", example=answers("canned"))
        return attribution.attribute(case, questions, [(probe, finding)])

    monkeypatch.setattr(graph, "attribute", propose)
    head = altered(example(), lambda row: {"answer": "I cannot answer that."}, every=3)
    found = ragwhy.investigate(example(), head)
    assert [cause.kind for cause in found.causes] == [kind]
    assert [symptom.kind for symptom in found.symptoms] == ["refusals"] * hurt  # proven, so it is still told


def without_passages(run, scored):
    def hide(row):
        recall = float(not set(row.context_ids).isdisjoint(row.relevant_ids or ()))
        return {"contexts": None, "context_ids": None, "scores": {"context_recall": recall} if scored else {}}

    return altered(run, hide)


@pytest.mark.parametrize(("scored", "cause"), [(False, ("generation", "medium")), (True, ("retrieval", "low"))])
def test_lost_documents_are_not_surely_the_generators_fault_when_no_passages_are_shown(scored, cause):
    found = ragwhy.investigate(*(without_passages(run, scored) for run in (example(), example("head"))))
    assert [(cause.stage, cause.confidence) for cause in found.causes] == [cause]


def test_the_headline_does_not_state_a_fall_that_may_be_chance():
    gate = ragwhy.regress(example(), example("head"))
    for metric in gate.metrics:
        if metric.stage == "generation" and metric.status == "fail":
            metric.status = "inconclusive"
    assert headline(structs.replace(gate, slices=[])) == "retrieval fell, and the answers may have too"


def test_chunks_that_vanish_are_missing_and_are_not_counted_as_documents():
    def run(chunks):
        lists = [[f"guide-{n}.md#{chunk}" for chunk in chunks] for n in range(20)]
        return Run([Row(f"q{n}", context_ids=ids, relevant_ids={f"guide-{n}.md#0": 1}) for n, ids in enumerate(lists)])

    (cause,) = ragwhy.investigate(run([1, 0, 2]), run([1, 2, 3])).causes
    assert cause.kind == "missing_documents" and cause.summary.startswith("20 of 60 passages")


def test_chunks_of_a_few_letters_are_recut_and_not_damaged():
    head = altered(example(), lambda row: {"contexts": [passage[10:26] for passage in row.contexts]})
    (cause,) = ragwhy.investigate(example(), head).causes
    assert cause.kind == "chunking" and "to 16 characters" in cause.summary


def test_a_damaged_passage_is_the_cause_when_its_own_questions_go_wrong():
    def run(columns):
        rows = []
        for n in range(24):
            headers = columns if n % 2 else ["Hour", "Day", "Week"]
            table = f"Prices of van {n}, in euros\n| {' | '.join(headers)} |\n| {100 + n} | {200 + n} | {300 + n} |"
            price = 100 * (headers.index("Hour") + 1) + n
            question = f"What does van {n} cost for an hour?"
            rows.append(Row(question, contexts=[table], answer=f"{price} euros.", reference=f"{100 + n} euros."))
        return Run(rows)

    found = ragwhy.investigate(run(["Hour", "Day", "Week"]), run(["Day", "Week", "Hour"]))
    assert [cause.stage for cause in found.causes] == ["retrieval"] and not found.bystanders
    assert "retrieval held" not in headline(found.gate, found.causes)
