"""The tokens, the cost and the model that a reply reports. Nothing is estimated."""

from collections.abc import Iterable
from typing import Any

from ragwhy.core.run import HUGE

_USAGE_KEYS = ("usage", "usage_metadata", "usageMetadata", "token_usage", "tokens", "response_metadata")
_TOTALS = ("total_tokens", "totalTokens", "totalTokenCount", "tokens")
_INPUTS = ("input_tokens", "prompt_tokens", "inputTokens", "promptTokens")
_OUTPUTS = ("output_tokens", "completion_tokens", "outputTokens", "completionTokens")
_CACHED = ("cache_creation_input_tokens", "cache_read_input_tokens")  # Anthropic leaves these out of the input.
_COSTS = ("cost_usd", "total_cost_usd", "total_cost", "cost")
KEYS = (*_USAGE_KEYS, *_TOTALS, *_COSTS)


def tokens(reply: Any) -> int | None:
    for usage in _usage_objects(reply):
        parts = [_amount(usage, _INPUTS), _amount(usage, _OUTPUTS), *(_amount(usage, [name]) for name in _CACHED)]
        if (count := _amount(usage, _TOTALS) or total(parts)) is not None:
            return round(count)
    return None


def cost(reply: Any) -> float | None:
    return next((amount for usage in _usage_objects(reply) if (amount := _amount(usage, _COSTS)) is not None), None)


def models(replies: Iterable[Any]) -> list[str]:
    names = (usage.get(key) for reply in replies for usage in _usage_objects(reply) for key in ("model", "model_name"))
    return sorted({name for name in names if name and isinstance(name, str)})


def total(amounts: Iterable[float | None]) -> float | None:
    known = [amount for amount in amounts if amount is not None]
    return sum(known) if known else None


def _usage_objects(reply: Any) -> list[dict[str, Any]]:
    if not isinstance(reply, dict):
        return []
    return [reply, *(usage for name in _USAGE_KEYS for usage in _usage_objects(reply.get(name)))]


def _amount(usage: dict[str, Any], names: Iterable[str]) -> float | None:
    numbers = (value for value in map(usage.get, names) if isinstance(value, int | float) and type(value) is not bool)
    return next((float(value) for value in numbers if 0 <= value < HUGE), None)
