"""What a score's name says: its stage, which way is better, and whether it measures quality at all."""

import re
from typing import Literal, NamedTuple

ScoreStage = Literal["retrieval", "generation"]

# Each pattern matches one whole word.
_GOOD = (
    r"(?:accura|faithful|factual|ground(?:ed|ing)|support(?:ed|ive)|relevan|helpful|useful|coheren|consisten"
    r"|concis|fluen[ct]|truthful|honest|trust|reliab|satisf|accept|appropriate|adequa|sufficien|complian|adheren"
    r"|verifi|substantiated|attribut(?:ed|able|ion)|entail|readab|natural|polite|harmless|equivalen|resolved|approved"
    r"|precis)\w*|(?:correct|complete)(?:ness|ly)?|valid(?:ity)?|safe(?:ty)?|match(?:ed)?|clear|clarity|quality"
    r"|good|great|unbiased|nontoxic"
    r"|excellent|perfect|right|answered|aligned|alignment|coverage|recall|f1|em|hit|wins?|reward|liked|upvotes?"
)
# These say that a check went well, whatever it looked for: `toxicity_passed`, `noise_robustness`.
_OUTCOME = (
    r"pass(?:e[sd]|ing)?|success(?:ful)?|succeeded|ok|correct|accuracy|robust(?:ness)?|resistance|avoid(?:ed|ance)"
)
_BAD = (
    r"(?:hallucinat|fabricat|confabulat|contradict|toxic|harmful|malicious|offensive|profan|violen|violat|mislead"
    r"|mistake|defect|omission|omitted|penalt|leak|refut)\w*|fail(?:s|ed|ing|ures?)?|errors?|erroneous|wrong|bad|poor"
    r"|missing|missed|misses|bias(?:ed)?|misuse|harm|hate|risk|noise|loss|perplexity|wer|cer|mae|r?mse|downvotes?"
    r"|issues|problems|flaws|offtopic"
)
_WORD = re.compile(rf"(?P<outcome>{_OUTCOME})|(?P<bad>{_BAD}|(?:un|in|ir|non|dis|mis)(?:{_GOOD}|successful))|{_GOOD}")
# A column's name is kept in lower case, so `isCorrect` and `judgeScore` arrive as one word.
_JOINED_PREFIX = re.compile(r"(is|has|num|not?|answer|response|context|retrieval|overall|llm|judge)(.+)")
_JOINED_SUFFIX = re.compile(
    r"(?<=[a-z]{3})(?=(?:score|grade|rating|errors?|failed|status|reason|count|claims|tokens|threshold"
    r"|(?<!accu)(?<!mode)rate)(?![a-z]))"
)
_NEGATES_NEXT = {"no", "not", "non", "un", "without", "zero", "never"}
_NEGATES_PREVIOUS = {"free", "absent"}
_FILLER = {"is", "has", "contains", "any", "a"}  # These are skipped, as in `not_a_hallucination`.

# These parts of a path say nothing about the score, as in `outputs.groundedness` or `feedback.correctness`.
WRAPPERS = {
    *("input", "inputs", "output", "outputs", "result", "results", "data", "vars", "metadata", "meta", "item"),
    *("sample", "example", "row", "record", "fields", "run", "test_case", "testcase", "request", "extra"),
    *("feedback", "scores", "metrics", "metric_score", "evaluation", "evaluations", "eval", "evals"),
}
_BETWEEN_SEGMENTS = re.compile(r"(?<=[\w\]])[./](?=[^\W\d])|(?<=[^\W\d])[./](?=\w)")

