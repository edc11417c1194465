"""Wires the commands together, and makes sure that only a failed gate exits 1."""

import sys
import traceback
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Any, cast

from typer import Context, Exit, Option, Typer, TyperException
from typer.core import TyperGroup, TyperOption

from ragwhy.cli import compare, evaluate, history, review, start
from ragwhy.cli.output import NoticeHandler, notify
from ragwhy.core.errors import RagwhyError
from ragwhy.core.progress import log
from ragwhy.core.secrets import redact
from ragwhy.core.tracing import describe


def _parse_value(parameter: Any, context: Any, value: Any) -> Any:
    """Convert plain values directly. Typer would load Pydantic (0.05 s), so it gets only ranges and errors."""
    kind = parameter.type_descriptor.item_type
    if value in (None, (), parameter.default):
        if not parameter.required:
            return parameter.default
    elif kind in (str, int, float, Path) and parameter.min is None and parameter.max is None:
        with suppress(ValueError):
            return list(map(kind, value)) if parameter.multiple else kind(value)
    return type(parameter).process_value(parameter, context, value)


class _Commands(TyperGroup):
    def main(self, *args: Any, **kwargs: Any) -> None:
        context = Context(self, **self.context_settings)
        for command in (self, *self.commands.values()):
            for parameter in command.get_params(context):
                if isinstance(parameter, TyperOption) and parameter.is_flag:
                    parameter.metavar = ""  # the help would show <bool>, as if it took a value
                parameter.process_value = partial(_parse_value, parameter)  # type: ignore[method-assign]
        kwargs["standalone_mode"] = False
        try:
            sys.exit(super().main(*args, **kwargs))
        except TyperException as error:  # bad usage: shown as plain text, not wrapped in a box
            cast(Any, error).show()
            sys.exit(2)

    def invoke(self, ctx: Any) -> Any:
        """Exit 2 on any error. Typer would exit 1 on some."""
        try:
            return super().invoke(ctx)
        except (Exit, TyperException):
            raise
        except KeyboardInterrupt:
            message = "Interrupted."
        except RagwhyError as error:
            message = f"Error: {error}"
        except (OSError, MemoryError) as error:
            message = f"Error: {describe(error)}"
        except BaseException:  # a native library's panic, or a stray sys.exit, is not an Exception
            message = f"{redact(traceback.format_exc())}This is a bug in ragwhy. No verdict stands."
        notify(message, "red")
        raise Exit(2)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"ragwhy {version('ragwhy')}")
        raise Exit


app = Typer(
    cls=_Commands,
    no_args_is_help=True,
    pretty_exceptions_enable=False,  # its tracebacks are not masked
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.callback()
def _start(_: Annotated[bool, Option("--version", callback=_show_version, help="Show the version.")] = False) -> None:
    """A regression gate for RAG pipelines that says why it failed."""
    log.handlers, log.propagate = [NoticeHandler()], False
    log.setLevel("INFO")


for _command in (compare.investigate, compare.regress, compare.diff, review.trace):
    app.command()(_command)
app.command("try")(compare.try_patch)
app.command("eval")(evaluate.evaluate)
for _command in (history.runs, history.baseline, history.serve, start.golden, start.init):
    app.command()(_command)
