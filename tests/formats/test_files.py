import hashlib
import json

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ragwhy.core.errors import InputError
from ragwhy.core.run import Row, Run
from ragwhy.formats import load

quick = settings(derandomize=True, max_examples=60, deadline=None, database=None)

CSV = 'question,answer,recall\nq,"a\nb\u2028c",0.125\nr,d,\n'
RECORDS = [
    {"question": "q", "answer": "a\nb\u2028c", "recall": 0.125},
    {"question": "r", "answer": "d", "recall": None},
]
JSONL = "\n".join(json.dumps(record, ensure_ascii=False) for record in RECORDS)
ROWS = [Row("q", answer="a\nb\u2028c", scores={"recall": 0.125}), Row("r", answer="d", scores={"recall": None})]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("run.csv", CSV),
        ("RUN.CSV", "\ufeff" + CSV.replace("\n", "\r\n")),
        ("run.csv", "sep=;\n" + CSV.replace(",", ";").replace(".", ",")),
        ("run.tsv", CSV.replace(",", "\t")),
        ("run.csv", "Nightly run, May\n\n" + CSV + ",,\n\n"),
        ("run.csv", CSV.replace("question,answer,recall", " Question , ANSWER,Recall ")),
        ("run.csv", CSV.replace("\nr,", "\nquestion,answer,recall\nr,")),
        ("run.txt", CSV),
        ("run.jsonl", JSONL),
        ("run.jsonl", "\ufeff" + JSONL.replace("\n", "\r\n\r\n")),
        ("run.jsonl", JSONL.replace("null", "NaN")),
        ("run.jsonl", "\n".join(json.dumps(record, indent=2) for record in RECORDS)),
        ("run.jsonl", json.dumps(RECORDS, indent=2)),
        ("run.json", json.dumps({"rows": RECORDS})),
        ("run", JSONL),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(read, name, text):
    assert read(text, name).rows == ROWS


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("run.csv", "\n", "is empty"),
        ("run.csv", "question,answer\n", "no rows"),
        ("run.csv", "question\ncafé\n".encode("cp1252"), "line 2: .*as UTF-8"),
        ("run.csv", CSV.encode("utf-16-le"), "line 1: .*as UTF-8"),
        ("run.csv", CSV + 's,"cut', "line 5: a quoted cell"),
        ("run.csv", CSV + "s,yes, and no,1\n", "line 5: .*has 4"),
        ("run.csv", CSV + "Average,,0.125\ns,e,1", "line 5: .*summary"),
        ("run.csv", "question;latency_ms\nq;1.250\nr;830,5", "line 2, .*ambiguous"),
        ("run.csv", CSV + "s,cut", "line 5: .*has 2"),
        ("run.csv", "question,answer,answer\nq,a,b\n", "line 1: two columns"),
        ("run.jsonl", '{"question": "q"}\n\n{"question": "r",\n{"question": "s"}', "line 3: .*broken"),
        ("run.jsonl", JSONL + "\nnull", "line 3: a row must be an object"),
        ("run.json", '[{"question": "q"}, 3]', "row 2: a row must be an object"),
        ("run.json", '{"rows": [{"question": "q"}], "settings": 3}', "settings"),
        pytest.param("run.json", "[" * 200_000, "nested too deep", id="deep"),
    ],
)
def test_a_bad_file_is_refused_with_its_place(read, name, content, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read(content, name)


@pytest.mark.parametrize("name", ["absent.csv", "."])
def test_an_unreadable_path_is_refused(tmp_path, name):
    with pytest.raises(InputError, match="cannot read"):
        load(tmp_path / name)


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_ROWS"])
def test_a_file_over_a_limit_is_refused(rows, monkeypatch, limit):
    monkeypatch.setattr(f"ragwhy.formats.source.{limit}", 1)
    with pytest.raises(InputError, match="over the limit"):
        rows(*RECORDS)


def test_a_run_knows_its_file(read):
    run = read(CSV)
    assert run.source.endswith("run.csv")
    assert run.sha256 == hashlib.sha256(CSV.encode()).hexdigest()


def test_a_long_cell_is_read_whole(rows):
    assert rows({"question": "q", "contexts": ["x" * 200_000]})[0].contexts == ["x" * 200_000]


def test_half_an_emoji_is_replaced(read):
    assert read(r'{"question": "q", "answer": "hi \ud83d"}', "run.jsonl").rows[0].answer == "hi \ufffd"


words = st.text("abé水", min_size=1, max_size=4)
saved_rows = st.builds(
    Row,
    question=words,
    id=st.none() | words,
    answer=words,
    contexts=st.lists(st.text(), max_size=3),
    context_ids=st.lists(words, max_size=3),
    reference=st.none() | words,
    relevant_ids=st.none() | st.dictionaries(words, st.floats(0.5, 3), max_size=3),
    relevant_passages=st.none() | st.lists(words, max_size=2),
    answerable=st.none() | st.booleans(),
    tags=st.lists(words, unique=True, max_size=2),
    error=st.none() | words,
    abstained=st.none() | st.booleans(),
    latency=st.none() | st.floats(0, 60),
    scores=st.dictionaries(words, st.none() | st.floats(0, 1), max_size=2),
    reasons=st.dictionaries(words, words, max_size=2),
)


@quick
@given(st.lists(saved_rows, min_size=1, max_size=3))
def test_a_saved_run_reads_back_unchanged(read, rows):
    run = Run(rows, label="main", commit="abc", settings={"k": 5}, evaluators={"recall": "ragas"})
    assert msgspec.structs.replace(read(msgspec.json.encode(run), "run.json"), source="", sha256="", columns={}) == run


@pytest.mark.parametrize(("name", "text"), [("run.csv", CSV.replace("answer", "contexts")), ("run.jsonl", JSONL)])
@quick
@given(at=st.integers(0, 100), damage=st.text("[]{}()'\",;:\\\n\0 a1", max_size=6))
def test_a_damaged_file_raises_nothing_but_input_error(read, name, text, at, damage):
    try:
        run = read(text[:at] + damage + text[at + 2 :], name)
    except InputError:
        return
    assert run.rows


@pytest.mark.parametrize(
    "golden",
    [
        [{"question": "q", "expected_doc": 7}],
        {"query": "q", "relevant_ids": ["7"]},
        {"id": "set-1", "version": 2, "questions": [{"query": "q", "relevant_ids": [7]}]},
    ],
)
def test_a_hand_kept_golden_set_is_read(read, golden):
    assert read(json.dumps(golden), "golden.json").rows == [Row("q", relevant_ids={"7": 1})]


def test_the_stated_nesting_is_read(read):
    assert read('{"question": "q", "extra": ' + "[" * 500 + "]" * 500 + "}", "run.json").rows == [Row("q")]
