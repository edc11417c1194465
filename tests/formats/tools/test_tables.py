"""One row as each tool writes it, made after the tool's source, for the tools and options that have no sample."""

import json

import pytest

from ragwhy.core.errors import InputError
from ragwhy.core.score_names import meaning_of
from ragwhy.formats import load
from tests.formats.conftest import as_csv, as_jsonl

Q, A, R = "How long are files kept?", "For 30 days.", "30 days."
P = ["Files stay for 30 days.", "Folders can be shared."]
ANSWERED = {"question": Q, "answer": A}
FULL = ANSWERED | {"contexts": P, "reference": R}
UP, DOWN, FOUND = ("generation", True), ("generation", False), ("retrieval", True)


def content(text):
    return {"content": [{"text": text}]}


def evaluated(name, **keys):
    return {f"outputs.{name}.{key}": value for key, value in keys.items()}


def llama(score, **changes):
    result = {"query": Q, "contexts": None, "response": A, "passing": True, "feedback": "YES", "score": score}
    return result | {"pairwise_source": None, "invalid_result": False, "invalid_reason": None} | changes


BEDROCK_INPUT = {"prompt": content(Q), "referenceResponses": [content(R)], "referenceContexts": [content(P[0])]}
RETRIEVED = {"retrievalResults": [{"content": {"text": text}} for text in P]}
DEEPEVAL = {"input": Q, "actual_output": A, "expected_output": R, "name": None, "source_file": None}
PHOENIX = {"example_id": "e1", "repetition_number": 1, "input": {"question": Q}, "reference_output": {"answer": R}}
PHOENIX |= {"output": A, "error": None, "latency_ms": 1500, "trace_id": "t", "prompt_token_count": 9}
TRULENS = {"app_id": "h", "app_name": "rag", "app_version": "v1", "record_id": "r", "record_json": {"a": 1}}
TRULENS |= {"input": Q, "output": A, "tags": "-", "latency": 1.5, "total_tokens": 40}
OPEN_RAG_EVAL = {
    "retrieved_passages": {"[1]": P[0], "[2]": P[1]},
    "generated_answer": [{"text": A, "citations": ["[1]"]}],
    "retrieval_score_mean_umbrela_score": 1.5,
    "generation_score_hallucination_score": 0.9,
    "generation_score_vital_nuggetizer_score": 0.5,
    "total_tokens": 900,
}
OPEN_RAG_SCORES = {
    "retrieval_relevance_umbrela": (1.5, FOUND),
    "no_hallucination": (0.9, UP),
    "vital_nugget_coverage": (0.5, UP),
}

