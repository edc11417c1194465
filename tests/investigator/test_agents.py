import json
import os
import re
import signal
import threading
from pathlib import Path

import pytest
import yaml
from pydantic_ai import AgentSpec

import ragwhy
from ragwhy import Row, Run
from ragwhy.llm.agents import SPECS
from ragwhy.reports.trace import Trace
from tests.servers import chat, completion
from tests.support import BASELINE, HEAD, altered, cli, example

MODEL = "openai-chat:gpt-4o-mini"
ROW = {"row": 1, "quote": example().rows[0].question}
RUNS = ("--baseline", BASELINE, "--head", HEAD, "--model", MODEL)


def diagnosis(**fields):
    said = {"kind": "missing_documents", "explanation": "All 6 are about billing.", "citations": [ROW], "fix": ""}
    return completion(**said | fields)


def last_message(request):
    return request.body["messages"][-1]["content"]


def test_one_stage_takes_one_short_round_trip(provider):
    server = provider(diagnosis())
    found = ragwhy.investigate(BASELINE, HEAD, MODEL)
    assert found.causes[0].opinion.explanation == "All 6 are about billing."
    assert (found.usage.requests, found.usage.input_tokens) == (1, 1000) and found.usage.cost > 0
    assert len(json.dumps(server.requests[0].body["messages"])) < 12_000


@pytest.mark.parametrize(
    ("invention", "complaint"),
    [
        ({"citations": [{"row": 999, "quote": "billing"}]}, "Row 999 does not exist"),
        ({"citations": [{"row": 1, "quote": "never said"}]}, "does not contain"),
        ({"citations": [], "hunks": [3]}, "Hunk 3 does not exist"),
    ],
)
def test_an_invention_is_sent_back_and_then_dropped(provider, invention, complaint):
    server = provider(diagnosis(**invention), diagnosis(**invention))
    found = ragwhy.investigate(BASELINE, HEAD, MODEL)
    opinion = found.causes[0].opinion
    assert complaint in last_message(server.requests[1])
    assert not opinion.quotes and not opinion.hunks
    assert "dropped" in found.notices[0]


def test_derived_figures_suggested_values_and_literals_are_kept(provider):
    explanation = 'It hurt 12 of 40, or 30%. The code swaps "a" for a much longer "b".'
    provider(diagnosis(explanation=explanation, fix="Set top_k to 8."))
    found = ragwhy.investigate(BASELINE, HEAD, MODEL)
    opinion = found.causes[0].opinion
    assert (opinion.explanation, opinion.fix, found.notices) == (explanation, "Set top_k to 8.", [])


@pytest.mark.parametrize("slip", [chat({"content": "Hm."}), completion(kind="gremlins"), diagnosis(hunks=[9])])
def test_the_trace_counts_each_kind_of_retry(provider, slip):
    provider(completion("row", number=1), slip, diagnosis())
    ragwhy.investigate(BASELINE, HEAD, MODEL, trace="trace.json")
    [agent] = [step for step in Trace.load(Path("trace.json")).root.walk() if step.kind == "agent"]
    assert (len(agent.steps), agent.attributes["retries"]) == (4, 1)


def test_a_call_that_a_small_model_writes_out_as_text_is_read(provider):
    call = diagnosis()["choices"][0]["message"]["tool_calls"][0]["function"]
    written = [{"type": "function", "function": {"name": call["name"], "arguments": json.loads(call["arguments"])}}]
    server = provider(chat({"content": json.dumps(written)}))
    assert ragwhy.investigate(BASELINE, HEAD, MODEL).causes[0].opinion.quotes
    assert server.requests[0].body["tool_choice"] == "auto"


def test_dissent_that_cites_no_row_stands_beside_the_cause(provider):
    provider(diagnosis(kind="chunking", citations=[]))
    result = cli("investigate", *RUNS)
    assert result.exit_code == 1
    assert "missing_documents, high" in result.stdout and "dissents, for chunking" in result.stdout


def test_each_stage_keeps_its_own_overrides(provider):
    server = provider(diagnosis())
    agents = {name: {"extra_instructions": f"Mind the {name}."} for name in ("retrieval", "generation", "supervisor")}
    ragwhy.investigate(BASELINE, HEAD, MODEL, agents=agents)
    assert re.findall(r"Mind the (\w+)", json.dumps(server.requests[0].body)) == ["retrieval"]


@pytest.mark.parametrize("model", [MODEL, "openai-chat:gpt-5", "openai-chat:gpt-5.1", "openai-chat:strict"])
@pytest.mark.filterwarnings("ignore:Sampling parameters", "ignore:Model .* is deprecated")
def test_a_temperature_that_is_not_sent_gets_a_notice(provider, model):
    def reply(request):
        refuses = request.body["model"] == "strict" and "temperature" in request.body
        return (400, {"error": {"message": "No temperature."}}) if refuses else diagnosis()

    server = provider(reply)
    found = ragwhy.investigate(BASELINE, HEAD, model)
    assert found.causes[0].opinion, found.notices
    assert ("takes no temperature" in " ".join(found.notices)) == ("temperature" not in server.requests[-1].body)


