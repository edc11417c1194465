"""The `ragas` evaluator: the real library, on Pydantic AI models."""

import math
import os
from importlib.metadata import version
from typing import Any, TypeVar

os.environ["RAGAS_DO_NOT_TRACK"] = "true"  # ragas accepts only this spelling, and reads it only once.

from pydantic import BaseModel
from pydantic_ai import Agent, AgentSpec, Embedder
from pydantic_ai.embeddings import infer_embedding_model
from pydantic_ai.models import Model
from ragas.embeddings.base import BaseRagasEmbedding
from ragas.llms.base import InstructorBaseRagasLLM, InstructorModelArgs
from ragas.metrics import collections

from ragwhy.core.run import Row
from ragwhy.core.settings import Override, Settings
from ragwhy.judges.judgement import Rating, digest, reference_for, what_changes_scores
from ragwhy.judges.throttle import Throttle, provider_without_retries
from ragwhy.llm.agents import build_agent, override_for
from ragwhy.llm.budget import Budget
from ragwhy.llm.models import price

Output = TypeVar("Output", bound=BaseModel)


class _Llm(InstructorBaseRagasLLM):
    def __init__(self, model: Model, override: Override) -> None:
        spec = AgentSpec(name="ragas", model_settings={"temperature": InstructorModelArgs().temperature})
        self._agent: Agent[Any, Any] = build_agent(spec, model, override)

    async def agenerate(self, prompt: str, response_model: type[Output]) -> Output:
        return (await self._agent.run(prompt, output_type=response_model)).output

    def generate(self, prompt: str, response_model: type[Output]) -> Output:
        return self._agent.run_sync(prompt, output_type=response_model).output


class _Embeddings(BaseRagasEmbedding):
    def __init__(self, name: str, budget: Budget, settings: Settings) -> None:
        super().__init__()
        self._embedder = Embedder(infer_embedding_model(name, provider_factory=provider_without_retries))
        self._budget, self._throttle = budget, Throttle(settings)  # Embeddings have their own rate limit.

    async def aembed_texts(self, texts: list[str], **kwargs: Any) -> list[list[float]]:
        self._budget.start_request()
        result = await self._throttle.send(lambda: self._embedder.embed_query(texts))
        self._budget.charge(result.usage.input_tokens, 0, price(result))
        return [list(vector) for vector in result.embeddings]

    async def aembed_text(self, text: str, **kwargs: Any) -> list[float]:
        return (await self.aembed_texts([text]))[0]

    def embed_text(self, text: str, **kwargs: Any) -> list[float]:
        return list(self._embedder.embed_query_sync(text).embeddings[0])


class RagasJudge:
    metrics: tuple[str, ...] = ("faithfulness", "answer_relevancy", "context_precision", "context_recall")
    judges_all_at_once = False

    def __init__(self, model: Model, model_name: str, embedding_model: str, budget: Budget, settings: Settings) -> None:
        override = override_for("ragas", settings)
        changed = f"+{digest(parts)}" if (parts := what_changes_scores(override)) else ""
        llm, embeddings = _Llm(model, override), _Embeddings(embedding_model, budget, settings)
        self.name = f"ragas {version('ragas')}{changed} with {model_name} and {embedding_model}"
        self._faithfulness = collections.Faithfulness(llm=llm)
        self._relevancy = collections.AnswerRelevancy(llm=llm, embeddings=embeddings)
        self._precision = collections.ContextPrecisionWithReference(llm=llm)
        self._utilization = collections.ContextPrecisionWithoutReference(llm=llm)
        self._recall = collections.ContextRecall(llm=llm)

    async def judge(self, row: Row, metrics: list[str]) -> dict[str, Rating]:
        (metric,), question, answer, passages = metrics, row.question, row.answer or "", row.contexts or []
        reference = reference_for(row)
        if metric == "faithfulness":
            result = await self._faithfulness.ascore(question, answer, passages)
        elif metric == "answer_relevancy":
            result = await self._relevancy.ascore(question, answer)
        elif metric == "context_recall":
            result = await self._recall.ascore(question, passages, reference or "")
        elif reference:
            result = await self._precision.ascore(question, reference, passages)
        elif answer.strip():
            result = await self._utilization.ascore(question, answer, passages)
        else:
            return {metric: Rating(None, "unmeasured: needs a reference or an answer")}
        if math.isnan(result.value):
            return {metric: Rating(None, "ragas gave NaN: it found no statement to judge")}
        return {metric: Rating(round(float(result.value), 6), result.reason or "")}
