import pytest

from ragwhy import gate
from ragwhy.core.settings import resolve
from ragwhy.investigator import Investigation
from ragwhy.telemetry import calls, delivery, export
from ragwhy.telemetry.spans import record_spans
from tests.reports.calls import runs
from tests.telemetry.test_export import attributes, steps


def compared(baseline, head):
    comparison = gate.compare([baseline], head, resolve({}))
    return comparison, Investigation(gate=gate.decide(comparison, resolve({})))


@pytest.mark.parametrize("content", [False, True])
def test_calls_go_out_as_figures_and_their_text_only_when_asked(receiver, monkeypatch, content):
    monkeypatch.setattr(delivery, "TIMEOUT", 30)
    comparison, verdict = compared(*runs())
    assert export(steps(), verdict, content=content, comparison=comparison) is None
    question = receiver.spans["hurt question"]
    assert question.parent_span_id == receiver.spans["investigate"].span_id
    assert attributes(question)["ragwhy.first_difference.call"] == 2
    events = list(map(attributes, question.events))
    assert [event.get("gen_ai.request.max_tokens") for event in events] == [None, None, 400, 8]
    assert (events[-1]["ragwhy.call.run"], events[-1]["gen_ai.usage.input_tokens"]) == ("head", 70)
    assert [word in receiver.everything for word in ("zebra", "question 1")] == [content] * 2


def test_only_so_many_questions_and_calls_are_sent():
    comparison, verdict = compared(*runs(size=25, repeats=30))
    spans = record_spans(steps(), verdict, False, None, comparison)["traces"]
    sizes = [len(span.events) for span in spans if span.name == "hurt question"]
    assert sizes == [2 * calls.MAX_CALLS] * calls.MAX_QUESTIONS
