"""Spans as the instrumentations themselves wrote them."""

import csv
import io
import json
from pathlib import Path

import pytest

from ragwhy.formats import load
from ragwhy.formats.source import Document
from ragwhy.formats.spans import otlp, regroup, traces

SAMPLES = Path(__file__).parent / "samples"
QUESTION, ANSWER = "What is the minimum wholesale order?", "The minimum wholesale order is 200 units."


def records(name):
    return [("line 1", json.loads(line)) for line in (SAMPLES / f"{name}.jsonl").read_text().splitlines()]


@pytest.mark.parametrize(
    ("name", "first_id", "origins"),
    [
        ("logfire-instrument", None, ["a function's arguments", "return", "return"]),
        ("openllmetry-decorators", None, ["traceloop.entity.input", *["traceloop.entity.output"] * 2]),
        ("openllmetry-langchain", "wholesale.md", ["traceloop.entity.input", *["traceloop.entity.output"] * 2]),
    ],
)
def test_a_request_is_read_from_the_attributes_that_are_named(name, first_id, origins):
    row = load(SAMPLES / f"{name}.jsonl").rows[-1]
    assert (row.question, row.answer, row.tokens, len(row.contexts)) == (QUESTION, ANSWER, 70, 3)
    assert row.contexts[0].startswith(ANSWER)
    assert (row.context_ids or [None])[0] == first_id
    named = regroup(name, Document(records(name))).origins
    assert [named[field] for field in ("question", "answer", "contexts")] == origins


def test_scrubbed_passages_are_unknown_and_not_lost(caplog):
    row = load(SAMPLES / "logfire-instrument.jsonl").rows[0]
    assert (row.answer, row.contexts) == ("Customers have 30 days to request a refund.", None)
    assert "Logfire scrubbed" in caplog.text


def test_what_a_tool_returned_is_read_from_the_prompt_if_it_was_scrubbed():
    [row] = load(SAMPLES / "logfire-agent.jsonl").rows
    assert len(row.contexts) == 3
    assert "A password must have at least 14 characters. Spaces are allowed." in row.contexts


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "json"])
def test_logfire_records(read, suffix):
    rows = [
        {
            "trace_id": span.trace,
            "span_id": span.id,
            "parent_span_id": span.parent or None,
            "span_name": span.name,
            "message": span.name,
            "start_timestamp": f"2026-01-01T00:00:{int(span.start * 1e3) % 10**5 / 1e4:09.6f}Z",
            "attributes": {name: value for name, value in span.attributes.items() if " " not in name},
        }
        for span in otlp.spans("", records("logfire-instrument"))
    ]
    table = csv.DictWriter(text := io.StringIO(), list(rows[0]))
    table.writeheader()
    table.writerows(row | {"attributes": json.dumps(row["attributes"])} for row in rows)
    texts = {
        "csv": text.getvalue(),
        "jsonl": "\n".join(map(json.dumps, rows)),
        "json": json.dumps({"columns": [{"name": name} for name in rows[0]], "rows": rows}),
    }
    found = {row.question: row for row in read(texts[suffix], f"records.{suffix}").rows}
    assert (len(found), found[QUESTION].answer, len(found[QUESTION].contexts)) == (2, ANSWER, 3)


def test_mlflow():
    (trace,) = traces.joined(otlp.read_span("", span) for span in json.loads((SAMPLES / "mlflow.json").read_text()))
    row, _ = traces.fields(trace)
    assert (row["question"], row["context_ids"][0]) == ("What discount do students get?", "students.md")
    [call] = row["calls"]
    assert (call.model, call.reply, call.finish, call.input_tokens) == ("gpt-4o-mini", row["answer"], "stop", 60)
    assert (row["tokens"], row["cost"]) == (70, 1.5e-05)
