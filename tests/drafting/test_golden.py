import json
import os
import signal
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ragwhy
from ragwhy.drafting.documents import read_documents
from ragwhy.drafting.excerpts import LONGEST, locate, spread
from tests.servers import completion
from tests.support import cli

MODEL = "openai-chat:gpt-4o-mini"
COMMAND = ("golden", "docs", "--model", MODEL)


def write(files):
    for name, content in files.items():
        path = Path("docs", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())


def corpus(size=12):
    write(
        {
            f"{['billing', 'files', 'team'][i % 3]}/plan{i}.md": (
                f"# Plan {i}\nPlan {i} costs **{i + 100}** euros a month.\nPlan {i} holds {i + 200} files at most.\n"
            )
            for i in range(size)
        }
    )


def task(request):
    prompt = next(message["content"] for message in request.body["messages"] if message["role"] == "user")
    fields = request.body["tools"][0]["function"]["parameters"]["properties"]
    return json.JSONDecoder().raw_decode(prompt)[0], fields


def writer(request, **changed):
    """Asks about each line in turn, and copies it without its emphasis."""
    given, fields = task(request)
    if "answered" in fields:
        return completion(answered=False)
    lines = given["text"].replace("*", "").splitlines()[1:][len(given.get("already_asked", [])) :]
    if "passage" not in fields:
        return completion(question=f"Is there a discount on {given['document']}?")
    line = lines[0] if lines else ""
    return completion(**{"passage": line, "question": line and f"Why: {line}?", "reference": line} | changed)


def saved():
    return ragwhy.load("golden.jsonl").rows


def test_a_draft_covers_the_corpus_and_scores_a_pipeline(provider):
    corpus(), provider(writer)
    result = cli(*COMMAND, "--count", 20)
    assert result.exit_code == 0, result.stderr
    answerable = [row for row in saved() if row.answerable]
    assert len({row.question for row in saved()}) == 20 and len(answerable) == 18
    assert len({name for row in answerable for name in row.relevant_ids}) == 12
    for row in answerable:
        (name,) = row.relevant_ids
        assert row.relevant_passages[0] in Path("docs", name).read_text()
        assert row.tags == [name.split("/")[0], "model-written"]
    answers = [
        {"question": row.question, "answer": row.reference or "I don't know.", "contexts": row.relevant_passages or []}
        for row in saved()
    ]
    Path("run.json").write_text(json.dumps(answers))
    means = json.loads(cli("eval", "run.json", "--golden", "golden.jsonl", "--json").stdout)["means"]
    assert means["hit@1"] == means["declined_unanswerable"] == 1


@pytest.mark.parametrize(
    "fault",
    [
        {"passage": "Plan 0 costs nothing at all."},
        {"passage": "Plan 0"},
        {"reference": "Plan 0 costs 999 euros a month."},
        {"reference": "Ask your administrator."},
        {"reference": ""},
        {"question": "Сколько стоит тариф?"},
    ],
)
def test_a_row_that_the_document_does_not_bear_out_is_dropped(provider, fault):
    corpus(3), provider(lambda request: writer(request, **fault if "plan0" in task(request)[0]["document"] else {}))
    result = cli(*COMMAND, "--count", 3)
    assert result.exit_code == 0 and len(saved()) == 3
    assert not any("billing/plan0.md" in row.relevant_ids for row in saved())


def test_duplicates_are_dropped_and_the_shortfall_is_named(provider):
    corpus(), provider(lambda request: writer(request, question="What does it cost?"))
    result = cli(*COMMAND, "--count", 4)
    assert len(saved()) == 1 and "Only 1 of 4" in result.stderr


def test_a_question_that_another_document_answers_is_not_called_unanswerable(provider):
    def reply(request):
        given, fields = task(request)
        if "answered" in fields:
            return completion(answered=any("zebras" in text for text in given["texts"]))
        return writer(request) if "passage" in fields else completion(question="Are zebras allowed?")

    corpus(), write({"pets.md": "# Pets\nNo zebras are allowed in the office."}), provider(reply)
    rows = ragwhy.draft_golden("docs", MODEL, count=10).rows
    assert len(rows) == 9 and all(row.answerable for row in rows)


