"""The table of questions and each question's detail say what the runs hold, in a browser."""

import pytest
from msgspec.structs import replace

from ragwhy import Row, Run
from ragwhy.api import review
from ragwhy.reports import questions
from tests.reports.test_page import browser, listed, show, trace  # noqa: F401
from tests.support import altered, example, scored

ROW = Row("Which?", answer="This.", contexts=["Refunds take five days."], context_ids=["billing/refunds.md"])
POLICY = " ".join(f"Point {n} of the policy applies to every plan." for n in range(120))


@pytest.fixture
def compare(show):  # noqa: F811
    """Opens the page of two lists of rows, and its first question."""

    def open_first(before, after):
        tab = show(review(Run(before), Run(after), explain=False))
        tab.click(".open")
        return tab

    return open_first


def texts(tab, selector):
    return tab.locator(selector).all_inner_texts()


def matches(tab, query):
    tab.fill("#search", query)
    return tab.locator(".open").count()


@pytest.mark.parametrize("room", [0, 1000])
def test_a_passage_under_a_new_id_shows_it_marked(compare, monkeypatch, room):
    monkeypatch.setattr(questions, "TOTAL_CHARACTERS", room)
    tab = compare([ROW], [replace(ROW, context_ids=["archive/billing/refunds.md"])])
    assert texts(tab, ".passages b") == ["1. billing/refunds.md", "1. archive/billing/refunds.md"]
    assert (texts(tab, "ins"), texts(tab, ".passages .badge")) == (["archive/"], ["id changed"] * 2)


def test_after_a_reindex_each_run_shows_its_own_ids(compare):
    before = [replace(ROW, id=str(n), contexts=[f"Plan {n} costs ${n}."], context_ids=[f"old-{n}"]) for n in range(6)]
    tab = compare(before, [replace(row, answer="That.", context_ids=[f"new-{row.id}"]) for row in reversed(before)])
    assert texts(tab, ".passages b") == ["1. old-0", "1. new-0"]
    assert texts(tab, ".passages .badge") == ["id changed"] * 2


def test_one_text_in_two_documents_keeps_both_ids(compare):
    twice = replace(ROW, contexts=ROW.contexts * 2, context_ids=["a.md", "b.md"])
    tab = compare([twice], [replace(ROW, context_ids=["a.md"])])
    assert texts(tab, ".passages b") == ["1. a.md", "2. b.md", "1. a.md"]
    assert texts(tab, ".passages .badge") == ["lost"]


@pytest.mark.parametrize("middle", [POLICY, POLICY.replace(".", "")], ids=["sentences", "no stops"])
@pytest.mark.parametrize("field", ["answer", "contexts"])
def test_long_texts_show_every_change_and_no_other(compare, field, middle):
    versions = [f"{word}, {middle} Refunds take {days} days." for word, days in (("Yes", 5), ("Well", 45))]
    tab = compare(*([replace(ROW, **{field: text if field == "answer" else [text]})] for text in versions))
    assert (texts(tab, "del"), texts(tab, "ins")) == (["Yes", "5"], ["Well", "45"])


def test_rewritten_answers_keep_their_ends_and_mark_no_word_that_may_be_in_the_cut(compare):
    rewritten = POLICY.replace("Point", "Paragraph") + " It costs $99."
    tab = compare([replace(ROW, answer=POLICY)], [replace(ROW, answer=rewritten)])
    assert "more characters" in tab.inner_text(".detail") and "It costs $99." in tab.inner_text(".detail")
    assert not texts(tab, "del, ins")


def test_rows_with_one_question_show_what_tells_them_apart(compare):
    history = [{"role": "user", "content": "The Team plan?"}, {"role": "assistant", "content": "It is <b>ours</b>."}]
    inputs = [{"history": history}, {"tenant": "acme"}, {}, {}]
    rows = [replace(ROW, id=f"r{n}", inputs=each, reference=f"Fact {n}") for n, each in enumerate(inputs)]
    tab = compare(rows, rows)
    assert texts(tab, "#rows .note") == ['after "The Team plan?"', "tenant=acme", "r2", "r3"]
    assert texts(tab, ".fields p") == ["user: The Team plan?\nassistant: It is <b>ours</b>."]
    assert matches(tab, "acme") == 1