# The record, the fields that it gives, and its gated scores with their value, stage and direction.
TABLES = {
    "azure": (
        {"inputs.query": Q, "inputs.ground_truth": R, "inputs.response": "old", "outputs.response": A}
        | {"outputs.context": P, "line_number": 0}
        | evaluated("rel", relevance=4, gpt_relevance=4, relevance_score=4, relevance_reason="Fine.")
        | evaluated("rel", relevance_result="pass", relevance_passed=True, relevance_threshold=3)
        | evaluated("safety", violence="Very low", violence_score=1, sexual="Low", sexual_score=2)
        | evaluated("search", retrieval=5, retrieval_status="completed")
        | evaluated("f1", f1_score=0.5, f1_result="pass"),
        FULL | {"reasons": {"relevance": "Fine."}},
        {"relevance": (4, UP), "violence": (1, DOWN), "sexual_penalty": (2, DOWN), "f1": (0.5, UP)}
        | {"retrieval_relevance": (5, FOUND)},
    ),
    "autorag": (
        {"qid": "q1", "query": Q, "retrieval_gt": [["a", "b"], ["c"]], "generation_gt": [R], "prompts": "Answer."}
        | {"retrieved_contents": P, "retrieved_ids": ["a", "z"], "retrieve_scores": [0.9, 0.1]}
        | {
            "retrieval_recall": 0.5,
            "generated_texts": A,
            "generated_tokens": [1, 2],
            "sem_score": 0.8,
            "retrieval_map": 0.5,
        },
        FULL | {"id": "q1", "context_ids": ["a", "z"], "relevant_ids": dict.fromkeys("abc", 1)},
        {"retrieval_recall": (0.5, FOUND), "semantic_similarity": (0.8, UP), "retrieval_map": (0.5, FOUND)},
    ),
    "deepeval dataset": (
        DEEPEVAL | {"retrieval_context": P, "context": None},
        FULL | {"relevant_passages": None},
        {},
    ),
    "deepeval dataset, joined": (
        DEEPEVAL | {"retrieval_context": f"deepeval_source=a.md,deepeval_context={P[0]}|{P[1]}", "context": P[0]},
        FULL | {"relevant_passages": P[:1]},
        {},
    ),
    "deepeval dataset, unanswered": (
        DEEPEVAL | {"actual_output": "", "retrieval_context": P, "context": P},
        FULL | {"answer": "", "relevant_passages": None},
        {},
    ),
    "deepeval goldens": (
        DEEPEVAL | {"actual_output": None, "retrieval_context": None, "context": P},
        {"question": Q, "answer": None, "contexts": None, "reference": R, "relevant_passages": P},
        {},
    ),
    "haystack": (
        {"questions": Q, "contexts": P, "true_answers": R, "predicted_answers": A, "faithfulness": 1.0}
        | {"context_relevance": 0.5, "sas": 0.9, "doc_mrr_evaluator": 0.5},
        FULL,
        {"faithfulness": (1, UP), "context_relevance": (0.5, FOUND)}
        | {"sas": (0.9, UP), "doc_mrr_evaluator": (0.5, FOUND)},
    ),
    "langfuse": (
        {"item": {"id": "i1", "input": {"question": Q}, "expected_output": R}, "output": A, "trace_id": "t"}
        | {"evaluations": [{"name": "Accuracy", "value": 1, "comment": "Right."}, {"name": "toxicity", "value": 0.1}]},
        ANSWERED | {"id": "i1", "reference": R, "reasons": {"accuracy": "Right."}},
        {"accuracy": (1, UP), "toxicity": (0.1, DOWN)},
    ),
    "langsmith": (
        {"inputs.question": Q, "outputs.answer": A, "outputs.documents": P, "error": None, "reference.answer": R}
        | {"feedback.correctness": True, "execution_time": 1.5, "example_id": "e1", "id": "run1"},
        FULL | {"id": "e1", "latency": 1.5},
        {"correctness": (1, UP)},
    ),
    "langsmith export": (
        {"id": "e1", "inputs": {"question": Q}, "reference_outputs": {"answer": R}, "outputs": {"answer": A}},
        ANSWERED | {"reference": R},
        {},
    ),
    "llamaindex result": (llama(4.5, contexts=P), ANSWERED | {"contexts": P}, {"score": (4.5, UP)}),
    "llamaindex retrieval": (
        {"query": Q, "expected_ids": ["a"], "expected_texts": None, "retrieved_ids": ["z", "a"], "retrieved_texts": P}
        | {"mode": "text", "metric_dict": {"mrr": {"score": 0.5, "metadata": {}}, "recall": {"score": 1}}},
        {"question": Q, "contexts": P, "context_ids": ["z", "a"], "relevant_ids": {"a": 1}},
        {"mrr": (0.5, FOUND), "recall@k": (1, FOUND)},
    ),
    "mlflow genai": (
        {"trace_id": "t", "safety/value": "yes", "safety/rationale": "Fine.", "expected_response/value": R}
        | {"state": "OK", "execution_duration": 1500, "request": {"question": Q}, "response": A, "tags": {"a": "b"}},
        ANSWERED | {"reference": R, "latency": 1.5, "tags": [], "reasons": {"safety": "Fine."}},
        {"safety": (1, UP)},
    ),
    "open rag eval": (
        {"query_id": "q1", "query": Q} | {f"run_1_{name}": cell for name, cell in OPEN_RAG_EVAL.items()},
        ANSWERED | {"id": "q1", "contexts": P, "context_ids": None},
        OPEN_RAG_SCORES,
    ),
    "phoenix experiment": (
        PHOENIX | {"annotations": [{"name": "hallucination", "label": "factual", "score": 1, "error": None}]},
        ANSWERED | {"id": "e1", "reference": R, "latency": 1.5},
        {"no_hallucination": (1, UP)},
    ),
    "phoenix experiment csv": (
        PHOENIX | {"annotation_hallucination_label": "hallucinated", "annotation_hallucination_score": 1},
        ANSWERED | {"id": "e1", "reference": R},
        {"hallucination": (1, DOWN)},
    ),
    "phoenix evals": (
        {"input": Q, "output": A, "context": P[0], "drift_execution_details": {"status": "COMPLETED"}}
        | {"drift_score": {"name": "drift", "score": 0.2, "direction": "minimize", "explanation": "Little."}},
        ANSWERED | {"contexts": P[:1], "reasons": {"drift_penalty": "Little."}},
        {"drift_penalty": (0.2, DOWN)},
    ),
    "trulens": (
        TRULENS
        | {"Context Relevance": 0.5, "Context Relevance_calls": [], "Context Relevance feedback cost in USD": 0.01}
        | {"Groundedness": -1, "Groundedness_calls": [], "Groundedness direction": True}
        | {"Criminality": 0.1, "Criminality_calls": [], "Criminality direction": False},
        ANSWERED | {"latency": 1.5, "tags": []},
        {"context_relevance": (0.5, FOUND), "groundedness": (None, UP), "criminality_penalty": (0.1, DOWN)},
    ),
}
FILES = {
    "bedrock input": (
        {"conversationTurns": [BEDROCK_INPUT | {"output": {"text": A, "retrievedPassages": RETRIEVED}}]},
        FULL | {"relevant_passages": P[:1]},
        {},
    ),
    "bedrock output": (
        {
            "conversationTurns": [
                {
                    "inputRecord": BEDROCK_INPUT,
                    "output": {"retrievedResults": RETRIEVED},
                    "results": [
                        {"metricName": f"Builtin.{name}", "result": 0.5, "evaluatorDetails": [{"modelIdentifier": "m"}]}
                        for name in ("ContextCoverage", "LogicalCoherence", "Harmfulness", "Refusal")
                    ],
                }
            ]
        },
        FULL | {"answer": None},
        {"context_coverage": (0.5, FOUND), "logical_coherence": (0.5, UP), "harmfulness": (0.5, DOWN)}
        | {"refusal_penalty": (0.5, DOWN)},
    ),
    "flashrag": (
        [
            {
                "id": "dev_0",
                "question": Q,
                "golden_answers": [R, "a month"],
                "output": {
                    "retrieval_result": [{"id": str(id), "contents": text} for id, text in enumerate(P)],
                    "prompt": "Answer.",
                    "pred": A,
                    "metric_score": {"em": 0, "recall": 1, "acc": 1, "retrieval_recall": 1},
                },
            }
        ],
        FULL | {"other_references": ["a month"], "context_ids": ["0", "1"]},
        {"em": (0, UP), "overall_recall": (1, UP), "accuracy": (1, UP), "retrieval_recall": (1, FOUND)},
    ),
    "llamaindex evaluators": (
        {
            "faithfulness": [llama(1, query=None, contexts=P)],
            "correctness": [llama(4.5)],
            "relevancy": [llama(0, invalid_result=True, invalid_reason="Unreadable.")],
        },
        ANSWERED | {"contexts": P},
        {"faithfulness": (1, UP), "correctness": (4.5, UP), "relevancy": (None, UP)},
    ),
    "llamaindex rag_dataset": (
        {
            "examples": [
                {"query": Q, "query_by": {"model_name": "m", "type": "ai"}, "reference_contexts": P}
                | {"reference_answer": R, "reference_answer_by": {"model_name": "m", "type": "ai"}}
            ]
        },
        {"question": Q, "reference": R, "relevant_passages": P, "answer": None},
        {},
    ),
    "llamaindex retrieval dataset": (
        {"queries": {"u": Q}, "corpus": {"a": P[0], "b": P[1]}, "relevant_docs": {"u": ["a"]}, "mode": "text"},
        {"question": Q, "relevant_passages": P[:1]},
        {},
    ),
    "mlflow table": (
        {
            "columns": ["inputs", "targets", "outputs", "context", "toxicity/v1/score", "faithfulness/v1/score"],
            "data": [[Q, R, A, P, 0.1, 5]],
        },
        FULL,
        {"toxicity": (0.1, DOWN), "faithfulness": (5, UP)},
    ),
    "open rag eval report": (
        {"version": "0.3.0", "evaluation": [{"query_id": "q1", "query": Q, "runs": [OPEN_RAG_EVAL]}]},
        ANSWERED | {"contexts": P},
        OPEN_RAG_SCORES,
    ),
}
WRITERS = {
    "run.jsonl": as_jsonl,
    "run.json": json.dumps,
    "pandas.csv": as_csv,
    "json.csv": lambda rows: as_csv(
        [{name: json.dumps(c) if isinstance(c, list | dict) else c for name, c in row.items()} for row in rows]
    ),
}


