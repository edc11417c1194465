import json
from pathlib import Path

import pytest

import ragwhy
from ragwhy import RagwhyError
from tests.servers import serving
from tests.support import BASELINE, HEAD, cli, example


def test_a_saved_run_is_whole_stable_and_gives_the_same_verdict():
    assert "hit@5" in cli("eval", BASELINE, "-o", "a.json", "--label", "main", "--commit", "abc").stdout
    first = Path("a.json").read_bytes()
    assert cli("eval", "a.json", "-o", "a.json").exit_code == 0 and Path("a.json").read_bytes() == first
    saved = ragwhy.load("a.json")
    assert (saved.label, saved.commit, saved.rows[0].scores["hit@5"]) == ("main", "abc", 1)
    assert len(first.splitlines()) > 64 and json.loads(first)["format_version"] == 3
    assert ragwhy.regress("a.json", HEAD).metrics == ragwhy.regress(BASELINE, HEAD).metrics


def test_the_source_is_not_overwritten_and_a_newer_format_is_refused():
    Path("mine.jsonl").write_bytes(BASELINE.read_bytes())
    with pytest.raises(RagwhyError, match="the source itself"):
        ragwhy.evaluate("mine.jsonl", "mine.jsonl")
    Path("future.json").write_text('{"format_version": 99, "rows": []}')
    with pytest.raises(RagwhyError, match="newer ragwhy"):
        ragwhy.load("future.json")


def test_a_sample_of_a_live_pipeline_pairs_with_a_saved_baseline(monkeypatch):
    known = {row.question: row for row in example().rows}

    def reply(request):
        row = known[request.body["question"]]
        return {"answer": row.answer, "retrieved_contexts": row.contexts, "retrieved_context_ids": row.context_ids}

    monkeypatch.setenv("SEARCH_PASS", "very-private")
    with serving(reply) as server:
        flags = ("--sut-url", server.url, "--sample", 9, "--set", "top_k=5", "--set", "login=env:SEARCH_PASS")
        assert cli("eval", BASELINE, "-o", "head.json", *flags).exit_code == 0
    assert ragwhy.load("head.json").settings == {"top_k": 5, "login": "env:SEARCH_PASS"}
    gate = ragwhy.regress(BASELINE, "head.json", sample=9)
    assert (gate.passed, gate.questions, len(server.requests)) == (True, 9, 9)


def test_a_golden_set_that_is_also_the_source_is_read_once():
    Path("golden.jsonl").write_text('{"question": "Why?", "answer": "Because."}')
    Path("once.py").write_text("def ask(question): return 'So.'")
    done = cli("eval", "golden.jsonl", "-o", "a.json", "--golden", "golden.jsonl", "--target", "once.py:ask")
    row = ragwhy.load("a.json").rows[0]
    assert (done.stderr.count("Read "), row.answer, row.reference) == (1, "So.", "Because.")
