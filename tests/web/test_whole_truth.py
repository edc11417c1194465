"""The pages show nothing false and hide nothing that matters, at a desk and on a phone."""

import json
from pathlib import Path

import pytest
from msgspec.structs import replace

import ragwhy
from ragwhy import Row, Run
from ragwhy.web import verdicts
from tests.browser import page  # noqa: F401
from tests.support import BASELINE, HEAD
from tests.web.steps import follow, press, send

# ruff: noqa: F811
DESK, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 844}


@pytest.fixture(params=[DESK, PHONE], ids=["desk", "phone"])
def visit(request, page, client, monkeypatch):
    monkeypatch.setattr(verdicts, "PATIENCE", float("inf"))
    page.set_viewport_size(request.param)

    def go(path="/"):
        page.goto(f"{client.base_url}{path}")
        return page.inner_text("main")

    return go


def record(store, *runs):
    """Store the runs, with the first as the baseline. A number stands for a run with that mean."""
    for run in runs:
        store.add(Run([], means={"mrr": run}) if isinstance(run, float) else run)
    store.tag("1")


def badges(page):
    return page.locator(".runs .badge").all_inner_texts()


@pytest.mark.parametrize("reworded", [[], [Row("Is this worded anew?", answer="Yes.")]], ids=["retired", "reworded"])
def test_runs_that_lack_a_question_are_named_and_compared_on_the_rest(page, visit, store, reworded):
    run = ragwhy.load(BASELINE)
    record(store, run, replace(run, rows=run.rows[1:] + reworded))
    assert "run 2 lacks 1 of" in visit()
    assert "--" not in follow(page, page.get_by_text("no verdict", exact=True))
    press(page, "Compare the shared questions", "link")
    assert "PASS" in page.inner_text("h1")


def test_a_red_point_of_a_slow_decline_opens_its_failure(page, visit, store, client):
    record(store, *(0.9 - step * 0.008 for step in range(12)))
    assert client.get("/api/compare?baseline=11&head=12").json()["passed"]
    visit()
    follow(page, page.locator("circle.fail").first)
    assert "FAIL" in page.inner_text("h1") and "baseline=1&" in page.url


def test_each_run_has_its_verdict_and_the_newest_needs_no_scrolling(page, visit, store):
    good = ragwhy.evaluate(BASELINE)
    outage = replace(good, rows=[replace(row, error="503") if i % 4 else row for i, row in enumerate(good.rows)])
    record(store, good, outage, good, ragwhy.evaluate(HEAD))
    assert f"Run 4 · {HEAD.name}" in visit()
    assert badges(page) == ["FAIL", "PASS", "FAIL", "baseline"]
    assert page.locator(".runs .badge").first.bounding_box()["y"] < page.viewport_size["height"] / 2
    follow(page, page.locator(".runs .badge").first)
    assert page.locator(".cause").count()


def test_a_run_is_not_compared_with_itself(page, visit, store, client):
    record(store, 0.9, 0.5)
    visit()
    press(page, "Make baseline: run 2")
    assert "run 1 → run 2" in press(page, "Investigate")
    assert "Choose another run" in visit("/investigate?head=2")
    assert client.get("/api/compare?head=2").json()["passed"]


def test_failed_calls_sort_first_and_a_row_shows_its_labels_and_reasons(page, visit, store):
    low = Row("low", scores={"faithfulness": 0}, relevant_ids={"plans.md": 1}, reasons={"faithfulness": "Invented."})
    record(store, Run([Row("unscored"), Row("high", scores={"faithfulness": 1}), low, Row("down", error="503")]))
    visit("/runs/1")
    page.select_option("[name=worst]", "faithfulness")
    press(page, "Sort")
    assert page.locator("summary bdi").all_inner_texts() == ["down", "low", "high", "unscored"]
    page.get_by_text("low", exact=True).click()
    assert all(text in page.inner_text("details[open]") for text in ("Expected documents", "plans.md", "Invented."))


