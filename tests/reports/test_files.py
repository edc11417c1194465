from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

import ragwhy
from ragwhy import Row, Run
from ragwhy.reports import markdown
from tests.support import BASELINE, HEAD, cli, example, scored

HOSTILE = "<script>x</script> | ![a](http://e.test/i.png) @octocat #12 **b** `c` \x1b[2J\n::error::no"


def test_one_command_writes_every_report_and_each_leads_with_the_cause():
    reports = [part for name in ("a.md", "a.xml", "a.html") for part in ("--report", name)]
    assert cli("investigate", "--baseline", BASELINE, "--head", HEAD, "--trace", "t.json", *reports).exit_code == 1
    assert "no longer retrieved" in Path("a.md").read_text("utf-8").split("\n\n")[1]
    suite = ElementTree.parse("a.xml").find("testsuite")
    assert "no longer retrieved" in suite.find("testcase/failure").get("message")
    assert int(suite.get("failures")) == len(suite.findall("*/failure")) > 1
    assert cli("trace", "t.json", "--report", "b.html").exit_code == 0
    assert Path("b.html").read_bytes() == Path("a.html").read_bytes()


def test_an_unknown_extension_is_refused_before_any_work():
    with pytest.raises(ragwhy.SettingsError, match=r"\.md, \.html, \.xml or \.patch"):
        ragwhy.regress("absent", "absent", report=["report.pdf"])


def test_users_text_stays_text_and_the_comment_stays_small():
    def run(answer):
        return Run([Row(f"{HOSTILE} {n} " * 9, answer=answer, reference="Fine.", tags=[HOSTILE]) for n in range(500)])

    ragwhy.investigate(run("Fine."), run(HOSTILE), report=["a.md", "a.xml"])
    source = Path("a.md").read_text("utf-8")
    page = MarkdownIt().enable("table").render(source)
    assert len(source.encode()) < markdown.LIMIT and "&lt;script&gt;x&lt;/script&gt; | ![a]" in page
    assert not any(active in page for active in ("<script", "<img", "@octocat", "#12", "http://", "\x1b"))
    assert ElementTree.parse("a.xml").find("*/testcase/failure") is not None


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("Run `a --b <c> *d*` *now*.", "Run <code>a --b &lt;c&gt; *d*</code> *now*."),
        ("A lone ` and <b>", "A lone ` and &lt;b&gt;"),
        ("``<b>`` \\`<i>`", "``&lt;b&gt;`` \\<code>&lt;i&gt;</code>"),
    ],
)
def test_backticks_in_a_sentence_make_code_and_nothing_else(sentence, expected):
    assert MarkdownIt().render(markdown.prose(sentence)) == f"<p>{expected}</p>\n"


def test_hidden_text_reaches_no_report():
    names = ["a.md", "a.xml", "a.html"]
    ragwhy.investigate(BASELINE, HEAD, "test", report=names, hide_text=True)
    written = " ".join(Path(name).read_text("utf-8") for name in names)
    assert "missing documents" in written and "billing/" not in written
    assert not any(row.question[:20] in written or row.answer[:20] in written for row in example().rows)


def test_a_withheld_list_of_questions_leaves_no_remainder():
    ragwhy.regress(scored([0.9] * 60), scored([0.5] * 60), report=["a.xml"], hide_text=True)
    assert "and 10 more" not in Path("a.xml").read_text("utf-8")
