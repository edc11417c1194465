import asyncio
import json
from pathlib import Path

import pytest

import ragwhy
from tests.support import BASELINE, EXAMPLES, HEAD, altered, example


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


def test_a_crash_half_way_still_leaves_the_trace(monkeypatch):
    monkeypatch.setattr("ragwhy.investigator.graph.attribute", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        ragwhy.investigate(BASELINE, HEAD, trace="trace.json")
    trace = json.loads(Path("trace.json").read_bytes())
    assert trace["result"]["gate"]["passed"] is False and "ZeroDivisionError" in trace["root"]["error"]
