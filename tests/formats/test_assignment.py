import json

import pytest

import ragwhy
from ragwhy.core.errors import InputError
from ragwhy.core.run import Row
from ragwhy.core.score_names import meaning_of
from ragwhy.formats.columns import Columns
from ragwhy.formats.headings import guess
from ragwhy.formats.rows import build_run
from ragwhy.formats.source import Document

from .conftest import as_jsonl

ONE, TWO = "The ferry leaves at six.", "Tickets are sold at the kiosk."


@pytest.mark.parametrize(
    ("field", "names"),
    [
        ("question", "inputs.query questions input_text userQuery original_question input.question queries"),
        ("answer", "outputs.response predicted_answers pred output.pred rag_answer LLMResponse answers answer_text"),
        ("reference", "truth gt_answer golden_answers true_answers inputs.ground_truth reference_outputs.answer ideal"),
        ("contexts", "outputs.context output.retrieval_result retrieved_texts top_5_chunks source_nodes"),
        ("context_ids", "retrieved_files doc_ids retrieved_urls"),
        ("relevant_ids", "gt_doc_ids expected_files relevant_chunk_ids"),
        ("relevant_passages", "gold_context ground_truth_context supporting_passages"),
        ("latency", "elapsed_ms response_time latency_sec total_time_s"),
        ("tokens", "usage.total_tokens tokens_used"),
        (None, "answer_relevancy context_precision judge.response outputs.id correct model system_prompt sub_queries"),
        (None, "generation_model retriever_name search eval_result"),
    ],
)
def test_a_name_is_read_by_its_words(field, names):
    assert {name: (found := guess(name)) and found.field for name in names.split()} == dict.fromkeys(
        names.split(), field
    )


@pytest.mark.parametrize(
    ("gold", "made"), [("answer", "response"), ("answer", "rag_answer"), ("inputs.answer", "outputs.answer")]
)
def test_answer_beside_a_generated_one_is_the_reference(rows, gold, made):
    assert rows({"question": "q", gold: "gold", made: "a"}) == [Row("q", answer="a", reference="gold")]
    assert rows({"question": "q", gold: "gold", made: ""}) == [Row("q", answer="", reference="gold")]


def test_a_column_means_the_same_in_a_row_that_lacks_its_neighbour(read):
    records = [{"question": "q", "answer": "gold", "error": "timeout"}, {"question": "r", "answer": "g", "pred": "a"}]
    assert [(row.reference, row.answer) for row in read(as_jsonl(records), "r.jsonl").rows] == [
        ("gold", None),
        ("g", "a"),
    ]


def test_a_late_column_is_read_or_refused_but_changes_no_meaning(read):
    records = [{"question": f"q{number}", "answer": "a"} for number in range(1500)]
    assert read(as_jsonl([*records, {"question": "r", "truth": "gold"}]), "r.jsonl").rows[-1].reference == "gold"
    with pytest.raises(InputError, match=r"line 1501.*'answer' is the answer column"):
        read(as_jsonl([*records, {"question": "r", "answer": "gold", "response": "a"}]), "r.jsonl")


def test_cells_overrule_a_name(rows):
    record = {"question": "q", "answer": "a", "correct_answer": True, "retrieved_chunks": 5, "sources": ["a b.pdf"]}
    (row,) = rows(record | {"expected_sources": ["a b.pdf"]})
    assert (row.reference, row.contexts, row.scores["correct_answer"]) == (None, None, 1)
    assert (row.context_ids, row.relevant_ids) == (["a b.pdf"], {"a b.pdf": 1})


def test_context_is_gold_beside_retrieved_passages_or_in_a_golden_set(rows):
    (run,) = rows({"input": "q", "actual_output": "a", "retrieval_context": [ONE, TWO], "context": [ONE]})
    (golden,) = rows({"input": "q", "actual_output": None, "expected_output": "r", "context": [ONE]})
    assert (run.contexts, run.relevant_passages, golden.contexts, golden.relevant_passages) == (
        [ONE, TWO],
        [ONE],
        None,
        [ONE],
    )


@pytest.mark.parametrize("context", [None, f"{ONE}\n{TWO}", [ONE, TWO]])
@pytest.mark.parametrize("name", ["documents", "retrieval_context"])
def test_a_blank_or_repeated_column_is_passed_over(rows, name, context):
    assert rows({"question": "q", "context": context, name: [ONE, TWO]}) == [Row("q", contexts=[ONE, TWO])]


@pytest.mark.parametrize(
    ("opening", "ids"),
    [("{}.pdf#page=2: ", ["a.pdf#page=2", "b.pdf#page=2"]), ("Source: {}\n", ["a", "b"]), ("Document 1: ", None)],
)
def test_joined_passages_are_parted_at_their_sources(rows, opening, ids):
    text = f"{opening.format('a')}{ONE}\n\nNote: more.\n\n{opening.format('b')}{TWO}"
    assert rows({"question": "q", "context": text}) == [Row("q", None, None, [f"{ONE}\n\nNote: more.", TWO], ids)]


@pytest.mark.parametrize("write", [json.dumps, repr, dict])
def test_objects_in_cells_are_opened(rows, write):
    record = {
        "inputs": write({"question": "q", "filter": {"team": "hr"}}),
        "expected": write({"answer": "gold"}),
        "outputs": write({"answer": "a", "documents": [{"page_content": ONE}]}),
    }
    assert rows(record, record)[0] == Row("q", None, "a", [ONE], reference="gold", inputs={"filter": {"team": "hr"}})


