import asyncio
import copy
import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import ragwhy
from ragwhy.evidence.probes import PROBES
from ragwhy.investigator.agents import Team
from ragwhy.investigator.replay.inquiry import Inquiry
from tests.bench.replay import GOLDEN, TARGET
from tests.judges.scripted import obliging
from tests.servers import completion, serving
from tests.support import BASELINE, EXAMPLES, HEAD, altered, cli, example


def test_the_api_writes_nothing_and_claims_no_model(tmp_path):
    found = ragwhy.investigate(BASELINE, HEAD)
    assert found.causes and found.model is None and not list(tmp_path.iterdir())


def test_each_stage_at_fault_gets_its_own_agent_and_then_a_summary():
    head = altered(example("head"), lambda row: {"answer": row.answer[:30]})
    found = ragwhy.investigate(example(), head, model="test")
    assert {cause.kind for cause in found.causes} == {"missing_documents", "truncated_answers"}
    assert found.model == "test" and found.summary and all(cause.opinion for cause in found.causes)


def test_a_pass_calls_no_agent():
    assert ragwhy.investigate(BASELINE, EXAMPLES / "head-harmless.jsonl", model="test").usage is None


def test_it_runs_inside_an_event_loop():
    async def notebook_cell():
        return ragwhy.investigate(BASELINE, HEAD)

    assert asyncio.run(notebook_cell()).causes[0].kind == "missing_documents"


TRACED = """
import os, sys, ragwhy
from langchain_core.tracers.context import tracing_v2_enabled

def tracing():
    return {name: value for name, value in os.environ.items() if name.startswith("LANG")}

before, (baseline, head) = tracing(), sys.argv[1:]
assert ragwhy.investigate(baseline, head).causes
with tracing_v2_enabled():
    assert ragwhy.investigate(baseline, head).causes
models = {"judge_model": "openai-chat:gpt-4o-mini", "embedding_model": "openai:text-embedding-3-small"}
run = ragwhy.evaluate(ragwhy.Run(ragwhy.load(baseline).rows[:1]), evaluator="ragas", **models)
assert run.rows[0].scores["faithfulness"] == 1 and tracing() == before
"""


def test_langchain_tracing_old_or_new_neither_crashes_it_nor_reaches_langsmith(provider):
    """In a process of its own, since LangSmith reads its variables once and sends what is left at exit."""
    provider(obliging)
    switches = dict.fromkeys(("LANGCHAIN_TRACING", "LANGCHAIN_TRACING_V2", "LANGSMITH_TRACING"), "true")
    with serving(lambda _: {}) as langsmith:
        address = dict.fromkeys(("LANGSMITH_ENDPOINT", "LANGCHAIN_ENDPOINT"), langsmith.url)
        environment = os.environ | switches | address | {"LANGCHAIN_HANDLER": "langchain", "LANGSMITH_API_KEY": "key"}
        subprocess.run([sys.executable, "-c", TRACED, BASELINE, HEAD], env=environment, check=True)
    assert not [request for request in langsmith.requests if request.method != "GET"]


@pytest.mark.parametrize("name", ["LANGCHAIN_TRACING", "LANGCHAIN_HANDLER"])
def test_an_old_tracing_variable_is_harmless_alone(monkeypatch, name):
    monkeypatch.setenv(name, "true")
    assert ragwhy.investigate(BASELINE, HEAD).causes and os.environ[name] == "true"


def crash(*_, **__):
    raise RuntimeError("A bug.")


def assert_it_failed_the_gate_and_said(result, words):
    report, trace = Path("report.md").read_text("utf-8"), json.loads(Path("trace.json").read_bytes())
    assert result.exit_code == 1 and "Traceback" not in result.output
    assert trace["result"]["gate"]["passed"] is False and "FAIL" in Path("report.html").read_text("utf-8")
    for text in (" ".join(result.stdout.split()), report, " ".join(trace["result"]["notices"])):
        assert words in text and "RuntimeError: A bug." in text


