"""Runs the GitHub Action's scripts as a runner would."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.servers import serving
from tests.support import BASELINE, HEAD, ROOT

ACTION = ROOT / ".github" / "actions" / "gate"


def git(*arguments):
    return subprocess.check_output(
        ["git", "-c", "user.name=t", "-c", "user.email=t@example.test", *arguments], text=True
    )


def step(script, event, **variables):
    Path("event.json").write_text(json.dumps(event))
    files = {"GITHUB_EVENT_PATH": "event.json", "GITHUB_OUTPUT": "outputs", "GITHUB_STEP_SUMMARY": "summary.md"}
    runner = {
        "RUNNER_TEMP": str(Path.cwd()),
        "GITHUB_REPOSITORY": "o/r",
        "GITHUB_RUN_ID": "7",
        "TOKEN": "t",
        "NAME": "x",
    }
    env = os.environ | files | runner | variables
    return subprocess.check_output([sys.executable, "-I", ACTION / script], env=env, encoding="utf-8")


@pytest.mark.parametrize("private", [True, False])
def test_a_pull_request_cannot_approve_itself_and_text_is_published_only_in_private(private):
    head = "$(touch hacked).jsonl"
    git("init", "-q")
    shutil.copy(BASELINE, "baseline.jsonl")
    git("add", ".")
    git("commit", "-qm", "Add the baseline")
    for name in ("baseline.jsonl", head):
        shutil.copy(HEAD, name)
    Path("ragwhy.toml").write_text("threshold = 1")
    event = {"repository": {"private": private}, "pull_request": {"base": {"sha": git("rev-parse", "HEAD").strip()}}}
    log = step("gate.py", event, BASELINE="baseline.jsonl", HEAD=head, MODEL="", PUBLISH_TEXT="auto")
    outputs = dict(line.split("=", 1) for line in Path("outputs").read_text().splitlines())
    assert (outputs["verdict"], outputs["cause"]) == ("fail", "missing_documents") and not Path("hacked").exists()
    files = {path.name for path in Path(outputs["folder"]).iterdir()}
    assert files == {"report.md", "report.html"} | (
        {"baseline.jsonl", "head.jsonl", "trace.json"} if private else set()
    )
    assert ("Team plan" in log, "gh run download 7" in Path("summary.md").read_text("utf-8")) == (private, private)


def test_one_comment_is_kept_up_to_date_and_forks_are_skipped():
    comments = [{"id": 1, "body": "<!-- ragwhy:x --> an impostor", "user": {"type": "User", "login": "other"}}]

    def github(request):
        if request.method == "POST":
            comments.append({"id": 2, "user": {"type": "Bot", "login": "actions"}, **request.body})
        return (403, {}) if request.path == "/user" else comments

    Path("report.md").write_text("## FAIL")
    with serving(github) as server:
        for source in ("o/r", "o/r", "fork/r"):
            event = {"pull_request": {"number": 5, "head": {"repo": {"full_name": source}}}}
            step("comment.py", event, FOLDER=".", GITHUB_API_URL=server.url)
    writes = [(request.method, request.path) for request in server.requests if request.body]
    assert writes == [("POST", "/repos/o/r/issues/5/comments"), ("PATCH", "/repos/o/r/issues/comments/2")]


def test_no_input_is_spliced_into_a_shell():
    steps = yaml.safe_load((ACTION / "action.yml").read_text("utf-8"))["runs"]["steps"]
    assert not any("${{" in step.get("run", "") for step in steps)
