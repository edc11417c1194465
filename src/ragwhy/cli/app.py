"""Joins the commands into one program, and makes sure that only a failed gate exits 1."""

import traceback
from functools import wraps
from typing import Annotated, Any

from typer import Exit, Typer

from ragwhy.cli import compare, history, start
from ragwhy.cli.options import Command, switch
from ragwhy.cli.output import NoticeHandler, notify
from ragwhy.core.errors import RagwhyError
from ragwhy.core.progress import log
from ragwhy.core.secrets import redact
from ragwhy.core.tracing import describe

app = Typer(
    no_args_is_help=True,
    pretty_exceptions_enable=False,  # Typer's own tracebacks would not mask secrets.
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _exit_2_on_error(command: Command) -> Command:
    """Python and Typer exit 1 on many errors, which a CI job would read as a regression."""

    @wraps(command)
    def guarded(**arguments: Any) -> None:
        try:
            return command(**arguments)
        except Exit:
            raise
        except KeyboardInterrupt:
            message = "Interrupted."
        except RagwhyError as error:
            message = f"Error: {error}"
        except (OSError, MemoryError) as error:
            message = f"Error: {describe(error)}"
        except BaseException:  # A native library's panic, or a stray sys.exit, is not an Exception.
            message = f"{redact(traceback.format_exc())}This is a bug in ragwhy. No verdict stands."
        notify(message, "red")
        raise Exit(2)

    return guarded


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"ragwhy {version('ragwhy')}")
        raise Exit


@app.callback()
def _start(_: Annotated[bool, switch("--version", "Show the version.", callback=_show_version)] = False) -> None:
    """A regression gate for RAG pipelines that says why it failed."""
    log.handlers, log.propagate = [NoticeHandler()], False
    log.setLevel("INFO")


_COMMANDS: dict[str, Command] = {
    "investigate": compare.investigate,
    "regress": compare.regress,
    "diff": compare.diff,
    "trace": compare.trace,
    "try": compare.try_patch,
    "eval": history.evaluate,
    "runs": history.runs,
    "baseline": history.baseline,
    "serve": history.serve,
    "golden": start.golden,
    "init": start.init,
}
for _name, _command in _COMMANDS.items():
    app.command(_name)(_exit_2_on_error(_command))
