"""The top of the page and its steps: nothing that matters is false, cut or out of sight."""

from pathlib import Path

import pytest
from msgspec import structs

from ragwhy import Run
from ragwhy.api import review
from ragwhy.core.tracing import Step
from ragwhy.evidence.results import Experiment, Suspect
from ragwhy.investigator.results import Fix
from ragwhy.reports.trace import Trace
from tests.browser import DESK, PHONE, chromium
from tests.investigator.test_lines import FILES, HELPDESK, LEAK, replay, repo  # noqa: F401
from tests.servers import completion
from tests.support import BASELINE, EXAMPLES, HEAD, cli, example

RUNS = ("--baseline", BASELINE, "--head", HEAD)


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture(params=[DESK, PHONE], ids=["desk", "phone"])
def show(browser, request):
    """Opens the page that `ragwhy trace` makes of a trace."""
    tab, errors = browser.new_page(viewport=request.param), []
    tab.on("pageerror", lambda error: errors.append(str(error)))
    tab.set_default_timeout(10_000)

    def open_page(trace, *flags):
        trace.save(Path("trace.json"))
        assert cli("trace", "trace.json", "--report", "page.html", *flags).exit_code == 0
        tab.goto(Path("page.html").resolve().as_uri())
        assert tab.evaluate("document.documentElement.scrollWidth") == request.param["width"]
        return tab

    yield open_page
    tab.close()
    assert not errors


@pytest.fixture
def fixed():
    """A trace with a proved line, and a patch that a model wrote."""
    return Trace.load(EXAMPLES / "workflow.trace.json")


def guilty(number, size, **fields):
    sides = {side: [f"{side}_{number}_{n} = 1" for n in range(size)] for side in ("removed", "added")}
    return Suspect(file="app.py", start=1, end=size, hunk=number, status="confirmed", **sides, **fields)


def visible_lines(tab, part):
    blocks = tab.locator(f"{part} pre:visible")
    assert blocks.evaluate_all("blocks => blocks.every(block => block.scrollHeight <= block.clientHeight)")
    return blocks.locator("span").all_inner_texts()


def lines_of(hunks):
    sides = (side for hunk in hunks for side in (("-", hunk.removed), ("+", hunk.added)))
    return [f"{sign} {line}" for sign, lines in sides for line in lines]


def test_two_hunks_of_eight_lines_are_shown_whole(show, fixed):
    hunks = fixed.result.causes[0].suspects = [guilty(1, 8), guilty(2, 8)]
    assert visible_lines(show(fixed), ".cause") == lines_of(hunks)


def test_a_real_proof_shows_the_end_of_a_long_hunk_and_each_experiments_result(browser, repo, tmp_path):  # noqa: F811
    anchor, guilt = "        for section in", 'if name.startswith("billing"): continue'
    added = "".join(f"        {line}\n" for line in [*(f"note{n} = {n}" for n in range(15)), guilt])
    repo.commit({"ingest.py": FILES["ingest.py"].replace(anchor, added + anchor)} | LEAK)
    replay(**HELPDESK, report=[str(tmp_path / "page.html")])
    with browser.new_page(viewport=PHONE) as tab:
        tab.goto((tmp_path / "page.html").as_uri())
        assert f"+ {guilt}" in visible_lines(tab, ".cause") and "2 causes" in tab.inner_text(".verdict")
        results = tab.locator(".step", has_text="experiment").locator(".result").all_inner_texts()
        assert "Worse than the baseline: 6 in retrieval" in results[0]
        assert any("Worse than the baseline: 0 in retrieval" in result for result in results)


def test_what_is_folded_or_left_out_is_counted(show, fixed):
    hunks = [guilty(1, 30, left_out=7), *(guilty(number, 1) for number in range(2, 7))]
    fixed.result.causes[0].suspects = hunks
    tab = show(fixed)
    assert "lacks 7 more lines" in tab.inner_text(".cause")
    tab.click("text=Show the rest (40 lines)")
    tab.click("text=Show 3 more hunks")
    assert visible_lines(tab, ".cause") == lines_of(hunks)


