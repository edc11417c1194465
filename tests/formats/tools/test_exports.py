"""Files that the tools wrote about one small app; see samples/README.md."""

import csv
import io
import json
import subprocess
import sys
import zipfile
from contextlib import suppress

import pytest

from ragwhy.core.errors import InputError
from ragwhy.core.score_names import meaning_of
from ragwhy.formats import load, source
from ragwhy.formats.columns import Columns
from ragwhy.formats.tools import inspect_ai
from tests.formats.conftest import as_csv, as_jsonl
from tests.formats.tools.test_tools import SAMPLES, sample, slots

QUESTION = "How many days do customers have to request a refund?"
ANSWER = "Customers have 30 days to request a refund."

# Where the passages are, and some of the first row's scores.
EXPORTS = {
    "deepeval-result.json": ("retrieval_context", {"faithfulness": 1, "contextual_recall": 1}),
    "inspect.eval": ("metadata.contexts", {"includes_passed": 1, "model_graded_fact_passed": 1}),
    "mlflow-result.csv": ("spans", {"correctness": 1, "exact_match": 1, "retrieval_relevance": 1 / 3}),
    "mlflow-traces.jsonl": ("spans", {"correctness": 1, "exact_match": 1, "retrieval_relevance": 1 / 3}),
    "phoenix-evals.csv": ("context", {"faithfulness": 1, "correctness": 1}),
    "phoenix-experiment.json": ("output.contexts", {"correctness": 1}),
    "promptfoo.csv": (None, {"test_passed": 1, "score": 1}),
    "promptfoo.jsonl": ("gradingResult.componentResults[].metadata.context", {"factuality": 1, "context_recall": 1}),
    "pydantic-evals.json": ("output.contexts", {"llm_judge": 1, "context_recall": 1}),
    "trulens.csv": ("Context Relevance_calls[].args.context", {"answer_relevance": 1, "context_relevance": 1 / 3}),
}


def lines(name):
    text = (SAMPLES / name).read_text()
    return list(csv.DictReader(io.StringIO(text)) if name.endswith(".csv") else map(json.loads, text.splitlines()))


@pytest.fixture
def log():
    samples = [
        record for _, record in inspect_ai.read(source.Source.read(str(SAMPLES / "inspect.eval")), Columns({})).records
    ]
    return {"status": "success", "eval": {"model": "m"}, "plan": {}, "samples": samples}


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_is_read_whole(name):
    origin, scores = EXPORTS[name]
    run = load(SAMPLES / name)
    row = run.rows[0]
    assert (row.question, row.answer, row.inputs, run.unread) == (QUESTION, ANSWER, {}, [])
    assert run.columns.get("contexts") == origin
    assert row.contexts[0].startswith(ANSWER) if origin else row.contexts is None
    assert scores.items() <= row.scores.items()
    assert all(meaning_of(score).gated for score in scores)


@pytest.mark.parametrize("name", ["promptfoo.jsonl", "mlflow-traces.jsonl", "inspect"])
def test_a_wrong_value_raises_nothing_but_an_input_error(read, name, log):
    value = log | {"samples": log["samples"][:1]} if name == "inspect" else lines(name)[0]
    assert read(json.dumps(value), "run.json").rows
    for holder, key in slots(value, 5):
        right = holder[key]
        for wrong in (None, "text", [[]], {"a": 1}):
            holder[key] = wrong
            with suppress(InputError):
                read(json.dumps(value), "run.json")
        holder[key] = right


def test_a_plain_file_loads_no_tool(tmp_path):
    (tmp_path / "run.jsonl").write_text(as_jsonl([{"question": name, "info": {}, "data": {}} for name in "ab"]))
    code = "import sys; from ragwhy.formats import load; load('run.jsonl'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert "ragwhy.formats.tools." not in modules
    assert "jmespath" not in modules


def test_dropped_text_is_named(read):
    value = sample("deepeval-result")
    value["test_results"][0]["metadata"] = {"notes": "Checked by hand."}
    assert read(json.dumps(value), "run.json").unread == ["metadata"]


