"""From a regression to the proved line and its patch, on the example app and on one whose luck is scripted."""

import json
import math
import random
import re
import runpy
import shlex
import sys
from collections import Counter
from itertools import count

import pytest
from msgspec import structs

import ragwhy
from ragwhy import Row, Run
from tests.change.repos import Repo
from tests.servers import chat
from tests.support import EXAMPLES

APP = EXAMPLES / "helpdesk" / "app"
FILES = {
    path.relative_to(APP).as_posix(): path.read_text("utf-8") for path in APP.rglob("*.*") if path.suffix != ".pyc"
}
PYTHON = f"{shlex.quote(sys.executable)} -B -S"
RUN = f"{PYTHON} eval.py {{out}} {{questions}}"
HELPDESK = {"run": RUN, "setup": f"{PYTHON} ingest.py"}
SKIP_BILLING = {"ingest.py": FILES["ingest.py"].replace('"*.md"', '"[!fipr]*.md"')}
HARMLESS = {"search.py": f"# Ranks the passages.\n{FILES['search.py']}"}
# Rewrites the run after the app has written it, as a fault in the generator would.
LEAK = {
    "eval.py": FILES["eval.py"]
    + "\n\nimport atexit, pathlib, sys\nrun = pathlib.Path(sys.argv[1])\n"
    + """atexit.register(lambda: run.write_text(run.read_text().replace('"answer": "', '"answer": "<|start|>')))\n"""
}


@pytest.fixture
def repo(tmp_path, monkeypatch):
    made = Repo(tmp_path / "app", FILES)
    monkeypatch.chdir(made.root)
    with runpy.run_path(str(APP.with_name("stand_in.py")))["serving"]() as variables:
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        yield made


def replay(baseline=None, head=None, **options):
    return ragwhy.investigate(baseline, head, **{"change": "main", "golden": "golden.jsonl", "replay": True} | options)


def confirmed(found):
    return {cause.kind: [s.file for s in cause.suspects if s.status == "confirmed"] for cause in found.causes}


def guilty(found):
    return [file for files in confirmed(found).values() for file in files]


def test_two_faults_get_a_line_each_and_one_patch_mends_both(repo, tmp_path):
    repo.commit(SKIP_BILLING | HARMLESS | LEAK)
    found = replay(**HELPDESK, report=[str(tmp_path / "fix.patch")])
    assert confirmed(found) == {"missing_documents": ["ingest.py"], "malformed_answers": ["eval.py"]}
    repo.git("apply", found.patch)
    assert repo.git("diff", "--name-only", "main") == "search.py"


def test_a_cause_outside_the_change_confirms_nothing(repo, tmp_path):
    baseline = ragwhy.evaluate("golden.jsonl", **HELPDESK)
    repo.commit(SKIP_BILLING)
    repo.git("branch", "already-broken")
    repo.commit(HARMLESS)
    patch = tmp_path / "fix.patch"
    found = replay(baseline, **HELPDESK, change="already-broken", report=[str(patch)])
    assert guilty(found) == [] and not patch.exists()
    assert found.causes[0].experiment.status == "unproved" and "lies outside" in found.causes[0].experiment.result


def test_the_budget_of_runs_holds(repo):
    repo.commit(SKIP_BILLING)
    found = replay(**HELPDESK, max_replay_runs=1)
    assert found.replay.runs == 1 and "--max-replay-runs" in found.replay.findings[0]


def test_runs_that_carry_commits_get_suspects_unasked(repo):
    baseline = ragwhy.evaluate("golden.jsonl", **HELPDESK)
    repo.commit(SKIP_BILLING | HARMLESS)
    cause, *_ = ragwhy.investigate(baseline, ragwhy.evaluate("golden.jsonl", **HELPDESK)).causes
    assert (cause.suspects[0].file, cause.suspects[0].status) == ("ingest.py", "suspected")


# The model of this app names the one document to retrieve, so a test decides exactly which draws are lucky.
SIZE = 40
QUESTIONS = [{"question": f"Where is topic {i} explained?", "relevant_ids": [f"doc{i}"]} for i in range(SIZE)]
PICKER = {
    "golden.jsonl": "\n".join(map(json.dumps, QUESTIONS)),
    "prompt.py": 'PROMPT = "Name the document."\n',
    "access.py": "HIDDEN = []\n",
    "eval.py": """
import json, os, sys, urllib.request
from access import HIDDEN
from prompt import PROMPT

def retrieve(question):
    messages = [{"role": "system", "content": PROMPT}, {"role": "user", "content": question}]
    body, url = json.dumps({"model": "any", "messages": messages}).encode(), os.environ["OPENAI_BASE_URL"]
    request = urllib.request.Request(url + "/chat/completions", body, {"Content-Type": "application/json"})
    try:
        picked = json.load(urllib.request.urlopen(request))["choices"][0]["message"]["content"]
    except OSError:
        picked = "index"
    return ["index" if picked in HIDDEN else picked]

with open(sys.argv[1], "w") as out:
    for row in map(json.loads, open(sys.argv[2])):
        print(json.dumps(row | {"context_ids": retrieve(row["question"])}), file=out)
""",
}
REWORDED = {"prompt.py": 'PROMPT = "Please name the document."\n'}
HIDE_TEN = {"access.py": 'HIDDEN = [f"doc{i}" for i in range(10)]\n'}


