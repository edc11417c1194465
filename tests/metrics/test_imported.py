"""The names are those of RAGAS 0.1 to 0.4, DeepEval, promptfoo, RAGChecker and rag-eval-harness, once read."""

import pytest

from ragwhy.metrics.scoring import describe_imported as describe

EXACT_RETRIEVAL = """hit@5 hit_rate HitRate@10 recall_at_k recall@5 mrr nDCG@10 map@100 non_llm_context_recall
id_based_context_recall non_llm_context_precision_with_reference"""
JUDGED_RETRIEVAL = """context_precision context_recall context_entity_recall context_relevancy context_relevance
context_utilization nv_context_relevance llm_context_precision_with_reference context_precision_without_reference
contextual_precision contextual_recall contextual_relevancy contextual_entities_recall_ragas turn_contextual_recall
claim_recall contextRecall"""
GENERATION = """faithfulness faithfulness_with_hhem faithful_rate relevance_rate multi_modal_faithfulness
multi_modal_relevance answer_relevancy answer_correctness answer_similarity answer_accuracy nv_accuracy
semantic_similarity factual_correctness(mode=f1) factual_correctness(mode=recall) nv_response_groundedness
response_groundedness bleu_score chrf_score rouge_score(mode=fmeasure) exact_match string_present
non_llm_string_similarity summary_score coherence conciseness correctness agent_goal_accuracy tool_call_accuracy
tool_call_f1 topic_adherence(mode=f1) data_compare_score llm_sql_equivalence_with_reference sql_semantic_equivalence
quoted_spans_alignment domain_specific_rubrics instance_rubrics labelled_rubrics_score rubrics_score_with_reference
citation_faithfulness tone_geval tone_dag ragas summarization prompt_alignment json_correctness pattern_match
pii_leakage role_violation non_advice task_completion no_hallucination no_bias no_toxicity no_misuse
hallucination_free answer_relevance context_faithfulness conversation_relevance factuality g_eval llm_rubric
model_graded_closedqa similar bleu gleu meteor rouge_n assertions_passed overall_precision overall_recall overall_f1
generator_context_utilization"""
FAULTS = """hallucination Hallucination bias toxicity misuse harmfulness maliciousness self_knowledge noise_sensitivity
noise_sensitivity(mode=irrelevant) noise_sensitivity_relevant noise_sensitivity_in_irrelevant"""
OWN = """judge_score llm_grade rating quality correct passed is_relevant isCorrect score gpt4_rating human_score_1_to_5
verdict plan_quality answer_cosine num_correct toxicity_passed error_free not_hallucinated noise_robustness recall
no_not_correct no_unsupported_claims_geval iscorrect judgescore accurate unbiased bertscore gpt_similarity"""
OWN_FAULTS = """ungrounded_claims error_rate incorrect unsupported num_hallucinations hallucination_count is_toxic
not_grounded faithfulness_errors irrelevant is_wrong contradictions inaccuracy answer_distance risk_score failed
istoxic errorrate inaccurate"""
OWN_RETRIEVAL = "chunk_relevance retrieval_quality docs_relevant reciprocal_rank_of_doc"
SHOWN = """precision@5 id_based_context_precision page total_tokens cost temperature faithfulness_threshold
faithfulness_std retrieval_time_ms retrieval_k retrieval_top_k line_number created_at judge_tokens top_score bm25_score
top1_similarity retrieval_distance avg_chunk_similarity num_contexts score_threshold cache_hit total_hits"""
UNKNOWN = (
    "drift difficulty_score confidence cosine retrieval_score refusal_rate first_relevant_rank grade_level index_x"
    " credit_risk is_natural_person safety_stock"
)


@pytest.mark.parametrize(
    ("name", "stage", "sampled", "higher"),
    [
        *((name, "retrieval", False, True) for name in EXACT_RETRIEVAL.split()),
        *((name, "retrieval", True, True) for name in f"{JUDGED_RETRIEVAL} {OWN_RETRIEVAL}".split()),
        *((name, "generation", True, True) for name in f"{GENERATION} {OWN}".split()),
        *((name, "generation", True, False) for name in f"{FAULTS} {OWN_FAULTS}".split()),
    ],
)
def test_a_known_score_is_gated_in_its_stage_and_direction(name, stage, sampled, higher):
    metric = describe(name)
    assert (metric.name, metric.gated, metric.imported) == (name, True, True)
    assert (metric.stage, metric.sampled, metric.higher_is_better) == (stage, sampled, higher)


@pytest.mark.parametrize("name", SHOWN.split())
def test_bookkeeping_is_not_gated(name):
    assert (describe(name).gated, describe(name).direction_known) == (False, True)


@pytest.mark.parametrize("name", UNKNOWN.split())
def test_a_name_that_tells_no_direction_says_so(name):
    assert (describe(name).gated, describe(name).direction_known) == (False, False)
