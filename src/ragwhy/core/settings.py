"""Settings, from flags, then RAGWHY_* variables, then ragwhy.toml or [tool.ragwhy] in pyproject.toml."""

import difflib
import os
import tomllib
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, TypedDict

import msgspec
from msgspec import Meta, Struct

from ragwhy.core.errors import SettingsError

Amount = Annotated[float, Meta(ge=0, le=1e12)]
Count = Annotated[int, Meta(ge=0)]
Positive = Annotated[int, Meta(ge=1)]
Workers = Annotated[int, Meta(ge=1, le=256)]
Mode = Literal["workflow", "supervisor"]
Evaluator = Literal["auto", "lexical", "judge", "ragas"]
AgentName = Literal[
    "all", "retrieval", "generation", "surroundings", "summary", "supervisor", "judge", "ragas", "golden", "fixer"
]
Table = dict[str, str]
Limits = dict[str, Amount]
PREFIX = "RAGWHY_"
ALL = "all"  # This stands for every metric, wherever a metric or a stage can be named.


class Flag(NamedTuple):
    """Makes a setting a flag, in this panel of the help. A numeric default is added to the help text."""

    group: str
    help: str
    metavar: str | None = None


reading, rules, agents = partial(Flag, "Reading"), partial(Flag, "Rules"), partial(Flag, "Agents")
replaying, judging, live = partial(Flag, "Replay"), partial(Flag, "Judging"), partial(Flag, "Live pipeline")
changes, reports, telemetry = partial(Flag, "Change"), partial(Flag, "Reports"), partial(Flag, "Telemetry")


class Override(Struct, frozen=True, forbid_unknown_fields=True):
    """The user's changes to an agent's spec file."""

    instructions: str | None = None
    extra_instructions: str | None = None
    model_settings: dict[str, Any] = {}


