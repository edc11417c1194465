from pathlib import Path

import pytest

import ragwhy
from ragwhy import CannotCompare, Run, SettingsError
from tests.support import BASELINE, HEAD, altered, cli, ranked, scored

SLIP = ranked([1] * 20, scores={"faithfulness": 0.9}), ranked([1] * 20, scores={"faithfulness": 0.8})


@pytest.mark.parametrize(
    ("rules", "passes"),
    [
        ({}, False),
        ({"threshold": {"generation": 0.2}}, True),
        ({"threshold": {"generation": 0.2, "faithfulness": 0.05}}, False),
        ({"threshold": {"retrieval": 0.2}}, False),
        ({"threshold": 0.2, "floor": {"faithfulness": 0.85}}, False),
        ({"threshold": 0.2, "floor": {"retrieval": 0.85}}, True),
        ({"ignore": ["faithfulness"]}, True),
        ({"ignore": ["all"], "gate": ["mrr"]}, True),
        ({"threshold": 0.2, "max_worse": 19}, False),
        ({"threshold": 0.2, "max_worse": 20}, True),
    ],
)
def test_rules(rules, passes):
    assert ragwhy.regress(*SLIP, **rules).passed == passes


def test_rules_come_from_the_config_file_and_from_flags():
    Path("ragwhy.toml").write_text('ignore = ["generation"]\n[threshold]\nretrieval = 0.5')
    assert cli("regress", "--baseline", BASELINE, "--head", HEAD).exit_code == 0
    assert cli("regress", "--baseline", BASELINE, "--head", HEAD, "--threshold", "mrr=0.1").exit_code == 1


def test_a_rule_that_cannot_apply_is_an_error():
    with pytest.raises(SettingsError, match="Did you mean 'faithfulness'"):
        ragwhy.regress(*SLIP, floor={"faithfullness": 0.5})
    with pytest.raises(CannotCompare, match="latency"):
        ragwhy.regress(*SLIP, max_latency=1)


def test_an_unknown_column_is_gated_only_on_request():
    runs = ranked([1] * 9, scores={"typos": 1}), ranked([1] * 9, scores={"typos": 4})
    assert ragwhy.regress(*runs).passed and not ragwhy.regress(*runs, lower_is_better=["typos"]).passed


def test_latency_is_gated_only_on_request():
    runs = ranked([1] * 9, latency=1.0), ranked([1] * 9, latency=3.0)
    assert ragwhy.regress(*runs, threshold=0.05).passed and ragwhy.regress(*runs, max_latency=4).passed
    assert ragwhy.regress(*runs, max_latency=2).state == ragwhy.regress(*runs, gate=["latency"]).state == "pipeline"


def test_a_baseline_of_means_gets_the_threshold_rule():
    means = Run([], means={"hit@1": 0.9, "hit@3": 1.0})
    gate = ragwhy.regress(means, ranked([1] * 9 + [2]))
    assert gate.passed and gate.metrics[0].low is None and "only means" in gate.notices[0]
    assert not ragwhy.regress(means, ranked([1] * 8 + [2] * 2)).passed
    assert not ragwhy.regress(means, altered(ranked([1] * 10), lambda row: {"error": "down"}, 5)).passed
    with pytest.raises(CannotCompare, match="no hit@1"):
        ragwhy.regress(means, scored([1.0]))


def test_the_assertion_lists_the_missed_questions():
    assert ragwhy.assert_no_regression(BASELINE, BASELINE).passed
    with pytest.raises(AssertionError, match="How much does the Team plan cost"):
        ragwhy.assert_no_regression(BASELINE, HEAD)