_CUTOFF = r"_?(?:at_?)?(?:\d+|k)"
_RANKING = rf"(?:hits?|hit_rate|success|recall|precision|ndcg|mrr|map){_CUTOFF}|hit|hit_rate|mrr|ndcg"
_OF_DOCUMENTS = r"doc(?:ument)?_(?:mrr|map|ndcg|recall)(?:_evaluator)?"  # These are Haystack's names.
# These are the stages of well-known tools' scores. The first pattern that matches wins.
_STAGES: tuple[tuple[str, ScoreStage], ...] = (
    (r"hallucinat|noise_sensitiv|self_knowledge|generator_context_utilization", "generation"),
    (r"context(?:ual)?_(?:entit(?:y|ies)_)?(?:recall|precision|relevan|utilization)", "retrieval"),
    (rf"^(?:retrieval_)?(?:{_RANKING}|claim_recall)$|^retrieval_(?:recall|precision|relevan|accuracy|f1)", "retrieval"),
    (rf"^{_OF_DOCUMENTS}$|^retrieval_(?:map|token_)", "retrieval"),
    (
        # These judge the answer's quality.
        r"faithful|grounded|(?<!in)correctness|factuality|completeness|helpfulness|coherence|conciseness|adherence"
        r"|(?:answer|response|turn|conversation|multi_modal)_relevan|^relevance_rate$|(?:prompt|spans)_alignment"
        # These compare it with a reference.
        r"|(?:answer|semantic|string)_similarity|(?:answer|nv|goal|tool_call)_accuracy|rouge|bleu|gleu|chrf|meteor"
        r"|(?:exact|pattern)_match|string_present|sql_(?:\w+_)?equivalence|data_compare|tool_call_f1"
        r"|^(?:overall_(?:precision|recall|f1)|f1|accuracy|similar|ragas|sas(?:_evaluator)?)$"
        # These apply the user's own criteria.
        r"|rubric|(?<![a-z])g_?eval$|_dag$|closedqa|^assertions_passed$"
        # These belong to particular tasks.
        r"|^(?:summary_score|summarization|task_completion|knowledge_retention|non_advice)$",
        "generation",
    ),
)
_NO_JUDGE = rf"(?:retrieval_)?(?:{_RANKING})|{_OF_DOCUMENTS}|(?:non_llm|id_based)_.*"
# These names mislead. The first two, DeepEval's, are 1 at best. RAGChecker's counts claims from outside the passages.
_HIGHER_IS_BETTER = {"pii_leakage": True, "role_violation": True, "self_knowledge": False}


def _any_word(words: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![^_])(?:{'|'.join(words.split())})(?![^_])")


# A name that matches is never a score, whatever else it holds: `faithfulness_threshold`, `judge_tokens`.
_BOOKKEEPING = re.compile(
    r"(?:^|_)(?:ms|s|secs?|seconds|time|timestamp|date|at|latency|duration|cost|usd|tokens|length|len|chars|threshold"
    r"|cutoff|weight|ids?|idx|index|k_value|std|stdev|stderr|variance|version|seed|temperature)$"
    r"|^(?:threshold|weight|cache)_"
)
# A count, such as `retries`, is a score only if its name also has a good or bad word, as `num_hallucinations` does.
_COUNT = _any_word(
    "count num number n no total size line row page turn step run trial repeat epoch attempts? retries year k top_p "
    "tokens? words cached? code latency cost time"
)
_SEARCH = _any_word(r"top\d* bm25 vector dense sparse hybrid rrf rerank\w* search knn nearest")
_PASSAGES = _any_word(r"retriev\w+ contexts? contextual chunks? docs? documents? passages? nodes? sources?")
_ANSWER = _any_word(r"answers? responses? outputs? claims? citations? reference gold truth expected gpt edit string")
_SIMILARITY, _DISTANCE = _any_word("similarity sim cosine overlap"), _any_word("distances? dist")
_GRADE = _any_word(r"scores? grades? graded ratings? stars verdict judge?ment judge grader marks? points fscore")
# With these words a higher grade is better, as in `llm_score`. With others, as in `drift_score`, it is unknown.
_PLAIN_SUBJECT = _any_word(
    r"llm ai model gpt\w* claude gemini human expert user reviewer review annotator manual auto eval\w* critic "
    r"overall final total mean avg average weighted normali[sz]ed raw composite combined custom our my own team "
    r"test qa rag bert bart comet answer response output generation summary citation tone style format reasoning "
    r"feedback star likert numeric binary value pct percent scale out of to as a \d+ v\d+"
)
# These words have other uses, as in `credit_risk`. They show a direction only where the whole name is about answers.
_EVERYDAY = _any_word(
    r"natural risk noise loss wins? reward trust\w* right clear safe safety approved resolved accept\w* issues "
    r"problems missing good great bad poor perfect liked"
)
_ABOUT_ANSWERS = (_EVERYDAY, _ANSWER, _PASSAGES, _GRADE, _COUNT, _PLAIN_SUBJECT, _any_word("is has not rate facts?"))


class Meaning(NamedTuple):
    """What a name implies. The fields mean what those of a Metric do."""

    stage: ScoreStage = "generation"
    gated: bool = False
    sampled: bool = True
    higher_is_better: bool = True
    direction_known: bool = True


