"""The field that a column's name suggests. A name is read as words: whose it is (`gold`), and what it holds (`answer`).

One word that is not known, as in `answer_relevancy`, makes it the name of something else.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from ragwhy.core.score_names import WRAPPERS, meaning_of, segments_of
from ragwhy.formats.places import PLACE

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

# The columns that lay a table out. Each pattern is for a name's `key`.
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
_SUMMARY = re.compile(
    r"(overall|grand|macro|micro)?(average|avg|mean|total|overall|summary|aggregate|sum|median|std|stdev|stddev|min|max)"
    r"s?(scores?|results?|metrics|values?)?"
)


def key(name: str) -> str:
    """A name without its case, spaces and punctuation: `Ground Truth` and `groundTruth` are `ground_truth`."""
    return re.sub(r"[\W_]+", "", name).casefold()


_USUAL = {key(name): (field, rank) for field, names in NAMES.items() for rank, name in enumerate(names.split())}
_KINDS = {
    "gold": "gold golden ground truth groundtruth gt true expected expectation reference ref ideal correct target "
    "human annotated desired relevant supporting positive oracle standard",
    "made": "generated predicted pred prediction generation completion actual model llm rag system bot ai assistant "
    "agent chatbot final candidate gen our pipeline app",
    "found": "retrieved retrieval retrieve search returned reranked fetched top topk used",
    "question": "question query input prompt q request",
    "answer": "answer ans response output reply result",
    "passage": "context ctx passage chunk doc document source node evidence snippet paragraph excerpt quote",
    "id": "id uid uuid file filename url uri path title name",
    "filler": "text content list str string json user original k",
}
_KIND = {word: kind for kind, words in _KINDS.items() for word in words.split()}
_STANDS_ALONE = {  # these need no `answer` after them, as `correct` and `model` do
    *("truth", "groundtruth", "gt", "gold", "golden", "reference", "ideal", "target", "expected"),
    *("pred", "prediction", "predicted", "generation", "generated", "completion", "actual"),
}
_PER_CALL = r"(?:(?:total|usage|token|response|query|request|answer|e2e|estimated|llm|num|n)_)*"
_DUE = rf"(?:(?:{'|'.join(_KINDS['gold'].split())}|expect|should|must|is|to|be)_)+"
_DONE = rf"(?:(?:{'|'.join(_KINDS['made'].split())}|did|is|was|has|answer|response)_)"
_DECLINE = r"(?:abstain(?:ed)?|abstention|refus(?:e|ed|al)|declined?)"
_SPELLED_OUT = {
    "abstained": rf"{_DONE}+{_DECLINE}|abstained|refused|declined",
    "unanswerable": rf"{_DUE}(?:{_DECLINE}|no_answer)|{_DECLINE}_expected|(?:{_DUE})?(?:unanswerable|impossible)",
    "answerable": rf"{_DUE}answerable|(?:should|must)_answer",
    "relevant_places": rf"{_DUE}(?:(?:source|doc)_)?{PLACE}",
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
    rank: tuple[int, ...]  # of two columns for one field, the lower is the likelier
    usual: bool = False  # one of NAMES, perhaps behind a prefix; any other guess must suit the cells
    bare: bool = False  # the name does not say whose it is: `answer` may be the reference, `context` the gold passage
    plural: bool = False


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})", " ", name).casefold())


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
    if usual := _USUAL.get(key(name)):
        parents, leaf = [], name
    else:
        *parents, leaf = segments_of(name)
    outer = ["_".join(_words(parent)) for parent in parents]
    said = [_singular(word) for parent in outer if parent not in WRAPPERS for word in parent.split("_")]
    own = _words(leaf)
    words = said + list(map(_singular, own))
    made = any(parent.startswith("output") for parent in outer)
    if not said:
        usual = _USUAL.get(key(leaf))
    if said and _KIND.get(said[-1]) == "answer" and _composed(words[len(said) :]) in ("contexts", "context_ids"):
        words = ["retrieved", *words[len(said) :]]  # the passages in a reply: `response.sources`
    field = usual[0] if usual else _spelled_out(words) or _composed(words)
    if field is None or (field == "id" and made):  # a reply's id differs in every run
        return None
    bare = not {_KIND.get(word) for word in words} & {"gold", "made", "found"}
    if field == "answer":
        bare = [word for word in words if _KIND.get(word) != "filler"] in (["answer"], ["a"]) and not made
    plural = bool(own) and _singular(own[-1]) != own[-1]
    if field == "question":  # whatever its prefix, `question` is likelier than `prompt`
        heads = [_USUAL.get(word, (field, len(_USUAL)))[1] for word in words if _KIND.get(word) == "question"]
        return Guess(field, (usual[1] if usual else min(heads), not usual, made, len(parents)), bool(usual))
    rank = (not usual, bool(parents) + (bool(parents) and not made), usual[1] if usual else 0)
    return Guess(field, rank, bool(usual), bare, plural)


def hint(name: str, golden: bool) -> str | None:
    """The field that a name's known words suggest. It is too doubtful to use, and good enough to offer."""
    field = _composed([word for word in map(_singular, _words(name)) if word in _KIND])
    return AS_LABELS.get(field or "", field) if golden else field


def _spelled_out(words: list[str]) -> str | None:
    return next((field for field, names in _SPELLED_OUT.items() if re.fullmatch(names, "_".join(words))), None)


def _composed(words: list[str]) -> str | None:
    kinds = {_KIND.get(word, "filler" if word.isdigit() and "top" in words else None) for word in words} - {"filler"}
    if None in kinds or not kinds:
        return None
    if "question" in kinds:
        return "question" if kinds == {"question"} else None
    if kinds & {"passage", "found", "id"} or words == ["relevant"]:
        return _of_passages(words, kinds)
    if "answer" not in kinds and not _STANDS_ALONE & {*words[-1:], *(words[-2:] if words[-1] == "text" else ())}:
        return None
    if "gold" in kinds:
        return None if "made" in kinds else "reference"
    return "answer"


def _of_passages(words: list[str], kinds: set[str | None]) -> str | None:
    if "answer" in kinds and not ({"found", "gold"} & kinds and ("passage" in kinds or "result" in words)):
        return None
    if "passage" not in kinds and ("made" in kinds or "name" in words):
        return None
    if "gold" in kinds:
        if "found" in kinds and "relevant" in words:  # `relevant_retrieved` is where the two lists meet
            return None
        return "relevant_ids" if "id" in kinds else "relevant_passages"
    if len(kinds) == 1 and "passage" not in kinds and "retrieved" not in words:  # `search`, `url`
        return None
    return "context_ids" if "id" in kinds else "contexts"
