"""Damaged samples of every format end in a result or a RagwhyError. FUZZ_EXAMPLES=2000 runs for longer."""

import json
import os
from contextlib import suppress
from functools import cache
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import ragwhy
from ragwhy.formats import saved
from tests.formats.conftest import as_csv, as_jsonl
from tests.formats.test_xlsx import TABLE, workbook
from tests.support import BASELINE

HERE = Path(__file__).parent
RECORDS = [json.loads(line) for line in BASELINE.read_bytes().splitlines()[:4]]
SAMPLES = {
    **{path.name: path.read_bytes() for path in sorted(HERE.glob("tools/samples/*.json"))},
    **{path.name: path.read_bytes() for path in sorted(HERE.glob("ragas/*.*")) if path.suffix != ".py"},
    "run.jsonl": as_jsonl(RECORDS).encode(),
    "run.json": json.dumps({"label": "main", "settings": {"top_k": 5}, "rows": RECORDS}).encode(),
    "saved.json": None,
    "run.csv": as_csv(RECORDS).encode(),
    "run.xlsx": workbook(Run=[[*TABLE[0], "answer", "faithfulness"], ["q", 7, 30, "30", 0.5], ["r", 8, 1, "2", 1]]),
    "means.json": b'{"label": "main", "means": {"hit@1": 0.37, "mrr": 0.58}}',
    "trec.run": b"1 Q0 a 1 2.5 bm25\n1 Q0 b 2 1.5 bm25\n2 Q0 a 1 0.5 bm25\n",
    "qrels.txt": b"1 0 a 1\n1 0 b 2\n2 0 c 0\n",
    "beir.tsv": b"query-id\tcorpus-id\tscore\n1\ta\t1\n2\tb\t2\n",
}
SPLINTERS = [
    *(bytes([byte]) for byte in b"\0\xff\n\r\t \"',;\\[]{}<>-09"),
    b"",
    b"NaN",
    b"1e999",
    b"\\ud800",
    b"9" * 5000,
]
VALUES = [None, True, 0, -1, 0.5, 1e308, 10**400, float("nan"), float("inf"), "", " ", "\0", "\ud800", "文", "[", "1"]
VALUES += [[], {}, [None], [""], [[]], [{}], [1, "a"], {"a": None}, {"a": 1e308}, {"text": 1}]


@cache
def sample(name):
    if SAMPLES[name] is None:
        Path("four.jsonl").write_bytes(SAMPLES["run.jsonl"])
        saved.save(ragwhy.evaluate("four.jsonl", commit="abc"), Path(name))
    return SAMPLES[name] or Path(name).read_bytes()


def splice(content, random):
    at = random.randrange(len(content) + 1)
    return content[:at] + random.choice(SPLINTERS) + content[at + random.choice([0, 1, 2, 20, len(content)]) :]


def slots(node):
    for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        yield node, key
        yield from slots(node[key])


def damage(name, content, random):
    """Most splices only break the syntax, so this also damages the inside of well-formed JSON and archives."""
    if random.random() < 0.25:
        return splice(content, random)
    if name.endswith(".xlsx"):
        with ZipFile(BytesIO(content)) as old, ZipFile(file := BytesIO(), "w") as new:
            victim = random.choice([member for member in old.namelist() if "sheet2" in member or "workbook" in member])
            for member in old.namelist():
                new.writestr(member, splice(old.read(member), random) if member == victim else old.read(member))
        return file.getvalue()
    if ".json" not in name:
        return splice(splice(content, random), random)
    documents = [json.loads(part) for part in (content.splitlines() if name.endswith(".jsonl") else [content])]
    for parent, key in random.choices(list(slots(documents)), k=random.randint(1, 3)):
        parent[key] = random.choice(VALUES)
    return as_jsonl(documents).encode()


@pytest.mark.parametrize("name", SAMPLES)
@settings(max_examples=int(os.environ.get("FUZZ_EXAMPLES", 10)), phases=[Phase.generate])
@given(random=st.randoms(use_true_random=True))
def test_a_damaged_file_ends_in_a_result_or_a_clear_error(name, random):
    whole, damaged = Path(f"whole-{name}"), Path(f"damaged-{name}")
    whole.write_bytes(sample(name))
    damaged.write_bytes(damage(name, sample(name), random))
    with suppress(ragwhy.RagwhyError):
        ragwhy.regress(damaged, whole, shared_only=True)
    with suppress(ragwhy.RagwhyError):
        ragwhy.investigate(whole, damaged, shared_only=True, max_worse=0, trace="t.json", report=["r.md", "r.xml"])
    with suppress(ragwhy.RagwhyError):
        ragwhy.evaluate(damaged, "saved-again.json", commit="abc")


@pytest.mark.parametrize("start", ['{"format_version": 1, ', "{"], ids=["saved", "plain"])
def test_a_score_that_would_overflow_the_statistics_is_missing(read, start):
    run = read(start + '"rows": [{"question": "q", "scores": {"faithfulness": 1e308, "mrr": 1}}]}', "run.json")
    assert run.rows[0].scores == {"faithfulness": None, "mrr": 1}
