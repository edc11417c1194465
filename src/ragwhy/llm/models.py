"""Sends ragwhy's own requests to a model: masked, traced, and charged to a budget."""

import json
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

import pydantic_ai
from pydantic_ai import ModelMessage, ModelResponse, ModelSettings, ToolCallPart, ToolReturnPart
from pydantic_ai.embeddings import EmbeddingResult
from pydantic_ai.exceptions import ModelHTTPError, UserError
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_core import to_jsonable_python

from ragwhy.core.secrets import public, redact
from ragwhy.core.text import clip, squash
from ragwhy.core.tracing import describe, step
from ragwhy.llm.budget import Budget, LimitReached

pydantic_ai.BANNER_ENABLED = False  # The banner would check for a newer version over the network.
# Pydantic AI warns on every request that leaves out a temperature. Each agent says so once, in our own words.
warnings.filterwarnings("ignore", "Sampling parameters", UserWarning, "pydantic_ai|ragwhy")

SELF_HOSTED = ("ollama", "vllm")


class MeteredModel(WrapperModel):
    """Every request passes through here exactly once, so delegated work is never counted twice."""

    def __init__(self, model: Model | str, budget: Budget, keep_messages: bool = True) -> None:
        super().__init__(model)
        self.budget, self.keep_messages = budget, keep_messages

    async def request(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
    ) -> ModelResponse:
        self.budget.start_request()
        messages = list(map(_masked, messages))
        with step(f"chat {self.model_name}", "model", model=self.model_name, provider=self.system) as this:
            if self.keep_messages:  # Only the newest message is stored, since earlier steps hold the others.
                this.content["sent"] = list(_parts(messages[-1], first=len(messages) == 1))
            response = await self._send(messages, model_settings, model_request_parameters)
            usage, cost = response.usage, price(response)
            self.budget.charge(usage.input_tokens, usage.output_tokens, cost)
            this.attributes |= {"input_tokens": usage.input_tokens, "output_tokens": usage.output_tokens}
            if response.model_name:
                this.attributes["response_model"] = response.model_name
            if cost is not None:
                this.attributes["cost"] = cost
            if self.keep_messages:
                this.content["received"] = list(_parts(response))
        return response

    async def _send(
        self, messages: list[ModelMessage], settings: ModelSettings | None, parameters: ModelRequestParameters
    ) -> ModelResponse:
        compatible = self.system == "openai" and "api.openai.com" not in (self.base_url or "")
        if not compatible and self.system not in SELF_HOSTED:
            return await super().request(messages, settings, parameters)
        # Small self-hosted models often write a tool call as text. If a call is forced, their server does not let them
        # stop, and they run on to the token limit. So text is allowed, and a call is then parsed from it.
        unforced = replace(parameters.with_default_output_mode("tool"), allow_text_output=True)
        if len(messages) > 1 and not parameters.function_tools and len(parameters.output_tools) == 1:
            # The schema is enforced only after a malformed reply, because not every server supports that.
            schema = {"name": "result", "schema": parameters.output_tools[0].parameters_json_schema}
            enforced = {"response_format": {"type": "json_schema", "json_schema": schema}}
            body = (settings or {}).get("extra_body")
            settings = {**(settings or {}), "extra_body": (body if isinstance(body, dict) else {}) | enforced}
            if _rejects_the_format(messages[-1]):  # Drop the failed exchange, or a small model replies to the error.
                messages = messages[:-2]
        response = await super().request(messages, settings, unforced)
        call = None if response.tool_calls else _written_call(response.text or "", parameters)
        return replace(response, parts=[call]) if call else response


def _masked(message: ModelMessage) -> ModelMessage:
    """A request without credentials. A model's own reply goes back as it came, since providers sign its thinking."""
    if isinstance(message, ModelResponse):
        return message
    parts: list[Any] = list(message.parts)
    parts = [replace(part, content=public(part.content)) if hasattr(part, "content") else part for part in parts]
    return replace(message, parts=parts)


def _rejects_the_format(message: ModelMessage) -> bool:
    """Whether this message rejects a reply for its format, and not for its content."""
    return all(
        not isinstance(part, ToolReturnPart) or (part.retry is not None and part.retry.cause == "validation_error")
        for part in message.parts
    )


def _written_call(text: str, parameters: ModelRequestParameters) -> ToolCallPart | None:
    """The first JSON object in the text that names a tool and its arguments, or that is the final result itself."""
    tools = {tool.name for tool in (*parameters.function_tools, *parameters.output_tools)}
    for start in islice(re.finditer(r"\{", text), 20):
        with suppress(ValueError):
            parsed, _ = json.JSONDecoder().raw_decode(text, start.start())
            name = next((value for value in parsed.values() if isinstance(value, str) and value in tools), None)
            if name and isinstance(arguments := parsed.get("arguments", parsed.get("parameters")), dict):
                return ToolCallPart(name, arguments)
            for output in parameters.output_tools:
                if parsed and parsed.keys() <= output.parameters_json_schema.get("properties", {}).keys():
                    return ToolCallPart(output.name, parsed)
    return None


def explain(error: BaseException) -> str:
    """One line on why a model call failed."""
    if isinstance(error, LimitReached):
        return str(error)
    if isinstance(error, ModelHTTPError):
        return clip(redact(squash(f"HTTP {error.status_code} {_reason(error.body)} {error.hint or ''}")), 400)
    if isinstance(error, UserError):  # The rest of its message is advice for programmers who call Pydantic AI.
        return clip(redact(error.message.partition(" or pass it via")[0]), 200)
    return clip(describe(error), 200)


def _reason(body: object) -> str:
    """The provider's message. Anthropic and Gemini nest it in `error` or a list, and Bedrock capitalises the keys."""
    if isinstance(body, list):
        return " ".join(map(_reason, body))
    if isinstance(body, dict) and body:
        fields = {str(key).lower(): value for key, value in body.items()}
        inner = next(filter(None, map(fields.get, ("message", "error", "detail", "msg"))), None)
        return _reason(inner) if inner else str(body)
    return str(body or "")


def price(response: ModelResponse | EmbeddingResult) -> float | None:
    if response.usage.cost is not None:
        return float(response.usage.cost)
    with suppress(LookupError, AssertionError):  # The model is unknown, or has no name.
        return float(response.cost().total_price)
    return None


def _parts(message: ModelMessage, first: bool = False) -> Iterator[dict[str, Any]]:
    """The parts of a message, in the form that the trace stores."""
    if first and (instructions := getattr(message, "instructions", None)):
        yield {"kind": "instructions", "content": instructions}
    for part in message.parts:
        content = getattr(part, "args", None) or getattr(part, "content", "")
        tool = {"tool": name} if (name := getattr(part, "tool_name", None)) else {}
        # When a whole reply is rejected, the reason is sent as a prompt, so any later prompt counts as a retry.
        retry = getattr(part, "retry", None) or (not first and part.part_kind.endswith("-prompt"))
        yield {
            "kind": "retry" if retry else part.part_kind,
            **tool,
            "content": to_jsonable_python(content, fallback=str),
        }