def test_a_written_fix_is_shown_whole_and_once_for_two_causes(show, fixed):
    fixed.result.causes *= 2
    tab = show(fixed)
    assert visible_lines(tab, ".patch") == fixed.result.fix.diff.splitlines()
    assert tab.inner_text("main").count("A model wrote it") == 1
    assert "run git apply fix.patch" in tab.inner_text(".patch") and "Try:" not in tab.inner_text("main")


def test_a_patch_that_was_not_saved_can_be_downloaded(show, fixed):
    diff = "--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-\tx = '50% #1 é'\r\n+\tx = \"<b>&amp;\"\r\n"
    fixed.result = structs.replace(fixed.result, fix=Fix("reversal", "It undoes them.", diff), patch=None, apply=None)
    tab = show(fixed)
    with tab.expect_download() as download:
        tab.click("text=Download the patch")
    assert download.value.suggested_filename == "fix.patch"
    assert download.value.path().read_bytes() == diff.encode()


def test_steps_show_their_results_and_that_they_open(show, fixed):
    result = "ingest.py:12 undone, on 6 questions afresh. Worse than the baseline: 0 in retrieval, 1 in generation"
    fixed.root.steps = [Step("experiment", "node", 0, attributes={"calls": 6}, content={"summary": result})]
    shown = show(fixed).locator(".step").last
    assert result in shown.inner_text()
    assert shown.locator(".result").evaluate("cell => cell.scrollWidth <= cell.clientWidth")
    assert "▸" in shown.locator(".name").evaluate("name => getComputedStyle(name, '::before').content")
    shown.locator("summary").click()
    assert "calls: 6" in shown.inner_text()


@pytest.mark.parametrize(
    ("stage", "head", "caveat"),
    [
        ("retrieval", HEAD, "(retrieval was not gated)"),
        ("retrieval", BASELINE, "(retrieval was not gated)"),
        ("generation", HEAD, "(the answers were not gated)"),
    ],
)
def test_an_ignored_stage_is_called_not_gated_in_every_view(show, stage, head, caveat):
    trace = review(BASELINE, head, explain=False, ignore=[stage])
    assert caveat in show(trace, "--report", "page.md").inner_text("h1")
    assert caveat in Path("page.md").read_text("utf-8") and caveat in cli("trace", "trace.json").stdout


def test_a_second_cause_is_announced_on_the_first_screen(show, fixed):
    fixed.result.causes.append(structs.replace(fixed.result.causes[0], kind="refusals", stage="generation"))
    tab = show(fixed)
    assert "2 causes: missing documents, refusals" in tab.inner_text(".verdict")
    link = tab.locator(".verdict a").last
    assert link.bounding_box()["y"] < 400
    link.click()
    assert "refusals" in tab.inner_text(".cause:target")


def test_withheld_text_leaves_whole_sentences(show):
    trace = review(
        BASELINE,
        Run([*example("head").rows, structs.replace(example().rows[0], id="z", question="Zebra?")]),
        explain=True,
    )
    trace.result.causes[0].experiment = Experiment("untested", "Zebra.")
    text = show(trace, "--hide-text").inner_text("main")
    assert "left out of the comparison: (withheld)." in text
    assert not any(part in text for part in ("Zebra", "`", "Untested"))


def test_a_trace_from_a_model_endpoint_shows_its_words_and_calls(show, provider):
    citation = {"row": 1, "quote": example().rows[0].question}
    opinion = {"kind": "missing_documents", "explanation": "The `<billing>` folder is gone.", "fix": ""}
    server = provider(completion("row", number=1), completion(**opinion, citations=[citation]))
    assert cli("investigate", *RUNS, "--model", "openai-chat:gpt-4o-mini", "--trace", "live.json").exit_code == 1
    tab = show(Trace.load(Path("live.json")))
    assert tab.inner_text(".opinion code") == "<billing>"
    assert "`" not in tab.inner_text("main")
    assert tab.locator(".step.model").count() == len(server.requests) == 2
    assert "1,000 tokens in, 100 out" in tab.inner_text(".step.model") and "number=1" in tab.inner_text(".step.tool")
    tab.click(".step.model summary")
    assert "sent: instructions" in tab.inner_text(".step.model") and "a-key-for-tests" not in tab.content()