class Settings(Struct, frozen=True, kw_only=True):
    """Each field is a config key, a variable and a keyword. List a new one in `BaseOptions` too, for type checkers."""

    golden: Annotated[str | None, reading("References and labels, which win over the runs' own.", "FILE")] = None
    map: Annotated[Table, reading("The column that holds a field, such as question=input_text.", "FIELD=COLUMN")] = {}
    k: Annotated[list[Positive], reading("A further cutoff for the ranking metrics.", "N")] = []
    sample: Annotated[Positive | None, reading("Use only N questions, the same ones in every run.", "N")] = None
    shared_only: Annotated[bool, reading("Compare the shared questions when the head lacks some.")] = False

    threshold: Annotated[Limits, rules("Fail on a drop of more than X, in place of the default rule.", "[NAME=]X")] = {}
    floor: Annotated[Limits, rules("Fail when a mean is below X, whatever the baseline's.", "[NAME=]X")] = {}
    gate: Annotated[list[str], rules("Also gate this metric.", "NAME")] = []
    ignore: Annotated[list[str], rules("Do not gate this metric or stage, or 'all'.", "NAME")] = []
    lower_is_better: Annotated[list[str], rules("Gate this column of yours as one that should fall.", "NAME")] = []
    max_worse: Annotated[Count | None, rules("Fail when more than N single questions get worse.", "N")] = None
    max_latency: Annotated[Amount | None, rules("Fail when the head's p95 latency is higher.", "SECONDS")] = None
    allow_errors: Annotated[Count, rules("How many more failed calls than the baseline to allow.", "N")] = 0
    strict: Annotated[bool, rules("Fail on inconclusive drops, and refuse new questions.")] = False

    model: Annotated[str | None, agents("A Pydantic AI model, as provider:name. None by default.", "MODEL")] = None
    mode: Annotated[Mode, agents("workflow (an agent per stage) or supervisor (picks its tools).", "MODE")] = "workflow"
    max_requests: Annotated[Count, agents("Requests to the model, for all agents together.", "N")] = 60
    max_tool_calls: Annotated[Count, agents("Tool calls.", "N")] = 40
    max_tokens: Annotated[Count, agents("Tokens.", "N")] = 1_000_000
    max_cost: Annotated[Amount, agents("US dollars, where the model's price is known.", "X")] = 1.0
    max_seconds: Annotated[Amount, agents("Time to wait for the agents.", "N")] = 600

    change: Annotated[str | None, changes("Look for the cause in all that differs from this revision.", "REV")] = None
    run: Annotated[str | None, changes("A command that writes a run to {out}; it may read {questions}.", "COMMAND")] = (
        None
    )
    setup: Annotated[str | None, changes("A command that installs and ingests, run in the copy.", "COMMAND")] = None
    setup_paths: Annotated[list[str], changes("Set up again only when these paths or globs differ.", "PATH")] = []
    share: Annotated[list[str], changes("A path outside the checkout that every run may use in place.", "PATH")] = []
    no_record: Annotated[bool, changes("Do not pass the app's calls to its models through ragwhy.")] = False
    run_timeout: Annotated[float, Meta(gt=0, le=86_400), changes("Time for one run, or one setup.", "SECONDS")] = 7200

    replay: Annotated[bool, replaying("Prove the cause by calling the pipeline with changes undone.")] = False
    fix: Annotated[bool, replaying("Have the model write a patch that keeps the intent. This runs its code.")] = False
    check: Annotated[
        str | None, replaying("A command that must also pass with a patch, such as your tests.", "COMMAND")
    ] = None
    max_replay_calls: Annotated[Count, replaying("Calls to the pipeline, when settings are undone.", "N")] = 200
    max_replay_runs: Annotated[Count, replaying("Runs of the app, when hunks are undone.", "N")] = 30

    evaluator: Annotated[
        Evaluator, judging("auto (a named model judges rewritten answers), lexical, judge or ragas.", "NAME")
    ] = "auto"
    judge_model: Annotated[str | None, judging("The Pydantic AI model that judges, if not --model.", "MODEL")] = None
    embedding_model: Annotated[str | None, judging("The embedding model for ragas.", "MODEL")] = None
    judge_concurrency: Annotated[Workers, judging("Requests at once.", "N")] = 16
    max_judge_cost: Annotated[Amount, judging("Stop judging at this many US dollars.", "X")] = 5.0
    max_judge_tokens: Annotated[Count, judging("Stop judging at this many tokens.", "N")] = 20_000_000

    target: Annotated[str | None, live("A Python pipeline.", "MODULE:CALLABLE")] = None
    python: Annotated[str | None, live("Its interpreter or virtual environment, if not .venv.", "PATH")] = None
    sut_url: Annotated[str | None, live("An HTTP pipeline.", "URL")] = None
    sut_token: Annotated[str | None, live("Its bearer token, or env:NAME.", "TOKEN")] = None
    sut_body: Annotated[str | None, live("A JSON template for the request, with {{input}}.", "JSON")] = None
    sut_header: Annotated[Table, live("A header; ${NAME} is read from the environment.", "NAME=VALUE")] = {}
    answer_path: Annotated[str | None, live("JMESPath to the answer in the reply.", "PATH")] = None
    contexts_path: Annotated[str | None, live("JMESPath to the passages.", "PATH")] = None
    ids_path: Annotated[str | None, live("JMESPath to their ids.", "PATH")] = None
    set: Annotated[dict[str, Any], live("A setting to pass and record; env:NAME for a secret.", "KEY=VALUE")] = {}
    concurrency: Annotated[Workers | None, live("Calls at once (16; one for a sync Python target).", "N")] = None
    timeout: Annotated[float, Meta(gt=0, le=3600), live("Time for one call.", "SECONDS")] = 60
    retries: Annotated[int, Meta(ge=0, le=10), live("Further tries of a failed call.", "N")] = 2

    report: Annotated[
        list[str], reports("Also write Markdown (.md), .html, JUnit (.xml) or the fix (.patch).", "FILE")
    ] = []
    hide_text: Annotated[bool, reports("Keep the rows' text out of those reports.")] = False

    otel: Annotated[bool, telemetry("Export the steps and figures to Logfire or an OTLP endpoint.")] = False
    otel_content: Annotated[bool, telemetry("Export questions, passages and prompts too.")] = False

    agents: dict[AgentName, Override] = {}
    home: str = ".ragwhy"
    api_key: str | None = None

    @property
    def gates_latency(self) -> bool:
        return self.max_latency is not None or "latency" in (*self.gate, *self.threshold, *self.floor)


