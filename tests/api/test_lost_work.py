import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import ragwhy
from ragwhy import Row, Run
from tests.servers import serving
from tests.support import BASELINE, HEAD, cli

PIPELINE = """
import os, signal, time
class Refusal(Exception):
    status_code = 401
def ask(question, top_k=5):
    with open("calls.txt", "a+") as calls:
        calls.seek(0)
        stop = os.environ.get("STOP") if len(calls.readlines()) >= int(os.environ.get("AFTER", 3)) else None
        if stop == "401":
            raise Refusal("expired")
        if stop:
            os.kill(os.getppid(), getattr(signal, stop))
            time.sleep(60)
        calls.write("call\\n")
    return {"answer": f"It is {question}", "contexts": [question]}
"""
CHECKED = 3  # This many kept answers are asked again before the rest are trusted.
EVAL = ("eval", "golden.jsonl", "--target", "rag.py:ask")


@pytest.fixture(autouse=True)
def project(empty_folder):
    Path("golden.jsonl").write_text("".join(json.dumps({"question": f"question {i}"}) + "\n" for i in range(10)))
    Path("rag.py").write_text(PIPELINE)


def process(*arguments, **env):
    command = [sys.executable, "-m", "ragwhy", *arguments]
    return subprocess.run(command, env=os.environ | env, capture_output=True, text=True, timeout=50)


def calls():
    return len(Path("calls.txt").read_text().splitlines())


def leftovers():
    return list(Path().glob("*/journals/*.jsonl"))


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize(
    ("stop", "output"), [("SIGTERM", ("-o", "run.json")), ("SIGINT", ("-o", "run.json")), ("SIGHUP", ()), ("401", ())]
)
@pytest.mark.usefixtures("default_signals")
def test_a_stopped_eval_resumes(stop, output):
    Path("run.json").write_text("precious")
    stopped = process(*EVAL, *output, STOP=stop)
    assert stopped.returncode == 2 and "Kept 3 answers" in stopped.stderr
    assert Path("run.json").read_text() == "precious"
    assert "Resuming" in process(*EVAL, *output).stderr
    assert calls() == 10 + CHECKED and len(ragwhy.load("1").rows) == 10 and not leftovers()


def test_a_comparison_keeps_both_sides_apart(monkeypatch):
    monkeypatch.setenv("RAGWHY_HOME", "in-plain-sight")
    command = ("regress", "--baseline", "rag.py:ask", "--head", "rag.py:ask", "--golden", "golden.jsonl")
    assert "Kept 13 answers" in process(*command, STOP="401", AFTER="13").stderr
    assert process(*command).stderr.count("Resuming") == 2 and calls() == 20 + 2 * CHECKED
    assert not leftovers()


def git(*arguments):
    subprocess.run(["git", "-c", "user.name=a", "-c", "user.email=a@b.c", *arguments], check=True, capture_output=True)


CHANGES = {
    "nothing": lambda: None,
    "edit": lambda: Path("rag.py").write_text("# edited"),
    "untracked": lambda: Path("prompt.txt").write_text("Be brief."),
    "commit": lambda: git("commit", "--allow-empty", "-m", "Next"),
    "setting": lambda: os.environ.update(RAGWHY_SET="top_k=2"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_new_token_resumes_unless_something_else_changed(change, monkeypatch):
    monkeypatch.setenv("RAGWHY_SET", "top_k=5")
    for arguments in (["init"], ["add", "."], ["commit", "-m", "First"]):
        git(*arguments)

    def reply(request):
        token = request.headers["authorization"]
        expired = "old" in token and request.body["question"] >= "question 4"
        return (401, token) if expired else {"answer": f"Yes, {token}"}

    with serving(reply) as server:
        command = ("eval", "golden.jsonl", "-o", "run.json", "--sut-url", server.url, "--sut-token")
        assert cli(*command, "old-private").exit_code == 2
        [kept] = [path.read_text() for path in leftovers()]
        CHANGES[change]()
        server.requests.clear()
        assert cli(*command, "new-private").exit_code == 0
    assert len(server.requests) == (6 + CHECKED if change == "nothing" else 10)
    assert change != "nothing" or not leftovers()
    assert "old-private" not in kept


@pytest.mark.parametrize("output", ["golden.jsonl/run.json", ".", "golden.jsonl", "rag.py", ".ragwhy/history.db", None])
def test_a_bad_output_costs_no_call(output, monkeypatch):
    if not output:
        monkeypatch.setenv("RAGWHY_HOME", "golden.jsonl/home")
    assert cli(*EVAL, *(["-o", output] if output else [])).exit_code == 2 and not Path("calls.txt").exists()


@pytest.mark.parametrize("link", [os.symlink, os.link])
@pytest.mark.parametrize("name", ["head.jsonl", "labels.jsonl", "ragwhy.toml"])
@pytest.mark.parametrize("flag", ["--trace", "--report"])
def test_no_output_replaces_an_input(link, name, flag):
    Path("head.jsonl").write_bytes(HEAD.read_bytes())
    Path("labels.jsonl").write_bytes(BASELINE.read_bytes())
    Path("ragwhy.toml").write_text('golden = "labels.jsonl"')
    before = Path(name).read_bytes()
    link(name, "out.md")
    assert cli("investigate", "--baseline", BASELINE, "--head", "head.jsonl", flag, "out.md").exit_code == 2
    assert Path("out.md").read_bytes() == before


def test_outputs_spare_each_other_and_the_trace_under_review():
    command = ("investigate", "--baseline", BASELINE, "--head", HEAD, "--trace", "t.md")
    assert cli(*command, "--report", "sub/../t.md").exit_code == 2
    assert cli(*command).exit_code == 1
    assert cli("trace", "t.md", "--report", "t.md").exit_code == 2 and cli("trace", "t.md").exit_code == 0


def test_a_saved_run_is_replaced_by_a_label_but_not_by_less():
    assert cli("eval", BASELINE, "-o", "run.json", "--label", "main").exit_code == 0
    assert cli("eval", "main", "-o", "run.json").exit_code == 0
    before = Path("run.json").read_bytes()
    assert cli("eval", "run.json", "-o", "run.json", "--sample", 3).exit_code == 2
    with serving(lambda _: (400, "no")) as server:
        failed = cli("eval", "golden.jsonl", "-o", "run.json", "--sut-url", server.url)
    assert failed.exit_code == 2 and "Every call" in failed.stderr
    assert Path("run.json").read_bytes() == before and not leftovers()


def test_a_metric_that_was_never_judged_has_no_mean():
    answers = {"Paris is the capital.": None, "I don't know.": None, "": 0}
    rows = [Row(f"q {text}", answer=text, reference="Paris", scores={"faithfulness": v}) for text, v in answers.items()]
    assert "faithfulness" not in ragwhy.evaluate(Run(rows)).means
    rows[0].scores["faithfulness"] = 0
    assert ragwhy.evaluate(Run(rows)).means["faithfulness"] == 0


def test_latency_stays_out_of_the_rows_lines_and_old_files_keep_theirs():
    for name, seconds in (("a.json", 1), ("b.json", 2)):
        ragwhy.evaluate(Run([Row("q", answer="a", latency=seconds), Row("r", answer="b")]), name)
    assert len({Path(name).read_text().partition('"rows"')[2] for name in ("a.json", "b.json")}) == 1
    assert [row.latency for row in ragwhy.load("b.json").rows] == [2, None]
    Path("old.json").write_text('{"format_version": 1, "rows": [{"question": "q", "latency": 3}]}')
    assert ragwhy.load("old.json").rows[0].latency == 3