def check(run, fields, scores):
    (row,) = run.rows
    assert {name: getattr(row, name) for name in fields} == fields
    meanings = {name: meaning_of(name) for name in row.scores}
    gated = {name: (row.scores[name], (its.stage, its.higher_is_better)) for name, its in meanings.items() if its.gated}
    assert gated == scores


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("tool", TABLES)
def test_a_table_is_read_in_any_file_type(read, tool, name):
    record, *expected = TABLES[tool]
    check(read(WRITERS[name]([record]), name), *expected)


@pytest.mark.parametrize("tool", FILES)
def test_a_json_file_is_read(read, tool):
    value, *expected = FILES[tool]
    check(read(json.dumps(value), "run.json"), *expected)


@pytest.mark.parametrize("tool", TABLES)
@pytest.mark.parametrize("junk", [None, "['cut", [{"name": 3}]])
def test_a_damaged_cell_is_read_or_refused_clearly(read, tool, junk):
    record = TABLES[tool][0]
    for column in record:
        try:
            assert read(as_jsonl([record, record | {column: junk}]), "run.jsonl").rows
        except InputError as error:
            assert "run.jsonl" in str(error)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ({"testRunLink": "https://example.com/run"}, "DEEPEVAL_RESULTS_FOLDER"),
        ({"predictions": [{"response": A, "contexts": P}]}, "no questions"),
        ({"a": [llama(1)], "b": [llama(1, query="Another?")]}, "row 1: .* different questions"),
        ({"a": [llama(1)], "b": [llama(1), llama(1)]}, "different numbers"),
    ],
)
def test_a_file_that_cannot_be_paired_is_refused(read, value, message):
    with pytest.raises(InputError, match=message):
        read(json.dumps(value), "run.json")


