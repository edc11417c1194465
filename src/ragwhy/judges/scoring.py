"""Has a model score runs: concurrently, from the cache where possible, and within a spending cap."""

from collections import Counter
from collections.abc import Sequence

from msgspec import structs
from pydantic_ai.exceptions import ModelAuthenticationError, ModelHTTPError, ModelQuotaExceededError, UserError

from ragwhy.core.concurrency import run_to_end
from ragwhy.core.errors import EvaluatorError
from ragwhy.core.progress import Progress, log
from ragwhy.core.run import ANSWERED_BY, Row, Run
from ragwhy.core.secrets import public
from ragwhy.core.settings import Settings
from ragwhy.core.tracing import step
from ragwhy.judges.batch import Batch
from ragwhy.judges.cache import Cache
from ragwhy.judges.judgement import Evaluator, Rating, fixed_rating
from ragwhy.judges.one_call import OneCallJudge
from ragwhy.judges.throttle import ThrottledModel, answering_models
from ragwhy.llm.agents import override_for
from ragwhy.llm.budget import Budget, LimitReached
from ragwhy.llm.models import MeteredModel, explain

# The key in a run's `evaluators` for the models that really answered. It is not a metric's name, so a difference in
Jobs = dict[str, tuple[Row, list[str]]]  # By cache key: a row, and the metrics that one judgement gives it.
Ratings = dict[str, dict[str, Rating]]  # By cache key, and then by metric.


def judge_runs(runs: Sequence[Run], settings: Settings) -> list[Run]:
    budget = Budget(cost=settings.max_judge_cost, tokens=settings.max_judge_tokens, flag_prefix="max-judge")
    evaluator, endpoint = _evaluator(settings, budget)
    cache = Cache(settings.home, evaluator.name, endpoint)

    def jobs_for(run: Run, row: Row) -> Jobs:
        metrics = [metric for metric in _unscored(evaluator, run, row) if fixed_rating(row, metric) is None]
        groups = [metrics] if evaluator.judges_all_at_once else [[metric] for metric in metrics]
        return {cache.key(row, group): (row, group) for group in groups if group}

    # Rows are masked first, so that clipping cannot leave half a secret, and a saved row has a live one's cache key.
    plan = [[jobs_for(run, row) for row in public(run.rows)] for run in runs]
    jobs = {key: job for rows in plan for row_jobs in rows for key, job in row_jobs.items()}
    ratings = {key: rating for key in jobs if (rating := cache.get(key)) is not None}
    cached = len(ratings)
    with step("judge", "node", evaluator=settings.evaluator):
        try:
            run_to_end(_judge_missing(jobs, ratings, evaluator, cache, settings.judge_concurrency))
        finally:
            if jobs:
                log.info(f"{evaluator.name}: {cached:,} of {len(jobs):,} judgements from the cache; {budget.used}")
    scored = [_scored(run, rows, ratings, evaluator) for run, rows in zip(runs, plan, strict=True)]
    if len(models := sorted({model for run in scored for model in _answered_by(run)})) > 1:
        log.warning(
            f"The judge's name has stood for different models ({', '.join(models)}), so scores may differ for that "
            "reason alone. Give --judge-model one exact version to score every row again."
        )
    return scored


def _answered_by(run: Run) -> set[str]:
    return set(run.evaluators.get(ANSWERED_BY, "").split(", ")) - {""}


def _evaluator(settings: Settings, budget: Budget) -> tuple[Evaluator, str | None]:
    if not (name := settings.judge_model or settings.model):
        raise EvaluatorError(f"--evaluator {settings.evaluator} needs --judge-model MODEL, as provider:name.")
    try:
        model = MeteredModel(ThrottledModel(name, settings), budget, keep_messages=False)
        if settings.evaluator != "ragas":
            only_claims = settings.evaluator == "auto"
            return OneCallJudge(model, name, override_for("judge", settings), only_claims), model.base_url
        try:
            from ragwhy.judges.with_ragas import RagasJudge
        except ImportError as error:
            raise EvaluatorError(
                f'--evaluator ragas needs the extra `ragwhy[ragas]`. In a clone, run: pip install ".[ragas]" ({error})'
            ) from None
        if not settings.embedding_model:
            raise EvaluatorError("ragas needs --embedding-model MODEL too, as provider:name.")
        return RagasJudge(model, name, settings.embedding_model, budget, settings), model.base_url
    except (UserError, ImportError, ValueError) as error:
        raise EvaluatorError(f"Cannot use {name}: {explain(error)}") from None


