import copy
import json
import os
import socket

import pytest
from opentelemetry import logs, metrics, propagate, trace

import ragwhy
from ragwhy.core.tracing import Step, step
from ragwhy.evidence.results import Suspect
from ragwhy.telemetry import delivery, export
from ragwhy.telemetry.attributes import of_step
from ragwhy.telemetry.spans import record_spans
from tests.support import BASELINE, HEAD, cli

QUESTION = "How do I reset my password? 密码"
TRACE, PARENT = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    monkeypatch.setattr(delivery, "TIMEOUT", 30)  # a busy machine is not a dead collector


@pytest.fixture(scope="module")
def found():
    return ragwhy.investigate(BASELINE, HEAD)


def steps(said=QUESTION):
    usage = {"model": "qwen3:4b", "provider": "openai", "input_tokens": 900, "output_tokens": 40, "cost": 0.002}
    model = Step("request", "model", 102, 1, usage, {"messages": [("user", said)]})
    tool = Step("search", "tool", 103, 0.5, content={"arguments": {"text": said}}, error=f"ValueError: {said}")
    asked = {"model": "openai-chat:qwen3:4b", "input_tokens": 900}
    agent = Step("diagnoser", "agent", 101, 3, asked, steps=[model, tool])
    return Step("investigate", "command", 100, 5, steps=[Step("gate", "gate", 100, 1), agent])


def attributes(item):
    return {pair.key: getattr(pair.value, pair.value.WhichOneof("value")) for pair in item.attributes}


def test_steps_arrive_as_one_nested_trace_with_their_own_times(receiver):
    assert export(steps(), None) is None
    spans = receiver.spans
    names = {span.span_id: name for name, span in spans.items()}
    assert {name: names.get(span.parent_span_id) for name, span in spans.items()} == {
        "investigate": None, "gate": "investigate", "diagnoser": "investigate",
        "request": "diagnoser", "search": "diagnoser",
    }  # fmt: skip
    assert len({span.trace_id for span in spans.values()}) == 1
    assert (spans["search"].start_time_unix_nano, spans["search"].end_time_unix_nano) == (103e9, 103.5e9)


def test_models_follow_the_gen_ai_conventions_and_tokens_count_once(receiver):
    export(steps(), None)
    assert attributes(receiver.spans["request"]).items() >= {
        "gen_ai.operation.name": "chat", "gen_ai.provider.name": "openai", "gen_ai.request.model": "qwen3:4b",
        "gen_ai.usage.input_tokens": 900, "gen_ai.usage.output_tokens": 40, "operation.cost": 0.002,
    }.items()  # fmt: skip
    agent = attributes(receiver.spans["diagnoser"])
    assert (agent["gen_ai.provider.name"], agent["gen_ai.request.model"]) == ("openai", "qwen3:4b")
    assert "gen_ai.usage.input_tokens" not in agent


def test_the_result_goes_out_as_attributes_gauges_and_events(receiver, found):
    export(steps(), found, commit="abc123")
    root, cause, metric = receiver.spans["investigate"], found.causes[0], found.gate.metrics[0]
    assert attributes(root).items() >= {
        "ragwhy.verdict": "fail", "ragwhy.state": found.gate.state, "ragwhy.stage": cause.stage,
        "ragwhy.cause": cause.kind, "ragwhy.commit": "abc123",
        f"ragwhy.metric.{metric.name}.value": metric.head, f"ragwhy.metric.{metric.name}.delta": metric.delta,
    }.items()  # fmt: skip
    deltas = {attributes(point)["ragwhy.metric"]: point.as_double for point in receiver.gauges["ragwhy.metric.delta"]}
    assert deltas == {each.name: each.delta for each in found.gate.metrics}
    assert attributes(receiver.gauges["ragwhy.cause.questions"][0])["ragwhy.cause"] == cause.kind
    assert {(log.event_name, log.span_id) for log in receiver.logs} == {("gen_ai.evaluation.result", root.span_id)}
    for events in (root.events, receiver.logs):
        assert [attributes(event)["gen_ai.evaluation.score.value"] for event in events] == [
            each.head for each in found.gate.metrics
        ]