class TestPydanticEvals:
    def test_a_failed_case_is_a_row_with_an_error(self):
        run = load(SAMPLES / "pydantic-evals.json")
        assert [(row.id, row.error) for row in run.rows] == [("q1", None), ("q2", "LookupError: no document")]
        assert run.evaluators["llm_judge"] == "pydantic-evals with openai-chat:gpt-4o-mini"
        assert run.rows[0].reasons == {"llm_judge": "Supported by the text."}

    @pytest.mark.parametrize(
        ("name", "repeated", "id"), [("Case 1", None, None), ("Case 1 [1/2]", "Case 1", None), ("a [1/2]", "a", "a")]
    )
    def test_numbering_is_no_id(self, read, name, repeated, id):
        value = sample("pydantic-evals")
        value["cases"][0] |= {"name": name, "source_case_name": repeated}
        assert read(json.dumps(value), "run.json").rows[0].id == id

    def test_objects_labels_and_failed_evaluators(self, read):
        value = sample("pydantic-evals") | {"failures": []}
        value["cases"][0] |= {
            "inputs": {"question": "q", "tenant": "a"},
            "output": "x",
            "attributes": {"contexts": ["p"]},
            "assertions": {"Contains": {"value": False}, "Hallucination": {"value": True}},
            "scores": {},
            "labels": {"Verdict": {"value": "pass"}, "Language": {"value": "French"}},
            "evaluator_failures": [{"name": "Faithfulness", "error_message": "Timeout"}],
        }
        run = read(json.dumps(value), "run.json")
        (row,) = run.rows
        assert (row.question, row.inputs, row.contexts, run.unread) == ("q", {"tenant": "a"}, ["p"], ["language"])
        assert sorted(row.scores.values(), key=str) == [0, 1, 1, None]
        assert {"contains_passed", "no_hallucination", "faithfulness"} < row.scores.keys()


class TestInspect:
    def test_json_and_deflate_read_as_zstd_does(self, read, log):
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("header.json", json.dumps(log | {"samples": None}))
            for each in log["samples"]:
                archive.writestr(f"samples/{each['id']}_epoch_1.json", json.dumps(each))
        rows = load(SAMPLES / "inspect.eval").rows
        assert read(packed.getvalue(), "run.eval").rows == read(json.dumps(log), "run.json").rows == rows

    def test_epochs_grades_and_errors(self, read, log):
        first = log["samples"][0]
        log["samples"] = [first | {"epoch": n, "scores": {"match": {"value": g}}} for n, g in enumerate("CPIN", 1)]
        log["samples"].append(first | {"epoch": 5, "scores": {}, "error": {"message": "RuntimeError('down')"}})
        *graded, failed = read(json.dumps(log), "run.json").rows
        assert [value for row in graded for value in row.scores.values()] == [1, 0.5, 0, 0]
        assert (failed.id, failed.error) == ("q1", "RuntimeError('down')")

    @pytest.mark.parametrize(
        "change",
        [
            {"store": {"Search:contexts": ["a", "b"]}},
            {
                "messages": [
                    {"role": "tool", "content": "['a', 'b']"},
                    {"role": "tool", "function": "submit", "content": "x"},
                ]
            },
            {"messages": [{"role": "tool", "content": [{"type": "text", "text": text} for text in "ab"]}]},
        ],
    )
    def test_passages_come_from_the_store_or_from_tools(self, read, log, change):
        asked = [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": [{"type": "text", "text": "q"}]},
        ]
        log["samples"] = [log["samples"][0] | {"metadata": {}, "input": asked, "id": 1} | change]
        (row,) = read(json.dumps(log), "run.json").rows
        assert (row.question, row.id, row.contexts, row.inputs) == ("q", None, ["a", "b"], {})

    def test_an_unfinished_broken_or_huge_log_is_refused(self, read, log, monkeypatch):
        with pytest.raises(InputError, match="'cancelled'"):
            read(json.dumps(log | {"status": "cancelled"}), "run.json")
        data = (SAMPLES / "inspect.eval").read_bytes()
        with pytest.raises(InputError, match="cut off or broken"):
            read(data[:53] + bytes(40) + data[93:], "run.eval")
        monkeypatch.setattr(source, "MAX_BYTES", len(data))
        with pytest.raises(InputError, match="unpacked file is over the limit"):
            read(data, "run.eval")


def test_mlflow_reads_expectations_and_leaves_out_overridden_assessments(read):
    (trace,) = lines("mlflow-traces.jsonl")
    trace["info"]["assessments"] = [
        {"assessment_name": "guidelines", "feedback": {"value": "no"}, "valid": False},
        {"assessment_name": "guidelines", "feedback": {"value": "yes"}},
        {"assessment_name": "safety", "feedback": {"value": None, "error": {"error_message": "Timeout"}}},
        {"assessment_name": "expected_facts", "expectation": {"serialized_value": {"value": '["30 days."]'}}},
        {"assessment_name": "expected_retrieved_context", "expectation": {"value": [{"doc_uri": "refunds.md"}]}},
    ]
    (row,) = read(as_jsonl([trace]), "run.jsonl").rows
    assert (list(row.scores.values()), row.reasons) == ([1, None], {"safety": "Timeout"})
    assert all(meaning_of(name).gated for name in row.scores)
    assert (row.reference, row.relevant_ids) == ("30 days.", {"refunds.md": 1})


def test_a_promptfoo_csv_tells_a_failed_call_from_a_failed_test(read):
    good, bad = lines("promptfoo.csv")
    rows = read(as_csv([good | {"Status": "ERROR"}, bad | {"Named Scores": '{"Tone": 0.5}'}])).rows
    assert (rows[0].error, rows[0].scores) == (ANSWER, {})
    assert (rows[1].error, rows[1].scores) == (None, {"test_passed": 0, "score": 0, "tone": 0.5})
