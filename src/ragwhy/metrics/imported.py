"""Tells what another tool's score measures, and which way is better, from its name."""

import re

from ragwhy.metrics.metric import Metric, Stage

_CUTOFF = r"_?(?:at_?)?(?:\d+|k)"
_RANKING = rf"(?:hits?|hit_rate|success|recall|precision|ndcg|mrr|map){_CUTOFF}|hit|hit_rate|mrr|ndcg"
_FAULT = r"hallucinat|noise_sensitiv|toxic|harmful|malicious|(?<![a-z])bias|misuse|self_knowledge|unfaithful"
_NEGATED = r"^(?:no|non|not)_|_free$"
# Searched in order: the first match wins.
_STAGES: tuple[tuple[str, Stage], ...] = (
    (rf"{_FAULT}|generator_context_utilization", "generation"),
    (r"context(?:ual)?_(?:entit(?:y|ies)_)?(?:recall|precision|relevan|utilization)", "retrieval"),
    (rf"^(?:retrieval_)?(?:{_RANKING}|claim_recall)$|^retrieval_(?:recall|precision|relevan|accuracy|f1)", "retrieval"),
    (
        # About the answer's quality
        r"faithful|grounded|(?<!in)correctness|factuality|completeness|helpfulness|coherence|conciseness|adherence"
        r"|(?:answer|response|turn|conversation|multi_modal)_relevan|^relevance_rate$|(?:prompt|spans)_alignment"
        # Against a reference
        r"|(?:answer|semantic|string)_similarity|(?:answer|nv|goal|tool_call)_accuracy|rouge|bleu|gleu|chrf|meteor"
        r"|(?:exact|pattern)_match|string_present|sql_(?:\w+_)?equivalence|data_compare|tool_call_f1"
        r"|^(?:overall_(?:precision|recall|f1)|f1|accuracy|similar|ragas)$"
        # By the user's own criteria
        r"|rubric|(?<![a-z])g_?eval$|_dag$|closedqa|^assertions_passed$"
        # Of one task; despite their names, DeepEval's pii_leakage and role_violation are 1 when all is well
        r"|^(?:summary_score|summarization|task_completion|knowledge_retention|non_advice|pii_leakage|role_violation)$",
        "generation",
    ),
)
_BOOKKEEPING = r"_(?:ms|s|seconds|time|latency|cost|tokens|count|length|threshold|id|k_value|std|stderr|version)$"
_NO_JUDGE = rf"(?:retrieval_)?(?:{_RANKING})|(?:non_llm|id_based)_.*"


def describe(name: str) -> Metric:
    """A column that is not known to be a score is shown, and gated only on request."""
    plain = _plain(name)
    stage = next((stage for pattern, stage in _STAGES if re.search(pattern, plain)), None)
    if stage is None or re.search(_BOOKKEEPING, plain):
        return Metric(name, "generation", gated=False, imported=True)
    exact = stage == "retrieval" and bool(re.fullmatch(_NO_JUDGE, plain))
    falls_as_k_grows = exact and "precision" in plain and "non_llm" not in plain  # RAGAS's non-LLM one is rank-aware
    higher = not re.search(_FAULT, plain) or bool(re.search(_NEGATED, plain))
    return Metric(name, stage, gated=not falls_as_k_grows, sampled=not exact, higher_is_better=higher, imported=True)


def _plain(name: str) -> str:
    """In snake case, and without RAGAS's options: `rouge_score(mode=recall)` is `rouge_score`."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", "_", re.sub(r"\(\w+=[^()]*\)", "", name))
    return re.sub(r"[\W_]+", "_", words.lower()).strip("_")