def test_means_have_no_verdict_and_an_unknown_one_is_left_out(receiver):
    export(steps(), {"mrr": 0.5, "faithfulness": float("nan")})
    root = attributes(receiver.spans["investigate"])
    assert {key for key in root if key.startswith("ragwhy.")} == {"ragwhy.step", "ragwhy.metric.mrr.value"}


def test_many_metrics_do_not_push_out_the_commit(receiver):
    export(steps(), {f"score{i}": 0.5 for i in range(200)}, commit="abc123")
    assert attributes(receiver.spans["investigate"])["ragwhy.commit"] == "abc123"
    assert len(receiver.logs) == 200


@pytest.mark.parametrize(("given", "of_run", "expected"), [("a", "b", "a"), (None, "b", "b"), (None, None, "c")])
def test_the_commit_is_the_given_one_then_the_runs_then_the_jobs(receiver, found, monkeypatch, given, of_run, expected):
    monkeypatch.setenv("GITHUB_SHA", "c")
    gate = copy.deepcopy(found.gate)
    gate.head.commit = of_run
    export(steps(), ragwhy.Investigation(gate=gate), commit=given)
    assert attributes(receiver.spans["investigate"])["ragwhy.commit"] == expected


@pytest.mark.parametrize("flags", ["01", "00"])
def test_it_joins_the_ci_job_sampled_or_not(receiver, monkeypatch, flags):
    monkeypatch.setenv("TRACEPARENT", f"00-{TRACE}-{PARENT}-{flags}")
    export(steps(), None)
    root = receiver.spans["investigate"]
    assert (root.trace_id.hex(), root.parent_span_id.hex(), len(receiver.spans)) == (TRACE, PARENT, 5)


def test_a_malformed_parent_starts_a_new_trace(receiver, monkeypatch):
    monkeypatch.setenv("TRACEPARENT", "00-nonsense")
    assert export(steps(), None) is None
    assert not receiver.spans["investigate"].parent_span_id


def test_no_text_of_the_users_goes_out_by_default(receiver, found):
    export(steps(), found)
    for text in ("password", found.causes[0].summary, found.gate.hurt[0].question, HEAD.name, *found.gate.reasons):
        assert text not in receiver.everything
    assert receiver.spans["search"].status.message == "ValueError"


def test_content_arrives_unscrubbed_and_without_secrets(receiver, found, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", 'hunter2"hunter2')
    assert export(steps(f'{QUESTION} hunter2"hunter2 \ud83d'), found, content=True) is None
    tool, expected = receiver.spans["search"], f"{QUESTION} *** ?"
    assert json.loads(attributes(tool)["gen_ai.tool.call.arguments"]) == {"text": expected}
    assert tool.status.message == f"ValueError: {expected}"
    causes = json.loads(attributes(receiver.spans["investigate"])["ragwhy.content.causes"])
    assert causes[0]["summary"] == found.causes[0].summary
    assert "hunter2" not in receiver.everything


def test_each_destination_gets_only_its_own_key(receiver, monkeypatch):
    monkeypatch.setenv("LOGFIRE_TOKEN", "for-logfire")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "x-key=for-the-other")
    assert export(steps(), None) is None
    keys = [(headers["Authorization"], headers["x-key"]) for headers in receiver.headers]
    assert sorted(keys, key=str) == [("for-logfire", None), (None, "for-the-other")]


@pytest.mark.parametrize("configured", [True, False])
def test_a_stray_credentials_file_is_not_used(receiver, monkeypatch, tmp_path, configured):
    stray = {"token": "stray", "project_name": "x", "project_url": receiver.url, "logfire_api_url": receiver.url}
    (tmp_path / ".logfire").mkdir()
    (tmp_path / ".logfire" / "logfire_credentials.json").write_text(json.dumps(stray))
    if not configured:
        monkeypatch.delenv("OTEL_EXPORTER_OTLP_ENDPOINT")
    notice = export(steps(), None)
    assert notice is None if configured else "set LOGFIRE_TOKEN or OTEL_EXPORTER_OTLP_ENDPOINT" in notice
    assert [headers["Authorization"] for headers in receiver.headers] == [None] * configured


