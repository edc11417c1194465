"""A passage is read in the same way from a file, a live reply and a span."""

import json

import pytest

from ragwhy.core.run import Row, Run
from ragwhy.core.settings import Settings
from ragwhy.gate.labels import with_golden
from ragwhy.targets.replies import ReplyReader
from ragwhy.targets.rows import settled
from tests.formats.spans.build import chain, otlp, span

UUID = "9739d624-bd5f-4a32-bed4-d5198a285c16"
STORED = {"id": UUID, "page_content": "Ask.", "metadata": {"source": "refunds.pdf", "page": 3}}


@pytest.fixture(params=["file", "span", "reply"])
def labelled(request, read):
    def row(passage, labels):
        if request.param == "reply":
            reply = ReplyReader(Settings()).read(Row("q", relevant_ids=labels), {"contexts": [passage]}, False)
            return settled([reply])[0]
        search = span("RETRIEVER", gen_ai__retrieval__documents=json.dumps([passage]))
        texts = {"file": json.dumps({"question": "q", "contexts": [passage]}), "span": otlp(chain("q", "a", search))}
        return with_golden(read(texts[request.param], "run.jsonl"), Run([Row("q", relevant_ids=labels)])).rows[0]

    return row


@pytest.mark.parametrize(
    ("passage", "labels", "name"),
    [
        (STORED, None, "refunds.pdf#page=3"),
        (STORED, {UUID: 1}, UUID),
        ({"id": UUID, "text": "Ask."}, None, UUID),
        ({"doc": "refunds.md", "text": "Ask."}, None, "refunds.md"),
        ({"node": {"text": "Ask.", "metadata": {"file_name": "a.md"}}, "score": 1}, None, "a.md"),
        ({"lc": 1, "id": ["langchain", "Document"], "kwargs": STORED}, None, "refunds.pdf#page=3"),
    ],
)
def test_text_and_id(labelled, passage, labels, name):
    row = labelled(passage, labels)
    assert (row.contexts, row.context_ids) == (["Ask."], [name])
