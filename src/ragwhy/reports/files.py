"""Writes a report in the format that its file's extension names."""

from collections.abc import Iterable
from importlib import import_module
from pathlib import Path

from ragwhy.core.errors import RagwhyError, SettingsError
from ragwhy.core.files import check_writable, write_atomically
from ragwhy.core.secrets import public
from ragwhy.core.tracing import Step
from ragwhy.reports.trace import Trace
from ragwhy.reports.withhold import without_text

PATCH = "patch"  # The API writes this format from the checkout, since a trace holds only masked excerpts.
_FORMS = {".md": "markdown", ".markdown": "markdown", ".html": "html", ".htm": "html", ".xml": "junit"}
_FORMS |= {".patch": PATCH, ".diff": PATCH}


def forms(paths: Iterable[str]) -> dict[Path, str]:
    """Each path, with the name of its format."""
    if unknown := [path for path in paths if Path(path).suffix.lower() not in _FORMS]:
        raise SettingsError(f"--report {unknown[0]}: the name must end in .md, .html, .xml or .patch.")
    return {Path(path): _FORMS[Path(path).suffix.lower()] for path in paths}


def planned(paths: Iterable[str]) -> list[tuple[str, Path]]:
    """Each report's path, with its name for error messages. Raises if one cannot be written."""
    for path in forms(paths):
        check_writable(path)
    return [("a report", path) for path in forms(paths)]


def write_reports(trace: Trace, paths: list[str], hide_text: bool) -> None:
    if not paths:
        return
    if trace.result is None:
        raise RagwhyError("This investigation stopped before the gate decided, so there is nothing to report.")
    if hide_text:
        trace = Trace(result=without_text(trace.result), root=Step(trace.root.name, "command", trace.root.started))
    trace = public(trace)
    for path, form in forms(paths).items():
        if form == PATCH:
            continue
        view = import_module(f"ragwhy.reports.{form}")  # A late import loads Jinja only for HTML.
        write_atomically(path, view.render(trace if form == "html" else trace.result).encode(errors="replace"))