class BaseOptions(TypedDict, total=False):
    """The settings as keywords, except `model`. None leaves the variable's or the config's value in force."""

    golden: str | os.PathLike[str] | None
    map: Mapping[str, str] | Sequence[str] | None
    k: Sequence[int] | None
    sample: int | None
    shared_only: bool | None
    threshold: float | Mapping[str, float] | Sequence[str] | None
    floor: float | Mapping[str, float] | Sequence[str] | None
    gate: Sequence[str] | None
    ignore: Sequence[str] | None
    lower_is_better: Sequence[str] | None
    max_worse: int | None
    max_latency: float | None
    allow_errors: int | None
    strict: bool | None
    mode: Mode | None
    max_requests: int | None
    max_tool_calls: int | None
    max_tokens: int | None
    max_cost: float | None
    max_seconds: float | None
    change: str | None
    run: str | None
    setup: str | None
    setup_paths: Sequence[str] | None
    share: Sequence[str] | None
    no_record: bool | None
    run_timeout: float | None
    replay: bool | None
    fix: bool | None
    check: str | None
    max_replay_calls: int | None
    max_replay_runs: int | None
    evaluator: Evaluator | None
    judge_model: str | None
    embedding_model: str | None
    judge_concurrency: int | None
    max_judge_cost: float | None
    max_judge_tokens: int | None
    target: str | None
    python: str | None
    sut_url: str | None
    sut_token: str | None
    sut_body: str | None
    sut_header: Mapping[str, str] | Sequence[str] | None
    answer_path: str | None
    contexts_path: str | None
    ids_path: str | None
    set: Mapping[str, Any] | Sequence[str] | None
    concurrency: int | None
    timeout: float | None
    retries: int | None
    report: Sequence[str] | None
    hide_text: bool | None
    otel: bool | None
    otel_content: bool | None
    agents: Mapping[str, Mapping[str, Any]] | None
    home: str | os.PathLike[str] | None
    api_key: str | None


class Options(BaseOptions, total=False):
    model: str | None  # This is separate because `investigate` has its own parameter of this name.


_PATHS = ("golden", "home")
# These are alternative ways to name the app, so a source that sets one overrides all three from earlier sources.
_APP_SETTINGS = ("run", "target", "sut_url")
_BY_METRIC = ("threshold", "floor")
_DEFAULTS = msgspec.structs.asdict(Settings())


def resolve(options: Mapping[str, Any]) -> Settings:
    """Merge the config file, the environment and the options that are not None. The later source wins."""
    flags = {key: os.fspath(v) if isinstance(v, os.PathLike) else v for key, v in options.items() if v is not None}
    merged: dict[str, Any] = {}
    for origin, layer in (_config_file(), ("the RAGWHY_* variables", _environment()), ("the options", flags)):
        if any(key.replace("-", "_") in _APP_SETTINGS for key in layer):
            merged = {name: value for name, value in merged.items() if name not in _APP_SETTINGS}
        for key, value in layer.items():
            name = key.replace("-", "_")
            value = _parse(name, value, origin)
            merged[name] = merged.get(name, {}) | value if isinstance(value, dict) else value
    return Settings(**merged)


def _parse(name: str, value: Any, origin: str) -> Any:
    if name not in _DEFAULTS:
        close = difflib.get_close_matches(name, _DEFAULTS, 1)
        hint = f"Did you mean '{close[0]}'?" if close else f"The settings are: {', '.join(_DEFAULTS)}."
        raise SettingsError(f"Unknown setting '{name}' in {origin}. {hint}")
    default = _DEFAULTS[name]
    if isinstance(value, str) and isinstance(default, list | dict):
        value = [item.strip() for item in value.split(",")]
    if name in _BY_METRIC and not isinstance(value, dict):
        value = [v if "=" in str(v) else f"{ALL}={v}" for v in (value if isinstance(value, list) else [value])]
    if isinstance(value, list) and isinstance(default, dict):
        if not all("=" in str(item) for item in value):
            raise SettingsError(f"'{name}' in {origin} takes NAME=VALUE.")
        # In a limit the metric's name may contain an equals sign. In other tables it is the value that may.
        split = str.rpartition if name in _BY_METRIC else str.partition
        value = {
            key: _json_or_text(text) if name == "set" else text for key, _, text in (split(str(v), "=") for v in value)
        }
    try:
        return getattr(msgspec.convert({name: value}, Settings, strict=False), name)
    except msgspec.ValidationError as error:
        raise SettingsError(f"Bad value for '{name}' in {origin}: {str(error).partition(' - at')[0]}.") from None


def _json_or_text(text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except msgspec.DecodeError:
        return text


def _environment() -> dict[str, str]:
    return {key.removeprefix(PREFIX).lower(): v for key, v in os.environ.items() if key.startswith(PREFIX) and v}


def config_path() -> Path | None:
    return Path(name) if (name := _config_file()[0]) else None


def _config_file() -> tuple[str, dict[str, Any]]:
    """The nearest config, from the working folder up to the repository's root."""
    for folder in (Path.cwd(), *Path.cwd().parents):
        for path in (folder / "ragwhy.toml", folder / "pyproject.toml"):
            if not path.is_file():
                continue
            try:
                table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
            except (OSError, ValueError) as error:
                raise SettingsError(f"Cannot read {path}: {error}") from None
            config = table.get("tool", {}).get("ragwhy", table if path.name == "ragwhy.toml" else None)
            if config is not None:
                config |= {key: str(folder / config[key]) for key in _PATHS if isinstance(config.get(key), str)}
                return str(path), config
        if (folder / ".git").exists():
            break
    return "", {}
