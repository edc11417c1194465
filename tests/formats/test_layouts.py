"""One table, saved in many layouts, is one run."""

import gzip
import io
import json

import pytest
from arro3.core import Array, DataType, Table
from arro3.io import write_parquet
from hypothesis import given, settings
from hypothesis import strategies as st

import ragwhy
from ragwhy.core.errors import InputError
from ragwhy.formats import load, source
from tests.formats.conftest import as_csv, as_jsonl


def table(scores):
    return [
        {"question": f"What is part {n}?", "answer": f"A bolt of size {n}.", "faithfulness": score}
        for n, score in enumerate(scores)
    ]


def by_column(rows):
    return {name: [row[name] for row in rows] for name in rows[0]}


def parquet(rows):
    types = {str: DataType.string(), float: DataType.float64()}
    columns = {name: Array(cells, types[type(cells[0])]) for name, cells in by_column(rows).items()}
    write_parquet(Table.from_pydict(columns), out := io.BytesIO())
    return out.getvalue()


def nested(row):
    return {
        "inputs": {"query": row["question"]},
        "outputs": {"response": row["answer"]},
        "scores": {"faithfulness": row["faithfulness"]},
    }


def by_metric(row):
    return {
        "question": row["question"],
        "answer": row["answer"],
        "metric": "faithfulness",
        "score": row["faithfulness"],
    }


LAYOUTS = {
    "nested.jsonl": lambda rows: as_jsonl(map(nested, rows)),
    "wrapped.json": lambda rows: json.dumps({"report": {"results": rows}}),
    "columns.json": lambda rows: json.dumps(by_column(rows)),
    "split.json": lambda rows: json.dumps({"columns": list(rows[0]), "data": [list(row.values()) for row in rows]}),
    "run.parquet": parquet,
    "run.csv.gz": lambda rows: gzip.compress(as_csv(rows).encode()),
    "long.csv": lambda rows: as_csv(list(map(by_metric, rows))),
    "closed.csv": lambda rows: as_csv(rows) + "Average,,0.5\n",
}
ROWS = table([0.25, 0.5, 1.0])


@pytest.mark.parametrize("name", LAYOUTS)
@settings(max_examples=10, derandomize=True, deadline=None)
@given(scores=st.lists(st.floats(0, 1), min_size=2, max_size=6))
def test_a_layout_gives_the_rows_of_the_plain_file(read, name, scores):
    assert read(LAYOUTS[name](table(scores)), name).rows == read(as_jsonl(table(scores)), "run.jsonl").rows


def test_a_line_for_each_passage_gives_them_in_rank_order(read):
    run = read("question,rank,chunk_text\nWhy?,2,second\nWhy?,1,first\nHow?,1,only\n")
    assert [row.contexts for row in run.rows] == [["first", "second"], ["only"]]


def test_a_table_of_means_is_a_run_without_rows(read):
    assert read("metric,value\nfaithfulness,0.5\nmrr,0.25\n").means == {"faithfulness": 0.5, "mrr": 0.25}


def test_a_label_picks_one_pipeline_and_the_refusal_lists_them(tmp_path):
    path = tmp_path / "both.csv"
    path.write_text(as_csv([row | {"pipeline": name, "answer": name} for name in ("bm25", "dense") for row in ROWS]))
    assert [row.answer for row in load(f"{path}#dense").rows] == ["dense"] * 3
    with pytest.raises(InputError, match="'bm25', 'dense'"):
        load(path)


def test_a_gzip_that_unpacks_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(source, "MAX_BYTES", 2**20)
    with pytest.raises(InputError, match="unpacked"):
        read(gzip.compress(b"\n" * 2**22), "run.csv.gz")


def test_a_text_file_of_questions_is_a_golden_set(read):
    rows = read("Why, and how?\n\nWhat is the price?\n", "questions.txt").rows
    assert [row.question for row in rows] == ["Why, and how?", "What is the price?"]


def test_a_golden_sets_answer_is_its_reference(tmp_path):
    (golden := tmp_path / "golden.csv").write_text("question,answer\nWhy?,Because.\n")
    (run := tmp_path / "run.csv").write_text("question,answer\nWhy?,No idea.\n")
    [row] = ragwhy.load(run, golden=golden).rows
    assert (row.answer, row.reference) == ("No idea.", "Because.")


@pytest.mark.parametrize("above", ["", "Nightly report,\n\n", "sep=,\n", "Made by: CI\nDate,2025-01-01\n"])
@pytest.mark.parametrize(
    "text",
    [
        "metric,value\nfaithfulness,0.5\nmrr,0.25\nTotal,0.75\n",
        "metric,value,note\nfaithfulness,0.5,\nmrr,0.25,\n",
        "faithfulness,mrr,faithfulness_reason\n0.5,0.25,Fine.\n",
    ],
)
def test_what_surrounds_a_table_of_means_is_left_out(read, above, text):
    assert read(above + text).means == {"faithfulness": 0.5, "mrr": 0.25}


@pytest.mark.parametrize("cell", ["#DIV/0!", "about 0.5", "inf", "n/a"])
@pytest.mark.parametrize("text", ["metric,value\nmrr,{}\nfaithfulness,1\n", "mrr,faithfulness\n{},1\n"])
def test_a_bad_mean_is_named(read, text, cell):
    with pytest.raises(InputError, match="line 2, metric 'mrr'"):
        read(text.format(cell))


@pytest.mark.parametrize("lines", ["mrr,\nbleu,\n", ",0.5\n,0.25\n"])
def test_an_empty_column_of_a_table_of_means_is_named(read, lines):
    with pytest.raises(InputError, match=r"line 2.*a name and a number"):
        read("metric,value\n" + lines)


def test_a_line_for_each_metric_keeps_or_names_every_column(read):
    run = read(
        "question,predicted_answer,metric,score,passed,threshold\n"
        "Why so?,Because.,MRR,0.5,yes,0.1\nWhy\xa0so?,Because.,bleu,0.25,yes,0.1\n"
    )
    assert [(row.answer, row.scores) for row in run.rows] == [("Because.", {"mrr": 0.5, "bleu": 0.25})]
    assert run.unread == ["passed"]


def test_a_rank_may_be_written_as_any_number(read):
    assert read("question,rank,chunk_text\nWhy?,2.00,b\nWhy?,1.00,a\n").rows[0].contexts == ["a", "b"]


@pytest.mark.parametrize("count", [998, 999, 1000, 2001])
def test_closing_rows_are_left_out_of_a_table_of_any_length(read, count):
    assert len(read(as_csv(table([0.5] * count)) + "Average,,0.5\nTotal,,9\n").rows) == count


def test_turns_of_one_wording_with_their_own_ids_are_no_pipelines(read):
    turns = [{"id": f"c{n}-t2", "conversation": f"c{n}", "question": "And then?", "answer": "No."} for n in range(3)]
    assert len(read(as_csv(turns)).rows) == 3


def test_promptfoos_csv_of_several_providers_is_refused_with_the_export_to_use(read):
    header = "query," + ",".join(f"[{name}] prompt,Status,Score,Named Scores,Grader Reason" for name in "ab")
    with pytest.raises(InputError, match=r"promptfoo's CSV.*run\.json#LABEL"):
        read(f"{header}\nWhy?" + ",Because.,PASS,1,,Fine." * 2)


def test_lists_of_scores_beside_the_rows_are_not_a_table(read):
    report = {"results": ROWS, "worst": {"faithfulness": [0, 1], "mrr": [2]}}
    assert len(read(json.dumps(report), "run.json").rows) == 3
