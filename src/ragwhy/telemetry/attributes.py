"""The attributes of spans and events. Every attribute that leaves the machine is listed in docs/opentelemetry.md."""

import json
import math
import os
from collections.abc import Mapping
from typing import Any

import msgspec

from ragwhy.core.secrets import public
from ragwhy.core.tracing import Step
from ragwhy.investigator import Investigation

Attributes = dict[str, Any]
Result = Investigation | Mapping[str, float] | None  # A comparison, the means of `eval`, or None after an error.

# The gen_ai names are spelled out, since the semconv package keeps them in a private module.
_OPERATIONS = {"agent": "invoke_agent", "model": "chat", "tool": "execute_tool"}
_NAMES = {"agent": "gen_ai.agent.name", "tool": "gen_ai.tool.name"}
_USAGE = {
    "input_tokens": "gen_ai.usage.input_tokens",
    "output_tokens": "gen_ai.usage.output_tokens",
    "response_model": "gen_ai.response.model",
    "cost": "operation.cost",  # The conventions have no name for cost, so this is Pydantic AI's.
}
_PROVIDERS = {  # Maps Pydantic AI's names to those of the conventions, where they differ.
    "openai-chat": "openai",
    "openai-responses": "openai",
    "azure": "azure.ai.openai",
    "bedrock": "aws.bedrock",
    "bedrock-mantle": "aws.bedrock",
    "google": "gcp.gemini",
    "google-cloud": "gcp.vertex_ai",
    "mistral": "mistral_ai",
    "xai": "x_ai",
}
_TOOL_CALL = {"arguments": "gen_ai.tool.call.arguments", "result": "gen_ai.tool.call.result"}


def of_step(step: Step, content: bool) -> Attributes:
    usage = _USAGE if step.kind == "model" else {}  # Backends add up tokens, so only requests report them.
    attributes = {usage.get(key, f"ragwhy.{key}"): value for key, value in step.attributes.items()}
    if name := attributes.pop("ragwhy.model", None):
        provider = attributes.pop("ragwhy.provider", "")
        # Only an agent's model is written "provider:name". In a request, a colon is part of the name, as in qwen3:4b.
        if step.kind == "agent" and ":" in name:
            provider, name = name.split(":", 1)
        attributes["gen_ai.request.model"] = name
        provider = provider.removeprefix("gateway/")
        attributes["gen_ai.provider.name"] = _PROVIDERS.get(provider, provider) or None
    if step.kind in _NAMES:
        attributes[_NAMES[step.kind]] = step.name
    attributes["ragwhy.step"] = step.kind
    attributes["gen_ai.operation.name"] = _OPERATIONS.get(step.kind)
    attributes["error.type"] = error_type(step)
    names = _TOOL_CALL if step.kind == "tool" else {}
    texts = step.content if content else {}
    return sendable(attributes) | {names.get(key, f"ragwhy.content.{key}"): text(value) for key, value in texts.items()}


def commit_of(result: Result) -> str | None:
    recorded = result.gate.head.commit if isinstance(result, Investigation) else None
    return recorded or os.getenv("GITHUB_SHA") or os.getenv("CI_COMMIT_SHA")


def scores_of(result: Result) -> dict[str, Attributes]:
    """Each metric's value and, after a comparison, its baseline, delta and status."""
    if not isinstance(result, Investigation):
        return {name: {"value": mean} for name, mean in (result or {}).items() if math.isfinite(mean)}
    metrics = result.gate.metrics
    return {m.name: {"value": m.head, "baseline": m.baseline, "delta": m.delta, "status": m.status} for m in metrics}


def of_command(result: Result, commit: str | None, content: bool) -> Attributes:
    values: Attributes = {"commit": commit}
    if isinstance(result, Investigation):
        gate, causes = result.gate, result.causes
        values |= {"verdict": "pass" if gate.passed else "fail", "state": gate.state, "hurt": len(gate.hurt)}
        values |= {"questions": gate.questions, "questions.measured": gate.measured}
        if causes:
            values |= {"stage": causes[0].stage, "cause": causes[0].kind, "confidence": causes[0].confidence}
            values["causes"] = [cause.kind for cause in causes]
        if line := next((cause.suspects[0] for cause in causes if cause.suspects), None):
            values |= {f"line.{name}": getattr(line, name) for name in ("file", "start", "end", "status")}
        if content:  # These may quote the user's questions, passages, tags, paths or hunks.
            texts = {"reasons": gate.reasons, "causes": causes, "head": gate.head}
            values |= {f"content.{name}": text(value) for name, value in texts.items()}
    for name, score in scores_of(result).items():  # These come last, since a span keeps its first 128 attributes.
        values |= {f"metric.{name}.{part}": value for part, value in score.items()}
    return sendable({"vcs.ref.head.revision": commit}) | prefixed(**values)


def of_evaluation(name: str, score: Attributes, commit: str | None) -> Attributes:
    standard = {
        "gen_ai.evaluation.name": name,
        "gen_ai.evaluation.score.value": score["value"],
        "gen_ai.evaluation.score.label": score.get("status"),
    }
    return sendable(standard) | prefixed(baseline=score.get("baseline"), delta=score.get("delta"), commit=commit)


def prefixed(**values: Any) -> Attributes:
    return sendable({f"ragwhy.{name}": value for name, value in values.items()})


def error_type(step: Step) -> str | None:
    if step.error is None:
        return None
    name = step.error.partition(":")[0]
    return name if name.isidentifier() else "_OTHER"


def text(value: Any) -> str:
    """Any value as text. Secrets are masked before it is encoded, since JSON's escapes would disguise them."""
    plain = public(json.loads(json.dumps(msgspec.to_builtins(value, enc_hook=str))))
    written = plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)
    return written.encode(errors="replace").decode()  # Protobuf refuses half a surrogate pair.


def sendable(attributes: Attributes) -> Attributes:
    return {key: _value(value) for key, value in attributes.items() if value is not None}


def _value(value: Any) -> Any:
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return [text(item) for item in value]
    return value if isinstance(value, int | float) else text(value)