OUTPUTS = ("--trace", "trace.json", "--report", "report.md", "--report", "report.html", "--report", "fix.patch")


@pytest.mark.parametrize(
    ("broken", "words"),
    [
        ("investigator.graph.attribute", "triage"),
        ("investigator.briefing.digest", "diagnose retrieval"),
        ("api.fix.write_patch", "Writing the patch failed"),
        ("reports.questions.describe", "Listing the questions failed"),
    ],
)
def test_a_crash_after_the_verdict_keeps_the_exit_code_and_the_reports(monkeypatch, broken, words):
    monkeypatch.setattr(f"ragwhy.{broken}", crash)
    result = cli("investigate", "--baseline", BASELINE, "--head", HEAD, "--model", "test", *OUTPUTS)
    assert_it_failed_the_gate_and_said(result, words)


def test_a_crash_in_a_probe_names_the_probe(monkeypatch):
    monkeypatch.setitem(PROBES, "ranking", PROBES["ranking"]._replace(find=crash))
    result = cli("investigate", "--baseline", BASELINE, "--head", HEAD, *OUTPUTS)
    assert_it_failed_the_gate_and_said(result, "ranking")


def test_a_crash_while_answering_a_question_keeps_a_pass(monkeypatch):
    monkeypatch.setattr(Team, "supervise", crash)
    result = cli("investigate", "--baseline", BASELINE, "--head", BASELINE, "--model", "test", "--ask", "Is it fine?")
    assert result.exit_code == 0 and "A bug." in " ".join(result.stdout.split())


def test_the_gate_given_to_on_verdict_is_not_changed_afterwards():
    seen = []
    found = ragwhy.investigate(BASELINE, HEAD, on_verdict=lambda gate: seen.extend([gate, copy.deepcopy(gate)]))
    assert seen[0] == seen[1] and any(question.stage for question in found.gate.hurt)


def interrupt_once_idle():
    threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
    threading.Event().wait(2)


@pytest.mark.usefixtures("default_signals")
def test_an_interruption_keeps_the_opinion_of_the_parallel_agent_that_finished(monkeypatch):
    diagnose = Team.diagnose

    async def one_hangs(team, found, stage):
        if stage == "generation":
            await asyncio.Event().wait()
        result = await diagnose(team, found, stage)
        asyncio.get_running_loop().call_later(0.5, signal.raise_signal, signal.SIGINT)
        return result

    monkeypatch.setattr(Team, "diagnose", one_hangs)
    found = ragwhy.investigate(example(), altered(example("head"), lambda row: {"answer": row.answer[:30]}), "test")
    assert {cause.stage: bool(cause.opinion) for cause in found.causes} == {"retrieval": True, "generation": False}
    assert found.usage.requests and "Interrupted" in found.notices[-1]


@pytest.mark.usefixtures("default_signals")
def test_an_interrupted_supervisor_keeps_what_it_delegated_and_spent(provider):
    answer = completion(kind="missing_documents", explanation="Gone.", citations=[], fix="")
    replies = [completion("delegate", stage="retrieval"), answer]
    provider(lambda _: replies.pop(0) if replies else interrupt_once_idle())
    found = ragwhy.investigate(BASELINE, HEAD, "openai-chat:any", mode="supervisor")
    assert found.causes[0].opinion.explanation == "Gone." and found.usage.requests == 3
    assert "Interrupted" in found.notices[-1]


@pytest.mark.usefixtures("default_signals")
def test_an_interrupted_replay_keeps_what_it_proved(monkeypatch):
    monkeypatch.setattr(Inquiry, "_sum_up", lambda *_: interrupt_once_idle())
    runs = (ragwhy.evaluate(GOLDEN, target=TARGET, set=values) for values in ({}, {"skip": "billing"}))
    found = ragwhy.investigate(*runs, replay=True, target=TARGET)
    assert found.replay.culprits == ["skip"] and found.replay.calls and "Interrupted" in found.notices[-1]
    assert found.causes[0].experiment.status == "confirmed"
