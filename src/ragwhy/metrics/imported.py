"""Tells what another tool's score measures, and which way is better, from its name."""

import regex

from ragwhy.metrics.metric import Metric, Stage

_RANKING = r"(?:hit|hit_rate|hits|success|recall|precision|ndcg|mrr|map|rr|ap)(?:_?(?:at_?)?\d+)?|hit_rate_at_k"
# In order: the first match wins. Each is a name pattern, its stage, and whether higher is better.
_KNOWN: tuple[tuple[str, Stage, bool], ...] = (
    (r".*(?:hallucinat|noise_sensitiv|toxic|harmful|malicious).*|bias|self_knowledge", "generation", False),
    (r"context_(?:faithfulness|utilization|adherence)", "generation", True),
    (r".*(?:context(?:ual)?_(?:entity_)?(?:recall|precision|relevan)|retrieval_).*|claim_recall", "retrieval", True),
    (r"(?:hit|recall|precision|ndcg|mrr|map)(?:_rate)?_?(?:at_?)?(?:\d+|k)|hit|hit_rate|mrr|ndcg", "retrieval", True),
    (
        r".*(?:faithful|grounded|correctness|answer_(?:relevan|similar|accura)|response_relevan|semantic_similar"
        r"|factuality|completeness|helpfulness|coherence|rouge|bleu|chrf|exact_match|string_(?:present|similar)"
        r"|llm_rubric|geval|g_eval|closedqa).*|overall_(?:precision|recall|f1)|f1|accuracy|similar|assertions_passed",
        "generation",
        True,
    ),
)
_BOOKKEEPING = regex.compile(r".*_(?:ms|s|seconds|time|latency|cost|tokens|count|length|threshold|id|k_value)")
_NO_JUDGE = regex.compile(rf"{_RANKING}|(?:non_llm|id_based)_.*|.*_at_k")


def describe(name: str) -> Metric:
    """A column that is not known to be a score is shown, and gated only on request."""
    plain = regex.sub(r"\W+", "_", regex.sub(r"(?<=[a-z])(?=[A-Z][a-z])", "_", name).lower()).strip("_")
    for pattern, stage, higher in () if _BOOKKEEPING.fullmatch(plain) else _KNOWN:
        if regex.fullmatch(pattern, plain):
            exact = stage == "retrieval" and bool(_NO_JUDGE.fullmatch(plain))
            grows_with_k = exact and "precision" in plain
            return Metric(
                name, stage, gated=not grows_with_k, sampled=not exact, higher_is_better=higher, imported=True
            )
    return Metric(name, "generation", gated=False, imported=True)