def _unscored(evaluator: Evaluator, run: Run, row: Row) -> list[str]:
    """The metrics that this evaluator has yet to score. Another evaluator's score of the same name does not count."""
    return [m for m in evaluator.metrics if run.evaluators.get(m) != evaluator.name or row.scores.get(m) is None]


async def _judge_missing(jobs: Jobs, ratings: Ratings, evaluator: Evaluator, cache: Cache, concurrency: int) -> None:
    """Add to `ratings` what it lacks. A failed judgement becomes a missing score with its reason, never a low score."""
    missing = [key for key in jobs if key not in ratings]
    batch, progress = Batch[str](concurrency, _is_fatal), Progress("Judging", len(missing))

    async def judge(key: str) -> dict[str, Rating]:
        answering_models.set(models := set[str]())
        try:
            by_metric = await evaluator.judge(*jobs[key])
        finally:
            progress.advance()
        return {name: structs.replace(rating, model=", ".join(sorted(models))) for name, rating in by_metric.items()}

    def keep(key: str, by_metric: dict[str, Rating]) -> None:
        cache.put(key, by_metric)
        ratings[key] = by_metric

    await batch.run(missing, judge, keep)
    if batch.stopped_by:
        kept = f"{len(ratings):,} of {len(jobs):,} judgements are cached"
        raise EvaluatorError(f"Judging stopped: {explain(batch.stopped_by).rstrip('.')}. {kept}, so a rerun resumes.")
    if batch.failures and not ratings:
        raise EvaluatorError(f"Every judgement failed: {explain(batch.failures[-1][1])}")
    for key, error in batch.failures:
        ratings[key] = dict.fromkeys(jobs[key][1], Rating(None, f"the judge failed: {explain(error)}"))


def _is_fatal(error: Exception) -> bool:
    """Whether every other row would fail in the same way."""
    is_refused = isinstance(error, ModelHTTPError) and error.status_code in (401, 403, 404)
    return is_refused or isinstance(error, LimitReached | ModelAuthenticationError | ModelQuotaExceededError)


def _scored(run: Run, plan: list[Jobs], ratings: Ratings, evaluator: Evaluator) -> Run:
    rows, remarks = [], Counter[str]()
    for row, keys in zip(run.rows, plan, strict=True):
        rated = {metric: rating for metric in _unscored(evaluator, run, row) if (rating := fixed_rating(row, metric))}
        rated |= {metric: rating for key in keys for metric, rating in ratings[key].items()}
        scores = row.scores | {metric: rated[metric].score for metric in evaluator.metrics if metric in rated}
        reasons = {name: reason for name, reason in row.reasons.items() if name not in rated}
        reasons |= {metric: rating.reason for metric, rating in rated.items() if rating.reason}
        rows.append(structs.replace(row, scores=scores, reasons=reasons))
        gaps = [f"{metric} has no score ({rating.reason})" for metric, rating in rated.items() if rating.score is None]
        remarks.update([] if row.error else gaps)
        clipped = any(rating.reason.endswith("clipped)") for rating in rated.values())
        remarks["text was clipped to fit the judge"] += clipped
    for remark, times in (+remarks).most_common(6):
        log.warning(f"In {times} of {len(rows)} rows, {remark}.")
    models = {model for keys in plan for key in keys for r in ratings[key].values() for model in r.model.split(", ")}
    if evaluator.name in run.evaluators.values():  # The run keeps this evaluator's earlier scores.
        models |= _answered_by(run)
    evaluators = run.evaluators | dict.fromkeys(evaluator.metrics, evaluator.name)
    evaluators[ANSWERED_BY] = ", ".join(sorted(models - {""}))
    return structs.replace(run, rows=rows, evaluators={name: value for name, value in evaluators.items() if value})