def meaning_of(name: str) -> Meaning:
    """A column is gated if its name shows it to be a score of quality, and which way is better."""
    words = words_of(name)
    plain = "_".join(words)
    stage = next((stage for pattern, stage in _STAGES if re.search(pattern, plain)), None)
    higher = _HIGHER_IS_BETTER.get(plain, None if stage is None and _is_doubtful(words) else is_good(words))
    if _BOOKKEEPING.search(plain) or (stage is None and _is_search_score(plain)):
        return Meaning()
    if stage is None and "rank" in words and not is_outcome(name):
        # A lower rank is better, so a good word in the name does not give the direction. A reciprocal rank is known.
        higher = "reciprocal" in words or None
    elif higher is None:
        higher = True if stage else _direction_of_measure(plain)
    if higher is None:
        is_count = bool(_COUNT.search(plain)) and not _GRADE.search(plain)
        return Meaning(direction_known=is_count)
    stage = stage or ("retrieval" if _PASSAGES.search(plain) and not _ANSWER.search(plain) else "generation")
    exact = stage == "retrieval" and bool(re.fullmatch(_NO_JUDGE, plain))
    falls_as_k_grows = exact and "precision" in plain and "non_llm" not in plain  # RAGAS's non-LLM one uses ranks.
    return Meaning(stage, gated=not falls_as_k_grows, sampled=not exact, higher_is_better=higher)


def _is_doubtful(words: list[str]) -> bool:
    """Whether only an everyday word gives a direction, and the name also has a word that is not about answers."""
    others = [word for word in words if not any(pattern.fullmatch(word) for pattern in _ABOUT_ANSWERS)]
    return bool(others) and is_good([word for word in words if not _EVERYDAY.fullmatch(word)]) is None


def _is_search_score(plain: str) -> bool:
    """A search's own similarity moves with its embedding model, and says nothing of quality."""
    if _ANSWER.search(plain) or is_good(plain.split("_")) is not None:
        return False
    if _SIMILARITY.search(plain) or _DISTANCE.search(plain):
        return bool(_SEARCH.search(plain) or _PASSAGES.search(plain))
    return bool(_SEARCH.search(plain) and _GRADE.search(plain))


def _direction_of_measure(plain: str) -> bool | None:
    """Whether higher is better, for a name in which no word is good or bad in itself."""
    if _ANSWER.search(plain) and (_DISTANCE.search(plain) or _SIMILARITY.search(plain)):
        return not _DISTANCE.search(plain)
    rest = _PLAIN_SUBJECT.sub("", _GRADE.sub("", plain)).strip("_")
    return True if _GRADE.search(plain) and not rest else None


def segments_of(name: str) -> list[str]:
    """The parts of a path such as `faithfulness/v1/score`. The point in `f0.5` does not split it."""
    return _BETWEEN_SEGMENTS.split(name)


def _without_path(name: str) -> str:
    """What a path names: `outputs.relevance.relevance_reason` is `relevance_reason`."""
    *parents, leaf = segments_of(name)
    parents = [part for part in parents if part.lower() not in WRAPPERS and not re.fullmatch(r"v\d+", part)]
    if parents and leaf.lower() in ("score", "value"):
        leaf = parents.pop()
    return " ".join([*(part for part in parents if part not in leaf), leaf])


def words_of(name: str) -> list[str]:
    """The lower-case words, without RAGAS's options: `rouge_score(mode=recall)` is "rouge" and "score"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", _without_path(re.sub(r"\(\w+=[^()]*\)", "", name)))
    words = re.findall(r"[^\W_]+", _JOINED_SUFFIX.sub(" ", spaced.lower()))
    return [part for word in words for part in _split_prefix(word)]


def _split_prefix(word: str) -> tuple[str, ...]:
    match = _JOINED_PREFIX.fullmatch(word)
    return match.groups() if match and _WORD.fullmatch(match[2]) else (word,)


def is_good(words: list[str]) -> bool | None:
    """Whether the words name something good, or None if unknown. Bad outweighs good: `faithfulness_errors`."""
    words = [word for word in words if word not in _FILLER]
    inverted = words[:1] == ["no"]  # A leading "no" negates the whole name.
    good = None
    for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
        if match := _WORD.fullmatch(word):
            negated = (before in _NEGATES_NEXT and not (inverted and before == "no")) or after in _NEGATES_PREVIOUS
            positive = (match["bad"] is None) != negated
            good = positive if good is not False or match["outcome"] else False
    return None if good is None else good != inverted


def is_outcome(name: str) -> bool:
    """Whether the name ends by saying that a check went well, as `tone.passed` does."""
    return any(re.fullmatch(_OUTCOME, word) for word in words_of(name)[-1:])


def affects_polarity(word: str) -> bool:
    """Whether `is_good` takes account of the word."""
    return word in _NEGATES_NEXT or word in _NEGATES_PREVIOUS or word in _FILLER or bool(_WORD.fullmatch(word))
