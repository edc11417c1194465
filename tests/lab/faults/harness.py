"""Faults around the pipeline: calls that fail, and judges that drift."""

from tests.lab.change import CallFailed, fault


@fault("errors", at="answer")
def rate_limited(answer, s):
    if s.strikes(s.question.id, 0.2, 0.4):
        raise CallFailed(f"RateLimitError: 429, retry in {s.rng.randint(1, 60)} s")
    return answer


@fault("errors", at="query")
def vector_store_times_out(query, s):
    if s.strikes(s.question.id, 0.25, 0.6):
        raise CallFailed("ReadTimeout: no reply from the vector store after 30 s")
    return query


@fault("errors", at="prompt")
def context_window_exceeded(passages, s):
    length = sum(len(passage.text) for passage in passages)
    if length > s.pick(0.7, 0.8) * s.config.chunk_size * s.config.top_k:
        raise CallFailed(f"BadRequestError: the prompt has {length} tokens, which is over the limit")
    return passages


@fault("errors", at="query")
def key_expires_partway(query, s):
    if s.corpus.questions.index(s.question) > len(s.corpus.questions) * s.pick(0.4, 0.7):
        raise CallFailed("401")
    return query


@fault("errors", at="results")
def some_documents_lack_a_field(results, s):
    for passage in results:
        if s.strikes(passage.document_id, 0.08, 0.15):
            raise CallFailed(f"KeyError: 'updated_at' in {passage.id}")
    return results


@fault("judge_drift", at="judge")
def stricter_judge_model(scores, s):
    return {name: score - s.pick(0.12, 0.2, 0.3) for name, score in scores.items()}


@fault("judge_drift", at="judge")
def one_rubric_reworded(scores, s):
    name = s.pick(*scores)
    return scores | {name: scores[name] * s.pick(0.6, 0.75)}


@fault("judge_drift", at="judge")
def unparsed_verdicts_count_as_zero(scores, s):
    return {name: 0 if s.rng.random() < s.pick(0.2, 0.35) else score for name, score in scores.items()}


@fault("judge_drift", at="judge")
def scale_read_as_ten_points(scores, s):
    return {name: round(score * 4 + 1) / s.pick(10, 7) for name, score in scores.items()}


@fault("judge_drift", at="judge")
def judge_sees_only_the_start_of_long_inputs(scores, s):
    long = sum(len(passage.text) for passage in s.passages) > 0.65 * s.config.chunk_size * s.config.top_k
    return scores | {
        name: scores[name] * s.rng.uniform(0.2, 0.7) for name in ("faithfulness", "context_recall") if long
    }