def test_map_takes_a_path(rows):
    record = {"turns": [{"says": "q"}, {"says": "a"}], "trace": json.dumps({"hits": [{"body": ONE}, {"body": TWO}]})}
    found = rows(record, question="turns[0].says", answer="turns[-1].says", contexts="trace.hits[*].body")
    assert [(row.question, row.answer, row.contexts) for row in found] == [("q", "a", [ONE, TWO])]
    with pytest.raises(InputError, match="no such column"):
        rows(record, question="turns[0].asks")


def test_parameters_and_usage_are_no_scores(rows):
    record = {"question": "q", "line_number": 3, "f1_threshold": 0.5, "top_k": 5, "f1": 0.5, "cost": "$0.02"}
    found = rows(record | {"prompt_tokens": 7, "completion_tokens": 3, "chat_history": ["hi"]})
    extras = found[0].extras
    assert extras.keys() == {"f1_threshold", "top_k"}
    assert found == [Row("q", scores={"f1": 0.5}, tokens=10, cost=0.02, inputs={"history": ["hi"]}, extras=extras)]
    assert rows({"question": "q", "prompt_tokens": 7, "total_tokens": 10}) == [Row("q", tokens=10)]


@pytest.mark.parametrize(
    ("path", "name"),
    [("outputs.f1_score.f1_score", "f1_score"), ("toxicity/v1/score", "toxicity"), ("output.metric_score.mrr", "mrr")],
)
def test_a_score_behind_a_path_keeps_its_meaning(path, name):
    assert meaning_of(path) == meaning_of(name)
    assert meaning_of(path).gated


def test_tags_that_differ_in_form_are_one(rows):
    found = rows({"question": "q", "tags": "Café"}, {"question": "r", "tags": "cafe\u0301, CAFÉ"})
    assert [row.tags for row in found] == [["Café"], ["Café"]]


def test_the_likeliest_question_column_is_offered(rows):
    with pytest.raises(InputError, match="Most likely: --map question=Frage"):
        rows({"Antwort": "Um sechs Uhr.", "Frage": "Wann fährt sie?"})


def test_in_a_golden_set_answer_and_contexts_are_labels():
    document = Document([("row 1", {"question": "q", "answer": "gold", "contexts": [ONE]})])
    assert build_run("g", document, Columns({}, golden=True)).rows == [
        Row("q", reference="gold", relevant_passages=[ONE])
    ]


def test_no_sources_at_all_is_an_empty_result(rows):
    assert rows({"question": "q", "sources": []}) == [Row("q", contexts=[], context_ids=[])]


def test_an_object_of_scores_may_hold_reasons_and_bookkeeping(rows):
    metrics = {"faithfulness": {"score": 0.5, "reason": "Half."}, "top_k": 3, "total_tokens": 9}
    found = rows({"question": "q", "metrics": metrics})
    assert found == [Row("q", scores={"faithfulness": 0.5}, reasons={"faithfulness": "Half."}, tokens=9)]


def test_the_mapping_is_returned_with_the_files_own_columns(read):
    run = read("Query,rank,chunk_text,Notes\nWhy?,1,First.,Seen.\nWhy?,2,Second.,Seen.\n")
    assert (run.columns, run.unread) == ({"question": "Query", "contexts": "chunk_text"}, ["Notes"])


def test_a_path_may_start_at_a_column_with_spaces_and_dots(rows):
    (row,) = rows({"question": "q", "My app.hits": json.dumps([{"body": ONE}])}, contexts="My app.hits[*].body")
    assert row.contexts == [ONE]


def test_a_table_of_something_else_is_no_run(read):
    with pytest.raises(InputError, match="no question column; the columns are 'id', 'name', 'credit_risk'"):
        read("id,name,credit_risk\n1,First Ltd,0.2\n2,Second Ltd,0.7\n")


def test_records_that_run_down_a_column_are_refused_by_their_real_header(read):
    with pytest.raises(InputError, match="the columns are 'Field', 'Content'"):
        read("Field,Content\nQuestion,Why?\nAnswer,Because.\nQuestion,How?\nAnswer,Slowly.\n")


@pytest.mark.parametrize(("name", "what"), [("config.yaml", "YAML"), ("mlflow.db", "a database"), ("a.ods", "ODS")])
def test_a_file_that_is_not_read_is_called_what_it_is(read, name, what):
    with pytest.raises(InputError, match=f"this is .*{what}"):
        read("question: Why?\n", name)


def test_a_printed_result_is_its_value_and_reason(rows):
    (row,) = rows({"question": "q", "faithfulness": "MetricResult(value=0.5, reason='Half, (roughly).')"})
    assert (row.scores, row.reasons) == ({"faithfulness": 0.5}, {"faithfulness": "Half, (roughly)."})


def test_a_golden_sets_unread_column_is_named_with_a_ready_map(tmp_path, caplog):
    (golden := tmp_path / "golden.csv").write_text(f"question,quotes_any\nWhy?,{ONE}\n")
    with caplog.at_level("INFO", "ragwhy"):
        ragwhy.load(golden, golden=golden)
    assert "--map relevant_passages=quotes_any" in caplog.text


def test_a_misspelt_key_after_a_wildcard_is_no_empty_result(rows):
    with pytest.raises(InputError, match="no such column"):
        rows({"question": "q", "trace": {"hits": [{"body": ONE}]}}, contexts="trace.hits[*].text")
    (row,) = rows({"question": "q", "trace": {"hits": []}}, contexts="trace.hits[*].text")
    assert row.contexts == []


def test_a_filter_that_compares_a_text_with_a_number_is_refused(rows):
    with pytest.raises(InputError, match="no such column"):
        rows({"question": "q", "trace": {"hits": [{"score": "high"}]}}, contexts="trace.hits[?score > `0.5`].score")