@pytest.mark.parametrize(("limit", "requests"), [({}, 41), ({"max_tokens": 5000}, 5), ({"max_requests": 3}, 3)])
def test_the_tools_go_in_time_for_an_answer(provider, limit, requests):
    provider(lambda request: completion("row", number=1) if len(request.body["tools"]) > 1 else diagnosis())
    found = ragwhy.investigate(BASELINE, HEAD, MODEL, **limit)
    assert found.causes[0].opinion and found.usage.requests == requests


@pytest.mark.parametrize(
    ("reply", "flags", "words"),
    [
        (lambda _: (401, {"error": {"message": "Bad key a-key-for-tests"}}), [], "HTTP 401"),
        (lambda _: (429, {}), [], "HTTP 429"),
        (lambda _: (500, {}), [], "HTTP 500"),
        (lambda _: completion(kind="gremlins"), [], "retries"),
        (lambda _: threading.Event().wait(3), ["--max-seconds", 0.5], "in time"),
        (lambda _: completion("row", number=1), ["--max-tokens", 500], "--max-tokens 500"),
        (lambda _: os.kill(os.getpid(), signal.SIGINT) or threading.Event().wait(3), [], "Interrupted"),
    ],
)
@pytest.mark.usefixtures("default_signals")
def test_a_failing_model_leaves_the_diagnosis_the_trace_and_the_exit_code(provider, reply, flags, words):
    provider(reply)
    result = cli("investigate", *RUNS, "--trace", "trace.json", *flags)
    assert result.exit_code == 1 and "billing/" in result.stdout and words in " ".join(result.stdout.split())
    assert "a-key-for-tests" not in result.output + Path("trace.json").read_text("utf-8")


def test_a_missing_key_is_one_line():
    found = ragwhy.investigate(BASELINE, HEAD, "anthropic:claude-sonnet-4-5")
    assert found.causes and found.model is None and "ANTHROPIC_API_KEY" in found.notices[0]


def test_one_stages_failure_keeps_the_others_work(provider):
    provider(lambda request: diagnosis() if "in the retrieval stage" in last_message(request) else (400, {}))
    found = ragwhy.investigate(example(), altered(example("head"), lambda row: {"answer": row.answer[:30]}), MODEL)
    assert {cause.stage: bool(cause.opinion) for cause in found.causes} == {"retrieval": True, "generation": False}


def test_the_verdict_comes_before_any_model_call(provider):
    server, seen = provider(diagnosis()), []
    ragwhy.investigate(BASELINE, HEAD, MODEL, on_verdict=lambda gate: seen.append(len(server.requests)))
    assert (seen, len(server.requests)) == ([0], 1)


def test_the_supervisor_uses_each_tool_and_delegates_on_one_budget(provider):
    server = provider(
        completion("row", number=500),
        completion("query", sql="SELECT count(*) AS total FROM questions"),
        completion("delegate", stage="retrieval"),
        diagnosis(),
        completion("row", number=500),
        diagnosis(),
    )
    found = ragwhy.investigate(BASELINE, HEAD, MODEL, mode="supervisor", trace="trace.json")
    _, row, query, _, delegated, repeated = map(last_message, server.requests)
    assert "from 1 to 64" in row and query == "total\n64" and "billing" in delegated and "already made" in repeated
    steps = list(Trace.load(Path("trace.json")).root.walk())
    assert found.usage.input_tokens == sum(step.attributes.get("input_tokens", 0) for step in steps) == 6000
    assert {step.name for step in steps if step.kind == "model"} == {"chat gpt-4o-mini"}


def test_the_digest_names_the_tags_that_fell_most(provider):
    def run(scores):
        tagged = [(tag, score) for tag, score in scores.items() for _ in range(20)]
        return Run([Row(f"q{i}", tags=[tag], scores={"faithfulness": score}) for i, (tag, score) in enumerate(tagged)])

    server = provider(diagnosis(citations=[], explanation=""))
    head = {"a": 0.7, "b": 0.1, "c": 0.6, "d": 0.2, "e": 0.3}
    ragwhy.investigate(run(dict.fromkeys(head, 1.0)), run(head), MODEL)
    assert re.findall(r'in tag "(\w)"', last_message(server.requests[0])) == ["b", "d", "e"]


def test_a_question_is_answered_after_a_pass_too(provider):
    server = provider(diagnosis(kind="other", explanation="Nothing moved."))
    found = ragwhy.investigate(BASELINE, BASELINE, MODEL, ask="Is billing fine?")
    assert (found.gate.passed, found.causes, found.answer.explanation) == (True, [], "Nothing moved.")
    assert "Is billing fine?" in last_message(server.requests[0])


def test_the_supervisor_needs_a_model():
    result = cli("investigate", *RUNS[:4], "--mode", "supervisor")
    assert result.exit_code == 2 and "--model" in result.stderr


@pytest.mark.parametrize("spec", sorted(SPECS.glob("*.yaml")), ids=lambda path: path.stem)
def test_a_spec_has_no_key_that_would_be_dropped_in_silence(spec):
    assert yaml.safe_load(spec.read_text("utf-8")).keys() <= AgentSpec.model_fields.keys()
