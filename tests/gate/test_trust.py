"""What must never pass, and what must."""

import random

import pytest
from msgspec import structs

import ragwhy
from ragwhy import CannotCompare, Row, Run
from tests.bench import false_alarms
from tests.support import altered, example, metric, ranked, scored

ANY_RULE = pytest.mark.parametrize("threshold", [None, 0.05, 1])


def judged(run, value=0.9):
    return altered(run, lambda row: {"scores": {"faithfulness": value}})


@ANY_RULE
@pytest.mark.parametrize(
    "change",
    [
        {"error": "HTTP 500", "answer": None, "contexts": None, "context_ids": None, "scores": {}},
        {"answer": "That is outside my remit.", "scores": {"faithfulness": None}},
        {"contexts": [], "context_ids": []},
    ],
)
def test_a_head_that_mostly_does_not_work_fails(change, threshold):
    baseline = judged(example())
    head = Run(baseline.rows[:5] + altered(baseline, lambda row: change).rows[5:])
    assert not ragwhy.regress(baseline, head, threshold=threshold).passed


@ANY_RULE
@pytest.mark.parametrize(
    ("baseline", "head", "message"),
    [
        (scored([0.9] * 30), scored([0.9] * 20), "lacks 10"),
        (judged(example()), example(), "has no faithfulness"),
        (scored([0.9] * 30), scored([1.0] * 10 + [None] * 20), "Only 10 of 30"),
        (Run([Row("Why?")]), Run([Row("Why?")]), "nothing to compare"),
        (scored([7.0] * 5, "words"), scored([2.0] * 5, "words"), "nothing to compare"),
        (
            structs.replace(scored([0.9]), evaluators={"faithfulness": "deepeval"}),
            structs.replace(scored([0.9]), evaluators={"faithfulness": "promptfoo"}),
            "--evaluator judge",
        ),
    ],
)
def test_what_cannot_be_known_is_refused(baseline, head, message, threshold):
    with pytest.raises(CannotCompare, match=message):
        ragwhy.regress(baseline, head, threshold=threshold)


def test_gaps_are_refused_only_when_they_could_change_the_verdict():
    assert "for 1 of" in ragwhy.regress(scored([0.9] * 30), scored([None] + [0.9] * 29)).notices[0]
    with pytest.raises(CannotCompare, match="could change the verdict"):
        ragwhy.regress(scored([0.9] * 30), scored([None] * 8 + [0.9] * 22))


@ANY_RULE
def test_another_order_repeats_and_a_new_question_pass(threshold):
    rows = [*example().rows * 2, Row("Is this new?", id="new", answer="")]
    random.Random(0).shuffle(rows)
    gate = ragwhy.regress(example(), Run(rows), threshold=threshold)
    assert (gate.passed, gate.questions, gate.new_questions, gate.hurt) == (True, 64, ["Is this new?"], [])


@pytest.mark.parametrize("label", [{"answerable": False}, {"relevant_ids": {}}, {"reference": "N/A"}, {}])
def test_learning_to_refuse_the_unanswerable_passes(label):
    def run(answer, score):
        traps = [
            Row(f"Who won in 20{n}?", answer=answer, contexts=["Teams play."], scores={"faithfulness": score}, **label)
            for n in range(40, 60)
        ]
        return Run(judged(example()).rows + traps)

    assert ragwhy.regress(run("Teams play.", 1.0), run("I cannot answer that.", None), strict=True).passed


def test_a_small_tag_that_is_wiped_out_fails_among_noisy_ones():
    def run(seed, billing):
        rng = random.Random(seed)
        rest = [Row(f"q{i}", tags=[f"t{i % 20}"], scores={"faithfulness": rng.uniform(0.6, 1)}) for i in range(492)]
        return Run(rest + [Row(f"b{i}", tags=["billing"], scores={"faithfulness": billing}) for i in range(8)])

    gate = ragwhy.regress(run(1, 1.0), run(2, 0.0))
    assert [change.tag for change in gate.slices if change.status == "fail"] == ["billing"]


def test_the_spread_between_baselines_widens_the_tolerance():
    def losing(start):
        return ranked([None if start <= i < start + 3 else 1 for i in range(30)])

    head = ranked([1] * 25 + [None] * 5)
    assert not ragwhy.regress(losing(0), head).passed
    assert ragwhy.regress([losing(0), losing(3), losing(6)], head).passed


def test_a_score_that_should_fall_is_gated_in_its_direction():
    low, high = scored([0.1] * 20, "hallucination"), scored([0.5] * 20, "hallucination")
    assert metric(ragwhy.regress(low, high), "hallucination").status == "fail"
    assert metric(ragwhy.regress(high, low), "hallucination").status == "improved"


@pytest.mark.parametrize("noise", false_alarms.NOISES)
def test_a_rerun_seldom_raises_an_alarm(noise):
    assert false_alarms.rate(noise, 30, 40) <= 0.05
