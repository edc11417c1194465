"""The flags that several commands share. Each one sets the setting of the same name."""

import inspect
from collections.abc import Callable, Collection
from typing import Annotated, Any, TypeVar

from typer import Option

Command = TypeVar("Command", bound=Callable[..., None])

Baselines = Annotated[
    list[str] | None,
    Option("--baseline", metavar="RUN", help="The run to compare with, if not the tagged one. Repeatable."),
]
Head = Annotated[
    str, Option("--head", metavar="RUN", help="The run under test: a file, a stored id or label, or module:callable.")
]
Json = Annotated[bool, Option("--json", help="Print only JSON on standard output.")]

Flag = tuple[str, Any, str, str | None]  # setting, type, help, name of the value
GROUPS: dict[str, list[Flag]] = {
    "Reading": [
        ("golden", str, "References and labels for runs that lack them.", "FILE"),
        ("map", list[str], "The column that holds a field, such as question=input_text.", "FIELD=COLUMN"),
        ("k", list[int], "A further cutoff for the ranking metrics.", "N"),
        ("sample", int, "Use only N questions, the same ones in every run.", "N"),
        ("shared_only", bool, "Compare the shared questions when the head lacks some.", None),
    ],
    "Rules": [
        ("threshold", list[str], "Fail on a drop of more than X, in place of the default rule.", "[NAME=]X"),
        ("floor", list[str], "Fail when a mean is below X, whatever the baseline's.", "[NAME=]X"),
        ("gate", list[str], "Also gate this metric.", "NAME"),
        ("ignore", list[str], "Do not gate this metric or stage, or 'all'.", "NAME"),
        ("lower_is_better", list[str], "Gate this column of yours as one that should fall.", "NAME"),
        ("max_worse", int, "Fail when more than N single questions get worse.", "N"),
        ("max_latency", float, "Fail when the head's 95th percentile of latency is higher.", "SECONDS"),
        ("allow_errors", int, "How many more failed calls than the baseline to allow.", "N"),
        ("strict", bool, "Fail on inconclusive drops, and refuse new questions.", None),
    ],
    "Agents": [
        ("model", str, "A Pydantic AI model, such as openai:gpt-5. Without one, no model is used.", "NAME"),
        ("mode", str, "workflow: an agent for each stage. supervisor: one that picks its own tools.", "MODE"),
        ("max_requests", int, "Requests to the model, for all agents together (20).", "N"),
        ("max_tool_calls", int, "Tool calls (8).", "N"),
        ("max_tokens", int, "Tokens (200,000).", "N"),
        ("max_cost", float, "US dollars, where the model's price is known (1).", "X"),
        ("max_seconds", float, "Time to wait for the agents (300).", "N"),
    ],
    "Replay": [
        ("replay", bool, "Prove the cause by calling the pipeline with changes undone.", None),
        ("max_replay_calls", int, "Calls to the pipeline (200).", "N"),
    ],
    "Judging": [
        ("evaluator", str, "Add scores from a model: judge or ragas. The default is lexical alone.", "NAME"),
        ("judge_model", str, "The Pydantic AI model that judges, if not --model.", "NAME"),
        ("embedding_model", str, "The embedding model for ragas.", "NAME"),
        ("judge_concurrency", int, "Requests at once (16).", "N"),
        ("max_judge_cost", float, "Stop judging at this many US dollars (5).", "X"),
    ],
    "Live pipeline": [
        ("target", str, "A Python pipeline.", "MODULE:CALLABLE"),
        ("sut_url", str, "An HTTP pipeline.", "URL"),
        ("sut_token", str, "Its bearer token, or env:NAME.", "TOKEN"),
        ("sut_body", str, "A JSON template for the request, with {{input}}.", "JSON"),
        ("sut_header", list[str], "A header; ${NAME} is read from the environment.", "NAME=VALUE"),
        ("answer_path", str, "JMESPath to the answer in the reply.", "PATH"),
        ("contexts_path", str, "JMESPath to the passages.", "PATH"),
        ("ids_path", str, "JMESPath to their ids.", "PATH"),
        ("set", list[str], "A setting to pass and record; env:NAME for a secret.", "KEY=VALUE"),
        ("concurrency", int, "Calls at once (16; one for a sync Python target).", "N"),
        ("timeout", float, "Time for one call (60).", "SECONDS"),
        ("retries", int, "Further tries of a failed call (2).", "N"),
    ],
    "Reports": [
        ("report", list[str], "Also write Markdown (.md), a page (.html) or JUnit (.xml). Repeatable.", "FILE"),
        ("hide_text", bool, "Keep the rows' text out of those reports.", None),
    ],
    "Telemetry": [
        ("otel", bool, "Export the steps and figures to Logfire or an OTLP endpoint.", None),
        ("otel_content", bool, "Export questions, passages and prompts too.", None),
    ],
}


def takes(*groups: str, without: Collection[str] = ()) -> Callable[[Command], Command]:
    """Give a command these groups' flags. It receives them in its `**options`, as None where not given."""

    def add_flags(command: Command) -> Command:
        own = [p for p in inspect.signature(command).parameters.values() if p.kind is not p.VAR_KEYWORD]
        shared = [_parameter(group, *flag) for group in groups for flag in GROUPS[group] if flag[0] not in without]
        command.__signature__ = inspect.Signature([*own, *shared])  # type: ignore[attr-defined]
        return command

    return add_flags


def _parameter(group: str, name: str, kind: Any, help: str, metavar: str | None) -> inspect.Parameter:
    option = Option(f"--{name.replace('_', '-')}", help=help, metavar=metavar, rich_help_panel=group)
    annotation: Any = Annotated[kind | None, option]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
