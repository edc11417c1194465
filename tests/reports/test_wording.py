import pytest
from msgspec import structs

import ragwhy
from ragwhy.reports import markdown, wording
from tests.support import BASELINE, EXAMPLES, HEAD, altered, cli, example

HARMLESS = EXAMPLES / "head-harmless.jsonl"


@pytest.fixture(scope="module")
def found():
    return ragwhy.investigate(BASELINE, HEAD)


@pytest.mark.parametrize("command", ["regress", "investigate"])
@pytest.mark.parametrize(("head", "most"), [(HEAD, 30), (EXAMPLES / "head-truncated.jsonl", 30), (HARMLESS, 8)])
def test_a_report_fits_a_screen_and_verbose_has_the_rest(command, head, most, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    arguments = (command, "--baseline", BASELINE, "--head", head)
    brief = cli(*arguments).stdout
    assert brief.startswith(("PASS", "FAIL")) and len(brief.splitlines()) <= most
    assert "retrieved_any" not in brief and "retrieved_any" in cli(*arguments, "--verbose").stdout


@pytest.mark.parametrize(
    ("kind", "words"),
    [("judge_drift", "judge changed"), ("golden_set_changed", "golden set"), ("errors", "calls fail")],
)
def test_the_headline_names_a_cause_outside_quality(found, kind, words):
    cause = structs.replace(found.causes[0], kind=kind)
    alone, beside = (wording.headline(found.gate, causes) for causes in ([cause], [*found.causes, cause]))
    assert words in alone and "answers" not in alone
    assert words in beside and "retrieval fell" in beside


def test_a_cause_counts_the_same_questions_as_the_verdict(found):
    cause = structs.replace(found.causes[0], questions=[found.gate.hurt[0].id, "one that the gate does not count"])
    assert f"1 of the {len(found.gate.hurt)} questions" in wording.accounts_for(cause, found.gate)
    assert wording.tally(found.gate).startswith(f"{len(found.gate.hurt)} of ")


def test_every_failed_metric_is_given_its_rule(found):
    lines = wording.rules(found.gate)
    failed = [metric for metric in found.gate.metrics if metric.status == "fail"]
    assert failed and all(any(m.name in line and m.reason in line for line in lines) for m in failed)


def test_a_passing_comment_gives_both_sides():
    assert "0 of 64 questions got worse, and 1 got better" in markdown.render(ragwhy.investigate(BASELINE, HARMLESS))


def test_a_tag_on_every_row_gets_no_line():
    runs = (altered(example(name), lambda row: {"tags": [*row.tags, "all"]}) for name in ("baseline", "head"))
    tags = [change.tag for change in wording.worst_slices(ragwhy.regress(*runs))]
    assert "billing" in tags and "all" not in tags
