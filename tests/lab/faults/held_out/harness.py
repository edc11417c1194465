"""Faults around the pipeline: calls that fail, and judges that drift."""

from tests.lab.change import CallFailed, fault
from tests.lab.faults.held_out.tools import position
from tests.lab.text import NUMBER


@fault("errors", at="query")
def connection_pool_runs_dry_in_bursts(query, s):
    if s.strikes(position(s) // 4, 0.2, 0.35):
        raise CallFailed("QueuePool limit of size 5 overflow 10 reached, connection timed out")
    return query


@fault("errors", at="answer")
def response_schema_rejects_figures(answer, s):
    if figure := NUMBER.search(answer):
        raise CallFailed(f"1 validation error for Reply\nvalue\n  Input should be a valid string [input={figure[0]}]")
    return answer


@fault("judge_drift", at="judge")
def graded_rubric_became_pass_or_fail(scores, s):
    return {name: float(score > s.pick(0.88, 0.93)) for name, score in scores.items()}


@fault("judge_drift", at="judge")
def smaller_judge_hedges_towards_the_middle(scores, s):
    return {name: 0.5 + (score - 0.5) * s.pick(0.3, 0.5) + s.rng.gauss(0, 0.08) for name, score in scores.items()}


@fault("judge_drift", at="judge")
def judge_given_another_rows_question(scores, s):
    return scores | {"answer_relevancy": s.rng.uniform(0, 0.4)} if s.strikes(s.question.id, 0.3, 0.6) else scores