def test_only_documents_are_sent_and_the_rest_is_named(provider):
    secret = "Zx81Qm42Lp07Tr55"
    left_out = {
        ".env": f"one two three four {secret}",
        ".private/notes.md": f"# Notes\nOur merger is called {secret}.",
        "api_keys.txt": f"for the live system {secret}",
        "logo.png": b"\x89PNG\0",
        "dump.txt": b"one two three four\0" + secret.encode(),
    }
    write(left_out | {"setup.md": f"# Setup\nSet api_key={secret} in the file."})
    write({"passwords.md": "# Passwords\nA password lasts ninety days."})
    Path("outside.md").write_text(f"# Out\nThe code word is {secret}.")
    Path("docs/link.md").symlink_to("../outside.md")
    server = provider(writer)
    result = cli(*COMMAND, "--count", 2)
    assert [row.reference for row in saved()] == ["A password lasts ninety days."]
    assert secret not in json.dumps([request.body for request in server.requests]) + result.output
    assert all(name.split("/")[0] in result.stderr for name in [*left_out, "link.md", "setup.md"])


def test_pages_and_utf16_are_read_as_text():
    page = "<style>p{}</style><h1>Refunds</h1><p>They take <b>7</b>&nbsp;days.</p><script>x()</script>"
    write({"a.html": page, "b.txt": "Rückzahlungen dauern sieben Tage.".encode("utf-16")})
    expected = {"a.html": "Refunds\n\nThey take 7 days.", "b.txt": "Rückzahlungen dauern sieben Tage."}
    assert read_documents(Path("docs")) == expected


@pytest.mark.parametrize("stop", ["outage", "interrupt", "budget"])
@pytest.mark.usefixtures("default_signals")
def test_a_rerun_pays_only_for_what_is_missing(provider, stop):
    def reply(request):
        if len(server.requests) == 5 and stop == "interrupt":
            os.kill(os.getpid(), signal.SIGINT)
        return (401, {"error": "expired"}) if len(server.requests) == 5 and stop != "budget" else writer(request)

    corpus()
    server = provider(reply)
    result = cli(*COMMAND, "--count", 10, "--concurrency", 1, *["--max-tokens", 4400] * (stop == "budget"))
    assert result.exit_code == 2 and "a rerun resumes" in result.stderr and not Path("golden.jsonl").exists()
    before = len(server.requests)
    assert cli(*COMMAND, "--count", 10).exit_code == 0
    assert len(server.requests) - before == 11 - 4
    assert saved() == ragwhy.draft_golden("docs", MODEL, count=10, home="fresh").rows


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((*COMMAND, "-o", "mine.jsonl"), "never overwritten"),
        ((*COMMAND, "-o", "set.csv"), "set.jsonl"),
        ((*COMMAND, "--count", 0), "--count"),
        (("golden", "docs"), "--model"),
        (("golden", "docs", "--model", "nobody:x"), "Cannot use"),
        (("golden", "nowhere", "--model", MODEL), "not a folder"),
    ],
)
def test_bad_input_costs_nothing(provider, arguments, message):
    corpus(), Path("mine.jsonl").write_text("mine")
    server, result = provider(writer), cli(*arguments)
    assert result.exit_code == 2 and message in result.stderr
    assert not server.requests and Path("mine.jsonl").read_text() == "mine"


def test_every_folder_comes_first_and_then_every_document():
    documents = {f"big/{i}.md": f"Fact {i}." for i in range(20)} | {"small/a.md": "A.", "book.md": "Words. " * 9000}
    order = spread(documents)
    assert {excerpt.folder for excerpt in order[:3]} == {"big", "small", ""}
    assert {excerpt.document for excerpt in order[:22]} == set(documents)
    assert order == spread(dict(reversed(documents.items())))


@given(st.lists(st.sampled_from(["word " * 90, "字" * 700, ". ", "\n\n", "\n# Title"]), max_size=30))
def test_excerpts_lose_no_text(pieces):
    text = "Start " + "".join(pieces)
    excerpts = [excerpt.text for excerpt in spread({"a.md": text})]
    assert all(excerpt in text and len(excerpt) <= LONGEST for excerpt in excerpts)
    assert sorted("".join("".join(excerpts).split())) == sorted("".join(text.split()))


def test_a_quote_is_given_in_the_documents_own_form():
    assert locate('the "Große" plan', "Buy the\n„**Große**“ plan now") == "the\n„**Große**“ plan"
    assert locate("the small plan", "Buy the big plan") is None
