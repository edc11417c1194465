"""The options that several commands share. Those in groups are made from the fields of `Settings`."""

from collections.abc import Callable, Collection, Iterator
from inspect import Parameter, Signature, signature
from types import GenericAlias, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from msgspec import structs
from typer import Option

from ragwhy.core.settings import Flag, Settings


def switch(name: str, text: str, **extra: Any) -> Any:
    """A flag without a value. Its metavar is empty because the help would show <bool>, as if it took one."""
    return Option(name, help=text, metavar="", **extra)


Command = Callable[..., None]
Head = Annotated[
    str | None,
    Option(
        metavar="RUN",
        help="The run under test: a file, stored id or label, or module:callable. Else --run or --target makes it.",
    ),
]
Baseline = Annotated[
    list[str] | None,
    Option(
        metavar="RUN", help="The run to compare with, if not the tagged one or the one that --change makes. Repeatable."
    ),
]
Verbose = Annotated[bool, switch("--verbose", "Show every metric and tag, and more questions.")]
Json = Annotated[bool, switch("--json", "Print only JSON on standard output.")]


def _flag_type(hint: Any) -> Any:
    """The type for Typer to parse. Ranges, choices and NAME=VALUE pairs are checked later, as for the config."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Annotated, Union, UnionType):
        return _flag_type(arguments[0])
    if origin in (list, dict):  # A dictionary is given as NAME=VALUE strings.
        return GenericAlias(list, _flag_type(arguments[0]))
    return str if origin is Literal else hint


def _flags() -> Iterator[tuple[str, Parameter]]:
    for field in structs.fields(Settings):
        for group, text, metavar in (note for note in get_args(field.type) if isinstance(note, Flag)):
            if field.default and type(field.default) in (int, float):
                text = f"{text.removesuffix('.')} ({field.default:,.12g})."
            option = Option(
                f"--{field.name.replace('_', '-')}", help=text, metavar=metavar or "", rich_help_panel=group
            )
            hint = Annotated[_flag_type(field.type), option]  # type: ignore[valid-type]
            yield group, Parameter(field.name, Parameter.KEYWORD_ONLY, default=None, annotation=hint)


_FLAGS = list(_flags())


def with_settings(*groups: str, without: Collection[str] = ()) -> Callable[[Command], Command]:
    """Add these groups' flags to the signature that Typer reads. A flag that is not given is passed as None."""
    shared = {flag.name: flag for group, flag in _FLAGS if group in groups and flag.name not in without}

    def extend(command: Command) -> Command:
        declared = signature(command).parameters.values()
        specific = [p for p in declared if p.kind != p.VAR_KEYWORD and p.name not in shared]
        command.__signature__ = Signature([*specific, *shared.values()])  # type: ignore[attr-defined]
        command.__annotations__ = {}  # Typer would prefer these to the signature's.
        return command

    return extend
