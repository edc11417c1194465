"""Builds Pydantic AI agents from the spec files in agents/ and the user's overrides."""

import pkgutil
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, cast

from pydantic_ai import Agent, AgentSpec, ModelMessage, ModelResponse, ModelSettings, ToolDefinition, models
from pydantic_ai.exceptions import ModelHTTPError
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.output import OutputObjectDefinition

from ragwhy.core.errors import SettingsError
from ragwhy.core.progress import log
from ragwhy.core.secrets import public
from ragwhy.core.settings import AgentName, Override, Settings

_SHIPPED = Path(__file__).with_name("specs")
SPECS = _SHIPPED if _SHIPPED.is_dir() else Path(__file__).parents[3] / "agents"  # An editable install has no copy.
_DIAGNOSERS = ("retrieval", "generation", "surroundings", "supervisor")  # They share one spec file.
Notify = Callable[[str], object]


def read_spec(name: str) -> AgentSpec:
    return AgentSpec.from_file(SPECS / f"{'diagnoser' if name in _DIAGNOSERS else name}.yaml")


@cache
def _warn_once(notice: str) -> None:
    log.warning(notice)


def override_for(name: str, settings: Settings) -> Override:
    """What the user set for this agent, on top of what they set for all."""
    shared, specific = (settings.agents.get(cast(AgentName, key), Override()) for key in ("all", name))
    model_settings = shared.model_settings | specific.model_settings
    prefixes = tuple(f"{module.name}_" for module in pkgutil.iter_modules(models.__path__))
    for key in model_settings.keys() - ModelSettings.__annotations__.keys():
        if not key.startswith(prefixes):  # Pydantic AI would silently ignore it.
            raise SettingsError(f"'{key}' in the {name} agent's model_settings is not a setting of Pydantic AI.")
    extra = "\n".join(filter(None, [shared.extra_instructions, specific.extra_instructions]))
    return Override(specific.instructions or shared.instructions, extra or None, model_settings)


def load_agent(name: str, model: Model, settings: Settings, **options: Any) -> Agent[Any, Any]:
    return build_agent(read_spec(name), model, override_for(name, settings), **options)


def build_agent(
    spec: AgentSpec, model: Model, override: Override, notify: Notify = _warn_once, **options: Any
) -> Agent[Any, Any]:
    """`notify` is called with a notice if the model does not accept a temperature."""
    base = override.instructions or spec.instructions
    parts = [*(base if isinstance(base, list) else [base]), override.extra_instructions]
    defaults = {key: value for key, value in (spec.model_settings or {}).items() if key not in override.model_settings}
    # `model_copy` skips validation, which would read braces in the user's text as a template.
    spec = spec.model_copy(
        update={"instructions": public(list(filter(None, parts))), "model_settings": override.model_settings}
    )
    return Agent.from_spec(spec, model=_WithDefaults(model, defaults, notify), **options)


def answers_by_tool(model: Model, override: Override) -> bool:
    """Whether the model answers with a tool call. If that would turn its thinking off, it writes plain JSON."""
    schema = {"type": "object", "properties": {}}
    parameters = ModelRequestParameters(
        output_mode="auto",
        output_tools=[ToolDefinition(name="result", parameters_json_schema=schema, kind="output")],
        output_object=OutputObjectDefinition(schema),
    )
    return model.prepare_request(cast(ModelSettings, override.model_settings), parameters)[1].output_mode == "tool"


class _WithDefaults(WrapperModel):
    """Adds a spec's settings, and drops those that the model rejects. The user's own are always sent.

    Behind a gateway or a deployment name, Pydantic AI cannot tell which model it is, so this is learnt from replies.
    """

    def __init__(self, model: Model, defaults: dict[str, Any], notify: Notify) -> None:
        super().__init__(model)
        self._defaults, self._notify = defaults, notify
        self._wants_temperature = "temperature" in defaults

    async def request(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
    ) -> ModelResponse:
        known_to_think = self.profile.get("thinking_always_enabled") or self.profile.get("thinking_enabled_by_default")
        if known_to_think or (model_settings or {}).get("thinking"):
            self._defaults.pop("max_tokens", None)  # Thinking tokens count against this limit.
        while True:
            defaults = dict(self._defaults)
            settings = cast(ModelSettings, {**defaults, **(model_settings or {})})
            try:
                response = await super().request(messages, settings, model_request_parameters)
            except ModelHTTPError as error:
                complaint = str(error.body).replace("max_completion_tokens", "max_tokens")
                rejected = next((key for key in defaults if key in complaint), None)
                if error.status_code not in (400, 422) or rejected is None:
                    raise
            else:
                if "max_tokens" not in defaults or not _cut_off_by_thinking(response):
                    wanted = self._wants_temperature or "temperature" in settings
                    if wanted and not self._sends_temperature(settings, model_request_parameters):
                        self._notify(f"{self.model_name} takes no temperature, so its answers may vary between runs.")
                    return response
                rejected = "max_tokens"
            self._defaults.pop(rejected, None)

    def _sends_temperature(self, settings: ModelSettings, parameters: ModelRequestParameters) -> bool:
        """Pydantic AI drops it for Claude in `prepare_request`, and only later for OpenAI's reasoning models."""
        prepared, parameters = self.prepare_request(settings, parameters)
        by_default = (
            self.profile.get("thinking_enabled_by_default") if parameters.thinking is None else parameters.thinking
        )
        effort = settings.get("openai_reasoning_effort")
        reasons = self.profile.get("thinking_always_enabled") or (effort != "none" if effort else by_default)
        return "temperature" in (prepared or {}) and not (self.profile.get("openai_supports_reasoning") and reasons)


def _cut_off_by_thinking(response: ModelResponse) -> bool:
    """Whether thinking used up the token limit. An empty reply counts, since some providers hide the thinking."""
    silent = not response.text and not response.tool_calls
    thought = silent or response.thinking or response.usage.details.get("reasoning_tokens")
    return response.finish_reason == "length" and bool(thought)
