"""Wires the commands together, and keeps exit codes honest: only a verdict exits 1."""

import traceback
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from ragwhy.cli import compare, evaluate, history, review
from ragwhy.cli.output import Notices, notify
from ragwhy.errors import RagwhyError
from ragwhy.progress import log
from ragwhy.secrets import redact
from ragwhy.tracing import describe

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


def _guarded(command: Callable[..., None]) -> Callable[..., None]:
    """Errors are caught inside the command, since Typer would turn some of them into exit 1."""

    @wraps(command)
    def run(**arguments: Any) -> None:
        try:
            return command(**arguments)
        except typer.Exit:
            raise
        except KeyboardInterrupt:
            message = "Interrupted."
        except RagwhyError as error:
            message = f"Error: {redact(str(error))}"
        except (OSError, MemoryError) as error:
            message = f"Error: {describe(error)}"
        except BaseException:  # a native library's panic, or a stray sys.exit, is no Exception
            message = f"{redact(traceback.format_exc())}This is a bug in ragwhy. No verdict stands."
        notify(message, "red")
        raise typer.Exit(2)

    return run


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"ragwhy {version('ragwhy')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """A regression gate for RAG pipelines that says why it failed."""
    log.handlers, log.propagate = [Notices()], False
    log.setLevel("INFO")


for _command in (
    compare.investigate,
    compare.regress,
    compare.diff,
    review.trace,
    history.runs,
    history.baseline,
    history.serve,
):
    app.command()(_guarded(_command))
app.command("eval")(_guarded(evaluate.evaluate))
