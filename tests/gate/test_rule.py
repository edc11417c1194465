import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ragwhy
from ragwhy import CannotCompare, Row, Run
from ragwhy.gate import statistics
from tests.support import altered, example, metric, ranked, scored


def test_five_broken_answers_in_thirty_fail():
    gate = ragwhy.regress(scored([1.0] * 30), scored([0.0] * 5 + [1.0] * 25))
    assert (gate.passed, gate.state, len(gate.hurt)) == (False, "generation_only", 5)


def test_three_are_inconclusive_and_fail_only_when_strict():
    runs = scored([1.0] * 30), scored([0.0] * 3 + [1.0] * 27)
    gate = ragwhy.regress(*runs)
    assert gate.passed and "questions would settle it" in gate.inconclusive[0].reason
    assert not ragwhy.regress(*runs, strict=True).passed


def test_retrieval_needs_no_significance_but_more_than_one_question():
    assert ragwhy.regress(ranked([1] * 12), ranked([None] + [1] * 11)).passed
    assert ragwhy.regress(ranked([1] * 12), ranked([None] * 2 + [1] * 10)).state == "retrieval_only"


def test_a_threshold_replaces_both_tests():
    runs = scored([0.9] * 30), scored([0.8] * 30)
    assert [ragwhy.regress(*runs, threshold=x).passed for x in (0.05, 0.1, 0.2)] == [False, True, True]


def test_one_more_error_fails_whatever_the_rule():
    head = altered(example(), lambda row: {"error": "timeout"}, every=100)
    assert ragwhy.regress(example(), head, threshold=1).state == "pipeline"
    assert ragwhy.regress(example(), head, allow_errors=1).passed


def test_a_head_that_skips_questions_is_refused_with_the_list():
    with pytest.raises(CannotCompare, match="question 9"):
        ragwhy.regress(ranked([1] * 10), ranked([1] * 9))
    assert "question 9" in ragwhy.regress(ranked([1] * 10), ranked([1] * 9), shared_only=True).notices[0]


def test_ids_that_only_number_the_rows_do_not_pair_them():
    def numbered(values):
        return Run([Row(f"about {value}", id=str(i), scores={"f1": value}) for i, value in enumerate(values)])

    assert ragwhy.diff(numbered([0.1, 0.5, 0.9]), numbered([0.9, 0.5, 0.1])).unchanged == 3


@given(st.permutations(range(12)))
def test_the_order_of_rows_changes_nothing(order):
    baseline, head = ranked([1, 2, 3] * 4), ranked([2, 1, None, 4] * 3)
    shuffled = Run([head.rows[i] for i in order])
    assert ragwhy.regress(baseline, shuffled).metrics == ragwhy.regress(baseline, head).metrics


@given(st.lists(st.floats(0, 1), min_size=5, max_size=40))
def test_the_interval_holds_the_change(values):
    change = metric(ragwhy.regress(scored([0.5] * len(values)), scored(values)), "faithfulness")
    assert change.low - 1e-9 <= change.delta <= change.high + 1e-9


@given(st.lists(st.floats(-1, 1), min_size=1, max_size=30))
def test_copies_of_a_metric_cost_no_power(values):
    column = np.array(values)
    assert statistics.max_t([column] * 3) == pytest.approx(statistics.max_t([column]) * 3, abs=0.001)


def test_a_few_changes_are_tested_exactly():
    assert statistics.max_t([np.array([1.0] * 5 + [0.0] * 25)]) == [1 / 32]