def test_a_file_with_two_providers_offers_each(page, visit, store):
    visit()
    assert "#" not in send(page, "two.csv", "question,answer,provider\nWho?,Ann,openai:gpt\nWho?,Bob,local/llama\n")
    for provider, answer in (("local/llama", "Bob"), ("openai:gpt", "Ann")):
        page.get_by_label("Pipeline").select_option(provider)
        assert f"two.csv#{provider}" in press(page, "Read the file again")
        assert store.find(str(store.entries()[0].id)).rows[0].answer == answer


def test_choosing_columns_again_keeps_the_choices_and_the_earlier_run(page, visit, store):
    visit()
    told = send(page, "odd.csv", "question,bar,my baz\nWho wrote it?,Ann wrote it.,Ann\n")
    assert "bar, my baz" in told and "--run" not in told
    field = page.get_by_label("--map")
    for more, outcome in (("answer=bar", "Run 1"), (" 'reference=my baz", "Not stored"), ("'", "Run 2")):
        field.fill(field.input_value() + more)
        press(page, "Read the file again")
        assert outcome in page.inner_text(".done")
    assert [(row.answer, row.reference) for name in "12" for row in store.find(name).rows] == [
        ("Ann wrote it.", None),
        ("Ann wrote it.", "Ann"),
    ]


def test_verdicts_follow_the_rules_and_the_baseline(page, visit, store):
    record(store, 0.9, 0.7, 0.7)
    for rules, verdict in (("", "FAIL"), ("threshold = 0.5", "PASS"), ("oops", "no verdict"), ("", "FAIL")):
        Path("ragwhy.toml").write_text(rules)
        visit()
        assert badges(page) == [verdict, verdict, "baseline"]
    assert "Against run 2" in press(page, "Make baseline: run 2")
    assert badges(page) == ["PASS", "baseline", "PASS"]


def test_verdicts_follow_the_golden_set(client, store):
    record(store, *(Run([Row(f"q{i}", context_ids=[name]) for i in range(20)]) for name in "ab"))
    Path("ragwhy.toml").write_text('golden = "golden.jsonl"')
    for name, verdict in (("a", ">FAIL<"), ("b", ">PASS<")):
        rows = (json.dumps({"question": f"q{i}", "relevant_ids": [name]}) for i in range(20))
        Path("golden.jsonl").write_text("\n".join(rows))
        assert verdict in client.get("/").text


def test_a_page_out_of_time_checks_the_newest_run_and_offers_the_rest(page, visit, store, monkeypatch):
    monkeypatch.setattr(verdicts, "PATIENCE", -1)
    record(store, 0.9, 0.5, 0.9, 0.5)
    visit()
    assert badges(page) == ["FAIL", "not checked", "not checked", "baseline"]
    press(page, "Check 2 more runs", "link")
    assert badges(page) == ["FAIL", "PASS", "FAIL", "baseline"]


def test_a_run_is_named_as_the_table_shows_it_and_its_page_acts_on_it(page, visit, store):
    record(store, 0.9, 0.5, 0.9)
    visit()
    page.get_by_label("Head").fill("Run 2")
    assert "run 1 → run 2" in press(page, "Investigate")
    for link, runs in (("the baseline, run 1", "run 1 → run 3"), ("run 2", "run 2 → run 3")):
        visit("/runs/3")
        assert runs in press(page, f"Investigate against {link}", "link")
    visit("/runs/3")
    assert "The baseline is Run 3" in press(page, "Make baseline")


def test_a_label_wins_over_a_title_and_an_id_over_both(store):
    record(store, *(Run([Row("q")], label=label) for label in (None, "Run 1", "1")))
    assert [store.entry(name).id for name in ("1", "Run 1", "run 1", "Run 3 · 1")] == [1, 2, 1, 3]


def test_a_skipped_trace_is_named(visit):
    Path("traces").mkdir()
    Path("traces/cut-off.json").write_text("{")
    assert "cut-off.json" in visit("/traces")


def test_touch_targets_are_large_enough(page, client, store):
    record(store, Run([Row("q", scores={"mrr": 1})]), Run([Row("q")]), Run([Row("q")]))
    page.set_viewport_size(PHONE)
    for path in ("/", "/runs/3"):
        page.goto(f"{client.base_url}{path}")
        targets = page.locator(":is(nav a, table a, .button, button, input, select, summary):visible").all()
        assert min(min(box["width"], box["height"]) for box in (target.bounding_box() for target in targets)) >= 44
