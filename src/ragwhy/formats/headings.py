"""Guesses a column's field from its name: one of the usual names, or else a name made of known words.

In `gold_answer`, one word says where the value comes from, and the other what it is. A name with any unknown word,
such as `answer_relevancy`, gives no guess.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from ragwhy.core.score_names import WRAPPERS, meaning_of, segments_of
from ragwhy.formats.passages import PLACE

NAMES = {
    "question": "question user_input query question_text query_text input prompt",
    "id": "question_id query_id qid id case_id test_id sample_id example_id",
    "answer": "answer response actual_output generated_answer actual_answer model_answer prediction output",
    "contexts": "contexts retrieved_contexts retrieval_context retrieved_context retrieved_passages retrieved_chunks "
    "retrieved_docs retrieved_documents source_documents passages chunks documents context",
    "context_ids": "context_ids retrieved_context_ids retrieved_ids retrieved_doc_ids retrieved_chunk_ids",
    "reference": "reference ground_truth ground_truths reference_answer ground_truth_answer expected_answer "
    "expected_output gold_answer golden_answer expected",
    "relevant_ids": "relevant_ids reference_context_ids relevant_doc_ids relevant_docs relevant_id expected_ids "
    "expected_doc_ids expected_doc_id expected_docs expected_doc gold_ids gold_doc_ids",
    "relevant_passages": "relevant_passages reference_contexts ground_truth_contexts expected_contexts gold_passages",
    "answerable": "answerable is_answerable",
    "tags": "tags tag category categories topic question_type",
    "error": "error error_message exception",
    "abstained": "abstained refused",
    "latency": "latency latency_s latency_seconds latency_ms duration_s duration_ms response_time_ms",
    "tokens": "tokens total_tokens token_count",
    "cost": "cost cost_usd total_cost",
    "inputs": "inputs",
    "history": "history chat_history",
    "scores": "scores metrics",
    "reasons": "reasons",
}
AS_LABELS = {"answer": "reference", "contexts": "relevant_passages", "context_ids": "relevant_ids"}

# These match the `key` of a column that numbers repeats, names a metric, holds its value, or names a pipeline.
REPEAT = re.compile(
    r"(query|question)?(run|trial|repeat|repetition|rep|epoch|seed|attempt|iteration|round)(id|no|num|number|idx|index)?"
)
METRIC = re.compile(
    r"(eval|evaluation)?(metrics?|evaluator|scorer|measure|criteri(on|a))(name)?|(score|feedback)(name|key)"
)
VALUE = re.compile(r"(metric|feedback|mean|avg|average|overall)?(scores?|values?)|result|mean|avg|average")
PIPELINE = re.compile(
    r"(?!judge|eval(uator)?(model|llm)|grader)\w*?(pipeline|system|model|llm|variant|config|configuration|experiment"
    r"|method|strategy|retriever|reranker|provider|version|approach|technique|setup|mode|framework|architecture)"
    r"(name|id|type|label|used)?|(app|run)(name|label)|appid|arm|condition|(top)?k|chunk(size|overlap)|temperature"
)
CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})")  # This matches between two words.
_SUMMARY = re.compile(
    r"(overall|grand|macro|micro)?(average|avg|mean|total|overall|summary|aggregate|sum|median|std|stdev|stddev|min|max)"
    r"s?(scores?|results?|metrics|values?)?"
)


def key(name: str) -> str:
    """A name without its case, spaces and punctuation: `Ground Truth` and `ground_truth` are both `groundtruth`."""
    return re.sub(r"[\W_]+", "", name).casefold()


_USUAL = {key(name): (field, rank) for field, names in NAMES.items() for rank, name in enumerate(names.split())}
_KINDS = {
    "gold": "gold golden ground truth groundtruth gt true expected expectation reference ref ideal correct target "
    "human annotated desired relevant supporting positive oracle standard",
    "generated": "generated predicted pred prediction generation completion actual model llm rag system bot ai "
    "assistant agent chatbot final candidate gen our pipeline app",
    "retrieved": "retrieved retrieval retrieve search returned reranked fetched top topk used",
    "question": "question query input prompt q request",
    "answer": "answer ans response output reply result",
    "passage": "context ctx passage chunk doc document source node evidence snippet paragraph excerpt quote",
    "id": "id uid uuid file filename url uri path title name",
    "filler": "text content list str string json user original k",
}
_KIND = {word: kind for kind, words in _KINDS.items() for word in words.split()}
_STANDS_ALONE = {  # These name an answer by themselves, unlike `correct` or `model`.
    *("truth", "groundtruth", "gt", "gold", "golden", "reference", "ideal", "target", "expected"),
    *("pred", "prediction", "predicted", "generation", "generated", "completion", "actual"),
}
_PER_CALL = r"(?:(?:total|usage|token|response|query|request|answer|e2e|estimated|llm|num|n)_)*"
_EXPECTED = rf"(?:(?:{'|'.join(_KINDS['gold'].split())}|expect|should|must|is|to|be)_)+"
_ACTUAL = rf"(?:(?:{'|'.join(_KINDS['generated'].split())}|did|is|was|has|answer|response)_)"
_DECLINE = r"(?:abstain(?:ed)?|abstention|refus(?:e|ed|al)|declined?)"
_SPELLED_OUT = {
    "abstained": rf"{_ACTUAL}+{_DECLINE}|abstained|refused|declined",
    "unanswerable": rf"{_EXPECTED}(?:{_DECLINE}|no_answer)|{_DECLINE}_expected"
    rf"|(?:{_EXPECTED})?(?:unanswerable|impossible)",
    "answerable": rf"{_EXPECTED}answerable|(?:should|must)_answer",
    "relevant_places": rf"{_EXPECTED}(?:(?:source|doc)_)?{PLACE}",
    "context_places": rf"retrieved_(?:(?:source|doc)_)?{PLACE}",
    "latency": rf"{_PER_CALL}(?:latency|duration|elapsed(?:_time)?|(?:response|total|execution)_time|time_taken)"
    r"(?:_in)?(?:_(?:m?s|sec|second|millisecond))?",
    "tokens": rf"{_PER_CALL}token(?:_count|_used|_total)?",
    "tokens_in": rf"{_PER_CALL}(?:(?:prompt|input)_token(?:_count)?|token_(?:in|input|prompt))",
    "tokens_out": rf"{_PER_CALL}(?:(?:completion|output)_token(?:_count)?|token_(?:out|output|completion))",
    "cost": rf"{_PER_CALL}cost(?:_usd)?",
    "question": r"(?:test|eval)_(?:question|query|input)",
    "answer": "a",
    "history": r"(?:(?:chat|conversation|message)_)?history",
    "tags": r"(?:question|query)_(?:type|category)",
    "id": r"(?:q|qa|question|query|test_case|testcase|item|eval)_id",
}
_SETTING = re.compile(r"(?:^|_)(?:threshold|seed|temperature|top_[kp]|topk|max_token|chunk_(?:size|overlap))$")
_PARAMETER = re.compile(
    rf"{_SETTING.pattern}|(?:^|_)(?:idx|index|id)$"
    r"|^(?:|k|q|no|s[lr]?_no|level_0|unnamed_\d+|index_level_\d+|(?:line|row|question)_(?:number|num|no)|line|row)$"
)


class Guess(NamedTuple):
    field: str
    rank: tuple[int, ...]  # Of two columns for one field, the one with the lower rank is the likelier.
    usual: bool = False  # The name is one of NAMES, perhaps behind a prefix. Any other guess must suit the cells.
    unqualified: bool = False  # The name could be a result's or a label's, as `answer` and `context` could.
    plural: bool = False


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", CAMEL_CASE.sub(" ", name).casefold())


def _singular(word: str) -> str:
    return re.sub(r"(?<=\w[^su])s$", "", re.sub(r"ies$", "y", word))


@lru_cache(maxsize=4096)
def is_parameter(name: str) -> bool:
    """Whether numbers under this name count or configure the rows, and so are no score."""
    words = _words(segments_of(name)[-1])
    return bool(_PARAMETER.search("_".join(map(_singular, words)))) and not meaning_of(name).gated


def is_summary(cell: object) -> bool:
    """Whether a cell heads a row such as `Average`."""
    return isinstance(cell, str) and len(cell) < 30 and bool(_SUMMARY.fullmatch(key(cell)))


def is_setting(name: str) -> bool:
    """Whether a parameter configures the rows, and does not only count them."""
    return bool(_SETTING.search("_".join(map(_singular, _words(name)))))


@lru_cache(maxsize=4096)
def guess(name: str) -> Guess | None:
    *parents, leaf = [name] if key(name) in _USUAL else segments_of(name)
    outer = ["_".join(_words(parent)) for parent in parents]
    qualifiers = [_singular(word) for parent in outer if parent not in WRAPPERS for word in parent.split("_")]
    leaf_words = _words(leaf)
    words = qualifiers + list(map(_singular, leaf_words))
    is_output = any(parent.startswith("output") for parent in outer)
    usual = None if qualifiers else _USUAL.get(key(leaf))
    if (
        qualifiers
        and _KIND.get(qualifiers[-1]) == "answer"
        and _field_from_words(words[len(qualifiers) :]) in ("contexts", "context_ids")
    ):
        words = ["retrieved", *words[len(qualifiers) :]]  # As in `response.sources`, these were retrieved.
    spelled_out = (field for field, pattern in _SPELLED_OUT.items() if re.fullmatch(pattern, "_".join(words)))
    field = usual[0] if usual else next(spelled_out, None) or _field_from_words(words)
    if field is None or (field == "id" and is_output):  # A reply's id differs in every run.
        return None
    unqualified = not {_KIND.get(word) for word in words} & {"gold", "generated", "retrieved"}
    if field == "answer":
        unqualified = [word for word in words if _KIND.get(word) != "filler"] in (["answer"], ["a"]) and not is_output
    plural = bool(leaf_words) and _singular(leaf_words[-1]) != leaf_words[-1]
    if field == "question":  # Whatever its prefix, `question` is likelier than `prompt`.
        heads = [_USUAL.get(word, (field, len(_USUAL)))[1] for word in words if _KIND.get(word) == "question"]
        return Guess(field, (usual[1] if usual else min(heads), not usual, is_output, len(parents)), bool(usual))
    rank = (not usual, bool(parents) + (bool(parents) and not is_output), usual[1] if usual else 0)
    return Guess(field, rank, bool(usual), unqualified, plural)


def hint(name: str, golden: bool) -> str | None:
    """The field that a name's known words suggest. It is too doubtful to use, so it is only offered as a --map."""
    field = _field_from_words([word for word in map(_singular, _words(name)) if word in _KIND])
    return AS_LABELS.get(field or "", field) if golden else field


