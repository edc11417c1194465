"""Faults around the pipeline: calls that fail, and judges that drift."""

from tests.lab.change import CallFailed, fault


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
def scale_read_as_ten_points(scores, s):
    return {name: round(score * 4 + 1) / s.pick(10, 7) for name, score in scores.items()}


@fault("judge_drift", at="judge")
def judge_sees_only_the_start_of_long_inputs(scores, s):
    long = sum(len(passage.text) for passage in s.passages) > 0.65 * s.config.chunk_size * s.config.top_k
    return scores | {
        name: scores[name] * s.rng.uniform(0.2, 0.7) for name in ("faithfulness", "context_recall") if long
    }
