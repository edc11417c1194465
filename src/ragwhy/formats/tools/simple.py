"""The tools whose files need little more than having their columns renamed."""

from collections.abc import Callable
from typing import Any

from ragwhy.core.errors import InputError
from ragwhy.formats import scalars
from ragwhy.formats.mapping import Via, opened
from ragwhy.formats.scalars import optional_text
from ragwhy.formats.source import Cells, Document, Source, located
from ragwhy.formats.tools.scores import Score, plain_name, score
from ragwhy.formats.tools.tool import At, Tool, first_of, items, members, objects

# These judge the answer in FlashRAG and RAGChecker, and retrieval in other tools.
_OF_THE_ANSWER = {"precision": "overall_precision", "recall": "overall_recall"}


def _scores(**renamed: str) -> Callable[[Any], list[Score]]:
    return lambda cell: [score(renamed.get(name, name), value) for name, value in members(cell).items()]


def _autorag_passages(record: Cells) -> Cells:
    """The passages and their ids. Columns without a suffix are preferred: they hold the last node's output."""
    columns = {"contexts": "retrieved_contents", "context_ids": "retrieved_ids"}
    return {field: first_of(record, name, f"{name}_semantic", f"{name}_lexical") for field, name in columns.items()}


def _harness_snapshot(source: Source, value: Cells) -> Document | None:
    """A run of rag-eval-harness. Its rows have the usual names, so they need no translation."""
    if not value.keys() >= {"run_id", "evaluator", "means"}:
        return None
    if (status := value.get("status", "completed")) != "completed":
        raise InputError(f"{source.path}: the run's status is {status!r}; only a completed run can be compared")
    with located(source.path, "key 'means'"):
        means = {name: scalars.number(cell) for name, cell in members(value["means"]).items()}
    means = {name: mean for name, mean in means.items() if mean is not None}
    document = source.table(
        value.get("rows", []), label=optional_text(value.get("label")), commit=optional_text(value.get("git_sha"))
    )
    document.records, names = list(document.records), dict.fromkeys(means)
    for where, row in document.records:
        with located(source.path, where):
            names |= (scores := members(row.get("metrics")))
        # The only sign of an abstention is that the answer has no score.
        if not row.get("error") and not scores.keys() & {"faithfulness", "answer_relevancy"}:
            row["abstained"] = True
    evaluator = f"rag-eval-harness {optional_text(value['evaluator'])}"
    document.about |= {"means": means, "evaluators": dict.fromkeys(names, evaluator)}
    return document


def _langfuse_scores(cell: Any) -> list[Score]:
    return [score(plain_name(item.get("name")), item.get("value"), item.get("comment")) for item in objects(cell)]


def _langsmith_feedback(record: Cells) -> Cells:
    return {
        name.removeprefix("feedback."): At(name, cell) for name, cell in record.items() if name.startswith("feedback.")
    }


AUTORAG = Tool(
    {
        "id": "qid",
        "question": "query",
        "answer": "generated_texts",
        "reference": Via("generation_gt", items),
        "relevant_ids": Via("retrieval_gt", lambda cell: [id for group in items(cell) for id in items(group)] or None),
        "semantic_similarity": "sem_score",
    },
    _autorag_passages,
    ignored="(retrieve_scores|retrieved_(contents|ids)|generated_|prompts|queries).*",
    has_user_columns=True,
)
FLASHRAG = Tool(
    {
        "reference": "golden_answers",
        "answer": "output.pred",
        "contexts": "output.retrieval_result",
        "scores": Via("output.metric_score", _scores(**_OF_THE_ANSWER, acc="accuracy")),
    },
    # An output that is no object is another tool's answer to FlashRAG's questions.
    derive=lambda record: {} if isinstance(opened(record.get("output")), dict) else {"output": record.get("output")},
    ignored="choices|metadata",
    has_user_columns=True,
)
LANGFUSE = Tool(
    {
        "id": "item.id",
        "input": "item.input",
        "expected_output": "item.expected_output",
        "output": "output",
        "scores": Via("evaluations", _langfuse_scores),
    },
    ignored=".+_id",
)
# `id` names the call, and so differs between experiments; `example_id` does not.
LANGSMITH = Tool({"latency": "execution_time"}, _langsmith_feedback, ignored="id", has_user_columns=True)
RAGCHECKER = Tool(
    {
        "id": "query_id",
        "question": "query",
        "answer": "response",
        "contexts": "retrieved_context",
        "reference": "gt_answer",
        "scores": Via(
            "metrics", _scores(**_OF_THE_ANSWER, f1="overall_f1", context_utilization="generator_context_utilization")
        ),
    },
    rows="results",
    ignored=r".+_claims|\w+2\w+",
    has_user_columns=True,
    evaluator="ragchecker",
)
RAG_EVAL_HARNESS = Tool(unwrap=_harness_snapshot)