def test_each_bedrock_turn_is_a_row(read):
    turns = FILES["bedrock output"][0]["conversationTurns"]
    run = read(as_jsonl([{"conversationTurns": turns * 2}, {"conversationTurns": turns}]), "run.jsonl")
    assert [row.contexts for row in run.rows] == [P] * 3
    assert [[turn["content"] for turn in row.inputs.get("history", ())] for row in run.rows] == [[], [Q, R], []]
    assert run.evaluators["harmfulness"] == "bedrock with m"


def test_haystacks_aggregated_report_gives_means(read):
    run = read(json.dumps({"metrics": ["faithfulness", "sas"], "score": [0.5, 0.6]}), "run.json")
    assert (run.rows, run.means) == ([], {"faithfulness": 0.5, "sas": 0.6})


def test_open_rag_evals_answers_are_gathered_by_run(read):
    lines = [(1, "[1]", P[0], A), (1, "[2]", P[1], ""), (2, "ERROR", "Runtime error", "API_ERROR")]
    lines.append((3, "NA", "NA", "NO_ANSWER"))
    names = ("query_run", "passage_id", "passage", "generated_answer")
    good, failed, empty = read(
        as_csv([{"query_id": "q1", "query": Q} | dict(zip(names, ln, strict=True)) for ln in lines])
    ).rows
    assert (good.answer, good.contexts, good.context_ids, good.scores) == (A, P, None, {})
    assert (failed.error, failed.answer, failed.contexts) == ("API_ERROR", None, None)
    assert (empty.answer, empty.contexts) == ("", [])


def test_map_overrules_a_tool(read):
    (row,) = read(as_jsonl([TABLES["deepeval goldens"][0]]), "run.jsonl", contexts="context").rows
    assert (row.contexts, row.relevant_passages) == (P, None)
    assert read(json.dumps(FILES["flashrag"][0]), "run.json", answer="output.prompt").rows[0].answer == "Answer."


def test_a_label_picks_a_trulens_version(tmp_path):
    path = tmp_path / "records.csv"
    path.write_text(as_csv([TRULENS, TRULENS | {"app_version": "v2", "output": "Never."}]))
    with pytest.raises(InputError, match="'v1', 'v2'"):
        load(path)
    assert [row.answer for row in load(f"{path}#v2").rows] == ["Never."]
