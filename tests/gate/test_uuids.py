"""Labels may name passages by UUID, although a passage's UUID otherwise gives way to its document's name."""

import json
from uuid import UUID

import pytest

import ragwhy
from ragwhy import formats
from ragwhy.core.errors import CannotCompare
from ragwhy.core.run import Row, Run
from ragwhy.formats import saved

QUESTIONS = [f"What is part {n}?" for n in range(12)]


def uuid(n, index=0):
    return str(UUID(int=1000 * index + n))


@pytest.fixture
def write(tmp_path):
    def run(name, index=0, first=0, labelled=False):
        rows = [
            {
                "question": question,
                "contexts": [
                    {"id": uuid(m, index), "text": f"Part {m} is a gear.", "source": f"manual{m // 4}.md"}
                    for m in (n + first, n + 1, n)
                ],
                **({"relevant_ids": [uuid(n)]} if labelled else {}),
            }
            for n, question in enumerate(QUESTIONS)
        ]
        (path := tmp_path / name).write_text(json.dumps(rows))
        return str(path)

    return run


@pytest.fixture
def golden(tmp_path):
    rows = [Row(question, relevant_ids={uuid(n): 1}) for n, question in enumerate(QUESTIONS)]
    saved.save(Run(rows), path := tmp_path / "golden.json")
    return str(path)


@pytest.mark.parametrize("in_baseline", [False, True])
def test_a_reindex_is_matched_by_text(write, golden, in_baseline):
    baseline, head = write("old.json", labelled=in_baseline), write("new.json", index=1)
    gate = ragwhy.regress(baseline, head, **({} if in_baseline else {"golden": golden}))
    assert gate.passed
    assert [(metric.baseline, metric.head) for metric in gate.metrics if metric.name == "mrr"] == [(1, 1)]


def test_a_baseline_that_was_saved_without_its_uuids_is_refused(write, golden, tmp_path):
    saved.save(formats.load(write("old.json")), baseline := tmp_path / "baseline.json")
    with pytest.raises(CannotCompare, match="Save the baseline again, with --golden"):
        ragwhy.regress(str(baseline), write("new.json", first=50), golden=golden)
