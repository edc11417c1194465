"""The line behind a cause, in every view."""

from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from msgspec import structs

from ragwhy.api import review
from ragwhy.evidence.results import Experiment, Suspect
from ragwhy.investigator.results import Fix, Replay
from ragwhy.reports import markdown, pointers, wording
from tests.support import BASELINE, HEAD, cli

PROOF = "undoing it alone restores 15 of the 16 (4 runs)"
GUILTY = Suspect(
    file="app/ingest.py", start=18, end=18, hunk=1, reason="it names PUBLIC", removed=["    keep_all()"],
    added=["    if folder in PUBLIC:", "        keep()"],
)  # fmt: skip

WITH_PATCH = SimpleNamespace(patch="a fix.patch", apply=None, fix=None)


def documents(count, **fields):
    return [Suspect(file=f"docs/{n}.md", start=1, end=9, hunk=n + 2, action="added", **fields) for n in range(count)]


@pytest.fixture
def trace():
    trace = review(BASELINE, HEAD, explain=True)
    cause = trace.result.causes[0]
    cause.suspects = [structs.replace(GUILTY, status="confirmed"), *documents(5)]
    cause.experiment = Experiment("confirmed", PROOF)
    trace.result.patch, trace.result.replay = "fix.patch", Replay(findings=["It passes."], budget=30, runs=4, calls=64)
    return trace


def views(trace, *flags):
    trace.save(Path("t.json"))
    names = ["a.md", "a.html", "a.xml"]
    shown = cli("trace", "t.json").stdout
    assert cli("trace", "t.json", *(f"--report={name}" for name in names), *flags).exit_code == 0
    return shown, [Path(name).read_text("utf-8") for name in names]


def said(cause):
    return [f"{line.label}: {line.code}{line.text}" for line in pointers.for_cause(cause, WITH_PATCH)]


def test_every_view_has_the_confirmed_line_its_diff_and_the_fix(trace):
    shown, reports = views(trace)
    for view in (shown, *reports):
        assert all(part in view for part in ("app/ingest.py:18", "- keep_all()", "+     keep()", "git apply fix.patch"))
        assert view.count(PROOF) == 1 and "docs/0.md" not in view
    assert "(4 of 30 runs)" in shown


def test_hidden_text_keeps_the_place_and_drops_the_hunk_and_the_reason(trace):
    trace.result.causes[0].suspects[1] = structs.replace(GUILTY, status="confirmed", hunk=9)
    for report in views(trace, "--hide-text")[1]:
        assert "app/ingest.py:18" in report and "git apply fix.patch" in report
        assert "PUBLIC" not in report and "keep_all" not in report


PATCH = "--- a/app/ingest.py\n+++ b/app/ingest.py\n@@ -18 +18 @@\n-skip_most()\n+skip_drafts()\n"


@pytest.mark.parametrize("kind", ["written", "value", "reversal"])
@pytest.mark.parametrize("patch", ["fix.patch", None])
def test_every_view_says_what_the_fix_is_and_shows_a_new_one(trace, kind, patch):
    trace.result.fix, trace.result.patch = Fix(kind, "It still skips drafts.", PATCH), patch
    shown, (comment, page, junit) = views(trace)
    assert "It still skips drafts." in page and "+skip_drafts()" in page and "git apply fix.patch" in page
    for view in (shown, comment, junit, wording.plain_text(trace.result)):
        assert "It still skips drafts." in view and ("+ skip_drafts()" in view) == (kind != "reversal")
        assert ("--report fix.patch" in view) == (not patch)
    assert ("Fix: git apply fix.patch\n    It still" if patch else "Fix: It still") in shown
    assert PATCH in [token.content for token in MarkdownIt().parse(comment)]


def test_hidden_text_keeps_only_the_kind_of_the_fix(trace):
    trace.result.fix = Fix("written", "It still skips drafts.", PATCH)
    for report in views(trace, "--hide-text")[1]:
        assert "A model wrote this patch" in report and "drafts" not in report


@pytest.mark.parametrize("line", [" ```\n <img src=x>", "+\x1b[2J<img src=x>", " ::error::no"])
def test_a_fix_stays_text(trace, line):
    trace.result.fix = Fix("written", "<img src=x>\n::error::no", f"{PATCH}{line}\n")
    shown, (comment, page, junit) = views(trace)
    assert "<img" not in MarkdownIt().render(comment) + page
    for view in (shown, comment, junit):
        assert "\x1b" not in view and not any(line.lstrip().startswith("::") for line in view.splitlines())


def test_without_proof_the_next_two_follow_and_no_fix_is_offered(trace):
    cause = structs.replace(trace.result.causes[0], suspects=[GUILTY, *documents(5)], experiment=None)
    assert said(cause) == [
        "Line: app/ingest.py:18, suspected: it names PUBLIC",
        "Or: docs/0.md:1-9 (file added), suspected",
        "Or: docs/1.md:1-9 (file added), suspected",
    ]


@pytest.mark.parametrize(
    ("suspects", "lines"),
    [
        (
            documents(40, group=2),
            [f"Line: docs/0.md:1-9 (file added) and 39 more hunks, in 40 files, confirmed: {PROOF}"],
        ),
        (
            documents(2, group=2),
            [f"Line: docs/0.md:1-9 (file added), confirmed: {PROOF}", "And: docs/1.md:1-9 (file added), confirmed"],
        ),
    ],
)
def test_many_hunks_of_one_fault_are_folded_and_a_few_are_not(trace, suspects, lines):
    cause = trace.result.causes[0]
    cause.suspects = [structs.replace(suspect, status="confirmed") for suspect in suspects]
    assert said(cause) == [*lines, "Fix: git apply 'a fix.patch'"]


def test_a_long_line_is_shown_where_it_differs(trace):
    cause = trace.result.causes[0]
    cause.suspects = [structs.replace(GUILTY, removed=["word " * 90 + "7 days"], added=["word " * 90 + "9 days"])]
    assert [line[-6:] for line in pointers.for_cause(cause, WITH_PATCH)[0].diff] == ["7 days", "9 days"]


def test_a_hunk_and_its_file_name_stay_text(trace):
    hostile = "`` <img src=x>\n```\n<img src=x> \x1b[2J\n::error::no`"
    trace.result.causes[0].suspects = [structs.replace(GUILTY, file=hostile, reason=hostile, added=[hostile, "```"])]
    shown, (comment, page, junit) = views(trace)
    assert "<img" not in MarkdownIt().render(markdown.render(trace.result)) + page
    assert "<img src=x>" in ElementTree.fromstring(junit).find("*/testcase/failure").text
    for view in (shown, comment, junit):
        assert "\x1b" not in view and not any(line.lstrip().startswith("::") for line in view.splitlines())