def test_an_input_that_changed_is_marked(compare):
    tab = compare(*([replace(ROW, id="r", inputs={"tenant": name})] for name in ("acme", "globex")))
    assert texts(tab, ".fields :is(del, ins)") == ["acme", "globex"]


def test_search_finds_the_questions_of_a_document_that_the_cause_names(show, trace):  # noqa: F811
    name = trace.details.charts["missing_documents"].bars[0][0]
    assert matches(show(trace), name) == sum(name in row.context_ids for row in example().rows) > 0


@pytest.mark.parametrize(
    ("question", "query"), [("كَيْفَ أَسْتَرِدُّ المَـالَ؟", "كيف استرد المال"), ("Größe des Cafés?", "grosse cafes")]
)
def test_search_ignores_marks(compare, question, query):
    rows = [replace(ROW, question=question), ROW]
    assert matches(compare(rows, rows), query) == 1


def test_the_largest_move_sorts_by_size(compare):
    tab = compare(scored([0.9, 0.5, 0.6, 0.1]).rows, scored([0.1, 0.3, 0.0, 0.5]).rows)
    tab.click("#moved")
    assert texts(tab, ".open") == [f"question {n}" for n in (0, 2, 1, 3)]


@pytest.mark.parametrize(("error", "shown"), [("timed out", "since the call failed"), (None, "Not recorded")])
def test_passages_that_are_not_known_are_not_lost(compare, error, shown):
    other = replace(ROW, question="Why?")
    tab = compare([ROW, other], [replace(ROW, contexts=None, context_ids=None, error=error), other])
    assert shown in tab.inner_text(".detail")
    assert (texts(tab, ".passages b"), texts(tab, ".passages .badge")) == (["1. billing/refunds.md"], [])


def test_joined_passages_are_shown_apart_and_found_by_their_opening(show):  # noqa: F811
    def joined(row):
        return {"contexts": ["\n\n".join(row.contexts)], "context_ids": None, "relevant_ids": None}

    found = review(altered(example(), joined), altered(example("head"), joined), explain=True)
    tab = show(found)
    tab.click(".open")
    before, after = (
        next(row for row in example(run).rows if row.question == tab.inner_text(".open"))
        for run in ("baseline", "head")
    )
    assert texts(tab, ".passages p") == before.contexts + after.contexts
    assert texts(tab, ".passages li.lost p") == [text for text in before.contexts if text not in after.contexts]
    name, times, _ = found.details.charts["missing_documents"].bars[0]
    assert matches(tab, name) >= times


def test_ids_that_do_not_match_the_passages_are_listed_apart(compare):
    tab = compare(*([replace(ROW, context_ids=["a.md", name])] for name in ("b.md", "c.md")))
    assert texts(tab, ".fields p") == ["a.md, b.md", "a.md, c.md"]


def test_no_select_is_cut_and_a_finger_can_hit_each_control(show, trace):  # noqa: F811
    tab = show(trace)
    tab.set_viewport_size({"width": 1280, "height": 800})
    is_whole = "s => { const width = s.offsetWidth; s.style.flex = 'none'; return s.offsetWidth <= width }"
    assert all(select.evaluate(is_whole) for select in tab.locator(".filters select").all())
    tab.set_viewport_size({"width": 390, "height": 844})
    assert listed(tab) > 20
    heights = tab.locator("#questions :is(input, select, tr, .pager button)").evaluate_all(
        "a => a.map(c => c.offsetHeight)"
    )
    assert min(heights) >= 44


def test_inputs_that_one_run_did_not_record_are_no_change_and_keep_their_secrets(compare):
    key = "sk-proj-" + "Zq8x7Lm2Vb9Kd4Tr" * 3
    tab = compare([replace(ROW, inputs={"note": f"{'a ' * 140}{key}{' b' * 900}"})], [ROW])
    assert texts(tab, ".fields h3") == ["Note"]
    assert key[8:18] not in tab.content()