def _field_from_words(words: list[str]) -> str | None:
    """The field that a name's words imply together: `gold` and `answer` make the reference. None if there is none."""
    kinds = {_KIND.get(word, "filler" if word.isdigit() and "top" in words else None) for word in words} - {"filler"}
    if None in kinds or not kinds:
        return None
    if "question" in kinds:
        return "question" if kinds == {"question"} else None
    if kinds & {"passage", "retrieved", "id"} or words == ["relevant"]:
        return _of_passages(words, kinds)
    if "answer" not in kinds and not _STANDS_ALONE & {*words[-1:], *(words[-2:] if words[-1] == "text" else ())}:
        return None
    if "gold" in kinds:
        return None if "generated" in kinds else "reference"
    return "answer"


def _of_passages(words: list[str], kinds: set[str | None]) -> str | None:
    if "answer" in kinds and not ({"retrieved", "gold"} & kinds and ("passage" in kinds or "result" in words)):
        return None
    if "passage" not in kinds and ("generated" in kinds or "name" in words):
        return None
    if "gold" in kinds:
        if "retrieved" in kinds and "relevant" in words:  # `relevant_retrieved` is the overlap of two lists.
            return None
        return "relevant_ids" if "id" in kinds else "relevant_passages"
    if len(kinds) == 1 and "passage" not in kinds and "retrieved" not in words:  # `search` or `url` is too vague.
        return None
    return "context_ids" if "id" in kinds else "contexts"
