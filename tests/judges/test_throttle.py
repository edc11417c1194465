import asyncio
import selectors

import pytest
from pydantic_ai.exceptions import ModelHTTPError, ModelRateLimitError

import ragwhy
from ragwhy import RagwhyError
from ragwhy.core.retries import LONGEST_BACKOFF, LONGEST_WAIT
from ragwhy.core.settings import Settings
from ragwhy.judges.throttle import Throttle
from ragwhy.llm.budget import LimitReached
from tests.judges.limits import HEADERS, fixed_window, refusal, sliding_window, token_bucket
from tests.judges.scripted import obliging
from tests.judges.test_scoring import JUDGE, RAGAS, rows

LATENCY = 2


class Simulation(selectors.DefaultSelector):
    """Sends requests through a throttle on a clock that jumps, so that minutes take no time."""

    def __init__(self, limit, header):
        super().__init__()
        self.limit, self.header, self.now, self.sent = limit, HEADERS[header], 0.0, []

    def select(self, timeout=None):
        self.now += timeout or 0
        return super().select(0)

    async def request(self):
        self.sent.append(self.now)
        wait = self.limit(self.now)
        await asyncio.sleep(LATENCY if wait is None else 0.05)
        if wait is not None:
            raise ModelHTTPError.for_category(
                ModelRateLimitError, status_code=429, model_name="m", headers=self.header(wait)
            )
        return "judged"

    def run(self, count):
        async def everything():
            throttle = Throttle(Settings(timeout=LATENCY + 1, retries=0))
            return await asyncio.gather(*(throttle.send(self.request) for _ in range(count)), return_exceptions=True)

        loop = asyncio.SelectorEventLoop(self)
        loop.time = lambda: self.now
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            return runner.run(everything())


@pytest.fixture
def short_pauses(monkeypatch):
    monkeypatch.setattr("ragwhy.judges.throttle.FIRST_PAUSE", 0.001)
    monkeypatch.setattr("ragwhy.core.retries.FIRST_BACKOFF", 0.001)


@pytest.mark.parametrize("header", ["none", "seconds", "ms"])
@pytest.mark.parametrize(
    ("make", "arguments", "per_second"),
    [
        (token_bucket, (1, 5), 1),
        (token_bucket, (0.05, 1), 0.05),
        (fixed_window, (30, 60), 0.5),
        (sliding_window, (20, 60, True), 1 / 3),
        (sliding_window, (1, LATENCY), 1 / LATENCY),
        (sliding_window, (4, LATENCY), 4 / LATENCY),
    ],
)
def test_no_limit_loses_a_request_or_wastes_most_of_the_time(make, arguments, per_second, header):
    simulation = Simulation(make(*arguments), header)
    assert simulation.run(200) == ["judged"] * 200
    assert simulation.now < 2 * 200 / per_second


@pytest.mark.parametrize("header", ["seconds", "fraction", "date", "ms"])
def test_one_refusal_holds_every_worker_for_as_long_as_it_asks(header):
    waits = iter([100])
    simulation = Simulation(lambda _: next(waits, None), header)
    assert simulation.run(64) == ["judged"] * 64
    assert 99 < min(time for time in simulation.sent if time) < 102


@pytest.mark.parametrize(("wait", "longest"), [(0, LONGEST_WAIT + LONGEST_BACKOFF + 1), (3600, 1)])
def test_a_limit_that_does_not_pass_ends_the_wait_for_all(wait, longest):
    simulation = Simulation(lambda _: wait, "seconds")
    assert all(isinstance(result, LimitReached) for result in simulation.run(64))
    assert simulation.now < longest and len(simulation.sent) < 32


@pytest.mark.parametrize("evaluator", [JUDGE, RAGAS])
@pytest.mark.parametrize("status", [429, 529])
def test_only_the_refused_request_is_sent_again(provider, short_pauses, evaluator, status):
    refusals, answered = {"/v1/chat/completions": [1] * 5, "/v1/embeddings": [1] * 5}, []

    def reply(request):
        if refusals[request.path] and refusals[request.path].pop():
            return refusal(status=status, code="overloaded" if status == 529 else "rate_limit_exceeded")
        return answered.append(request) or obliging(request)

    provider(reply)
    scores = ragwhy.evaluate(rows(1), retries=0, judge_concurrency=1, **evaluator).rows[0].scores
    assert scores["faithfulness"] and scores["answer_relevancy"]
    assert len(answered) == (1 if evaluator is JUDGE else 13)


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (refusal(code="insufficient_quota", message="Check your plan."), "Check your plan"),
        (refusal({"Retry-After": "86400"}), "asks for a wait of 86,400 s"),
        (refusal(), "has refused every request"),
        (refusal(status=503), "has refused every request"),
    ],
)
def test_a_provider_that_stays_shut_stops_it_and_a_rerun_resumes(provider, short_pauses, monkeypatch, reply, said):
    monkeypatch.setattr("ragwhy.judges.throttle.LONGEST_WAIT", 0.05)
    answered, allowance = [], 4
    provider(lambda request: reply if len(answered) >= allowance else answered.append(1) or obliging(request))
    with pytest.raises(RagwhyError, match=f"{said}.*4 of 10 judgements are cached"):
        ragwhy.evaluate(rows(), judge_concurrency=1, **JUDGE)
    allowance = 99
    assert all(row.scores["faithfulness"] for row in ragwhy.evaluate(rows(), **JUDGE).rows) and len(answered) == 10


def test_anthropic_is_throttled_alike_and_its_reason_is_shown(provider, monkeypatch):
    server = provider(lambda _: refusal({"Retry-After": "4000"}, code="rate_limit_error"))
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "a-key-for-tests")
    with pytest.raises(RagwhyError, match=r"4,000 s .HTTP 429 Rate limit reached"):
        ragwhy.evaluate(rows(1), evaluator="judge", judge_model="anthropic:claude-sonnet-5-5")
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("reply", "requests"), [((500, {}), 3), ((503, {}), 3), (refusal(message="Request too large for a model."), 1)]
)
def test_what_is_no_limit_is_not_waited_out(provider, short_pauses, reply, requests):
    server = provider(lambda _: reply)
    with pytest.raises(RagwhyError, match="Every judgement failed"):
        ragwhy.evaluate(rows(1), **JUDGE)
    assert len(server.requests) == requests