@pytest.fixture
def picker(tmp_path, monkeypatch, provider):
    """Call it with a change, and `finds(topic, is_reworded, nth)`, which gives None while the provider is down."""

    def start(change, finds):
        repo, seen = Repo(tmp_path / "picker", PICKER), Counter()
        repo.commit(change)
        monkeypatch.chdir(repo.root)

        def reply(request):
            prompt, question = (message["content"] for message in request.body["messages"])
            seen[prompt, question] += 1
            topic = int(re.search(r"\d+", question)[0])
            found = finds(topic, "Please" in prompt, seen[prompt, question])
            return (503, {}) if found is None else chat({"content": f"doc{topic}" if found else "index"})

        return provider(reply)

    return start


def sampling(seed, misses=0.2):
    """The prompt's wording makes no difference to this model."""
    return lambda *draw: random.Random(f"{seed} {draw}").random() >= misses


def with_a_lucky_baseline(seed):
    """At first the old prompt finds everything and the new one misses 14. After that they are equally good."""
    later = sampling(seed, misses=0.3)
    return lambda topic, is_new, nth: later(topic, is_new, nth) if nth > 1 else not (is_new and topic >= 26)


def saved(lost):
    rows = (Row(row["question"], relevant_ids={f"doc{i}": 1}) for i, row in enumerate(QUESTIONS))
    return Run([structs.replace(row, context_ids=["index" if i < lost else f"doc{i}"]) for i, row in enumerate(rows)])


def test_a_change_that_alters_no_request_passes_for_the_price_of_one_run(picker):
    server = picker({"access.py": "HIDDEN = ()\n"}, sampling(0))
    verdict = replay(run=RUN).gate
    assert verdict.passed and not verdict.hurt
    assert len(server.requests) == verdict.spent.paid_calls == verdict.spent.replayed_calls == SIZE


def test_a_lucky_baseline_does_not_fail_a_harmless_change(picker):
    picker(REWORDED, with_a_lucky_baseline(0))
    found = replay(run=RUN)
    assert found.gate.passed and not found.causes and "fresh draws" in " ".join(found.gate.notices)


@pytest.mark.parametrize("seed", range(3))
def test_a_lucky_baselines_recorded_replies_confirm_no_harmless_hunk(picker, seed):
    picker(REWORDED, with_a_lucky_baseline(seed))
    # A limit of the user's keeps the failure, so that the proof alone must see through the luck.
    found = replay(run=RUN, max_worse=3)
    assert not found.gate.passed and guilty(found) == []
    assert {cause.experiment.status for cause in found.causes} == {"unproved"}


@pytest.mark.parametrize("finds", [sampling(0), sampling(1), with_a_lucky_baseline(0)], ids=["0", "1", "lucky"])
def test_a_real_fault_in_noise_fails_and_only_its_hunk_is_confirmed(picker, finds):
    picker(REWORDED | HIDE_TEN, finds)
    found = replay(run=RUN)
    assert not found.gate.passed and guilty(found) == ["access.py"]


@pytest.mark.parametrize(
    "down",
    [(0, 0), (0, 10), (0, 20), (0, math.inf), (20, math.inf)],
    ids=["over", "ends after a trial", "ends after two", "goes on", "comes back"],
)
def test_an_outage_confirms_nothing(picker, down):
    calls = count()
    picker(REWORDED, lambda *_: None if down[0] <= next(calls) < down[1] else True)
    found = replay(saved(lost=0), saved(lost=14), run=RUN)
    assert guilty(found) == [] and {cause.experiment.status for cause in found.causes} == {"unproved"}


def test_the_figures_of_a_proof_are_true(picker):
    server = picker(HIDE_TEN, lambda *_: True)
    found = replay(saved(lost=0), saved(lost=10), run=RUN)
    cost = f"{found.replay.runs} runs, {len(server.requests)} paid calls"
    assert found.causes[0].experiment.result == f"undoing it alone restores 10 of the 10 ({cost})"
    assert found.replay.findings == ["With the cause undone, tried on 16 of the 40 questions, the gate passes."]
    assert found.gate.spent.paid_calls == len(server.requests)


def test_questions_that_stay_hurt_are_not_counted_as_restored(picker):
    picker(HIDE_TEN, lambda topic, *_: topic not in (10, 11, 12))
    found = replay(saved(lost=0), saved(lost=13), run=RUN)
    assert "restores 10 of the 13 " in found.causes[0].experiment.result
    assert "gate still does not pass" in found.replay.findings[-1]


def test_a_plain_reversal_is_not_said_to_harm_other_questions(picker):
    picker(HIDE_TEN, sampling(0))
    found = replay(run=RUN)
    assert guilty(found) == ["access.py"] and found.replay.findings[-1].endswith("questions, the gate passes.")