def test_a_refusal_is_one_line_and_nothing_is_logged_or_written(receiver, capfd, caplog, tmp_path):
    receiver.statuses = {"/v1/metrics": 405, "/v1/logs": 405}
    notices = {export(steps(), {"mrr": 0.5}) for _ in range(2)}
    assert notices == {"Telemetry could not be sent: metrics, logs to the OTLP endpoint (HTTP 405)."}
    assert (capfd.readouterr(), caplog.records, list(tmp_path.iterdir())) == (("", ""), [], [])


def test_a_signal_can_be_switched_off(receiver, monkeypatch):
    monkeypatch.setenv("OTEL_METRICS_EXPORTER", "none")
    export(steps(), {"mrr": 0.5})
    assert set(receiver.bodies) == {"/v1/traces", "/v1/logs"}


def test_a_closed_port_is_a_notice(monkeypatch):
    monkeypatch.setattr(delivery, "TIMEOUT", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://127.0.0.1:{closed.getsockname()[1]}")
        assert "could not be sent: traces" in export(steps(), None)


@pytest.mark.parametrize(("name", "value"), [("OTEL_SDK_DISABLED", "true"), ("OTEL_EXPORTER_OTLP_ENDPOINT", "no url")])
def test_settings_that_prevent_the_export_are_a_notice(receiver, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert export(steps(), {"mrr": 0.5})
    assert not receiver.connections


def test_global_providers_and_the_environment_stay_as_they_were(receiver, found):
    def state():
        providers = trace.get_tracer_provider(), metrics.get_meter_provider(), logs.get_logger_provider()
        return providers, propagate.get_global_textmap(), dict(os.environ)

    before = state()
    export(steps(), found)
    assert state() == before


@pytest.mark.parametrize("command", ["regress", "investigate"])
def test_a_command_exports_its_steps_and_none_of_the_text(receiver, found, command):
    assert cli(command, "--baseline", BASELINE, "--head", HEAD, "--otel").exit_code == 1
    assert attributes(receiver.spans[command])["ragwhy.verdict"] == "fail"
    assert receiver.spans["gate"].parent_span_id == receiver.spans[command].span_id
    for text in (found.causes[0].summary, found.gate.hurt[0].question, HEAD.name):
        assert text not in receiver.everything


@pytest.mark.parametrize("content", [False, True])
def test_the_line_goes_out_and_its_text_only_as_content(receiver, found, content):
    found = copy.deepcopy(found)
    found.causes[0].suspects = [
        Suspect(file="app.py", start=3, end=4, hunk=1, reason="sets TOP_K", added=["TOP_K = 1"])
    ]
    export(steps(), found, content=content)
    line = {key: value for key, value in attributes(receiver.spans["investigate"]).items() if ".line." in key}
    assert line == {
        "ragwhy.line.file": "app.py", "ragwhy.line.start": 3, "ragwhy.line.end": 4, "ragwhy.line.status": "suspected"
    }  # fmt: skip
    assert ("TOP_K" in receiver.everything) == content


@pytest.mark.parametrize(
    ("variables", "name"),
    [
        ({}, "ragwhy"),
        ({"OTEL_RESOURCE_ATTRIBUTES": "team=a,service.name=evals"}, "evals"),
        ({"OTEL_RESOURCE_ATTRIBUTES": "service.name=evals", "OTEL_SERVICE_NAME": "gate"}, "gate"),
        ({"OTEL_SERVICE_NAME": "gate", "LOGFIRE_SERVICE_NAME": "quality"}, "quality"),
    ],
)
def test_the_service_is_named_as_the_conventions_and_logfire_say(monkeypatch, variables, name):
    for key, value in variables.items():
        monkeypatch.setenv(key, value)
    span = record_spans(steps(), None, False)["traces"][0]
    assert span.resource.attributes["service.name"] == name


def test_each_of_several_logfire_tokens_gets_the_trace(receiver, monkeypatch):
    monkeypatch.setenv("LOGFIRE_TOKEN", "first-token, second-token")
    assert export(steps(), None) is None
    assert {headers["Authorization"] for headers in receiver.headers} == {None, "first-token", "second-token"}


@pytest.mark.parametrize(("model", "name"), [("google:m", "gcp.gemini"), ("gateway/bedrock:m", "aws.bedrock")])
def test_providers_have_the_conventions_names(model, name):
    with step("retrieval", "agent", model=model) as agent:
        pass
    assert of_step(agent, False)["gen_ai.provider.name"] == name
