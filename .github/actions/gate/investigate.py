"""Investigates the job that gate.py sends. It starts in the target branch, whose config sets the rules."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from msgspec import structs

from ragwhy.api import evaluation, sources
from ragwhy.api.session import Session
from ragwhy.core.errors import RagwhyError, SettingsError
from ragwhy.core.files import to_json
from ragwhy.core.run import Run
from ragwhy.core.secrets import redact
from ragwhy.core.settings import Settings, resolve
from ragwhy.core.tracing import describe
from ragwhy.reports.files import write_reports
from ragwhy.reports.withhold import without_text

# These settings are part of the app, so a pull request that edits them is tested as if it edited the code.
APP = ("setup", "run", "target", "python", "set")


def run_merge_base(base: str, settings: Settings) -> Run:
    """Run the app at `base`, in a copy of the checkout that keeps what earlier steps wrote, such as a .env file."""
    if not settings.golden:
        raise SettingsError("A request that changes how the app is run needs `golden` in the target branch's config.")
    root = next(folder for folder in (Path.cwd(), *Path.cwd().parents) if (folder / ".git").exists())
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        copy = shutil.copytree(root, Path(scratch, root.name), symlinks=True)
        subprocess.run(["git", "restore", "--source", base, "."], cwd=copy, check=True)
        with chdir(copy / Path.cwd().relative_to(root)):
            run = evaluation.evaluate(settings.golden, None, None, base, structs.replace(settings, change=None))
    return structs.replace(run, source=f"the merge base {base[:10]}")


def why_no_fix(job: dict, settings: Settings, hidden: bool) -> str | None:
    if not job["may_fix"]:
        return "it runs a model's code, so it is only for a pull request from this repository, never a fork's"
    if not (settings.replay and settings.change):
        return "the line cannot be proved in this job"
    return "a patch cannot be published without text; see `publish-text` and `hide_text`" if hidden else None


def main(job: dict) -> None:
    artifact, change = Path(job["artifact"]), job["change"]
    settings = resolve(job["options"])
    hidden = settings.hide_text or not job["with_text"]
    replay = settings.replay or bool(change and (settings.run or not job["head"]))
    settings = structs.replace(
        settings,
        change=change,
        replay=replay,
        report=[str(artifact / "fix.patch")] if change and replay and not hidden else [],
        # These are made absolute before the folder changes, or the pull request could supply labels and scores.
        golden=settings.golden and str(Path(settings.golden).absolute()),
        home=str(Path(settings.home).absolute()),
    )
    baseline = None
    if job["baseline"]:
        # Use the file's path in the checkout as `source`, so that an edit to it is not listed as a possible cause.
        baseline = structs.replace(sources.read(job["baseline"], settings), source=job["baseline_name"])
    if change or not job["head"]:
        os.chdir(job["project"])
    if not job["head"]:
        requested = resolve(job["options"])
        app = {name: getattr(requested, name) for name in APP}
        if structs.replace(settings, **app) != settings:
            baseline = baseline or run_merge_base(change, settings)
            # Replay is off, since undoing hunks would not undo these settings and could wrongly rule out the cause.
            settings = structs.replace(settings, **app, replay=False, report=[])
    # This comes after every source of settings, so that no input, variable or config can overrule it.
    refusal = why_no_fix(job, settings, hidden) if settings.fix else None
    if refusal:
        settings = structs.replace(settings, fix=False)
    session = Session(settings, explain=True, model=settings.model)
    result = session.run(baseline, job["head"])
    if refusal and not result.gate.passed:
        result.gate.notices.append(f"`fix` was turned off: {refusal}.")
    if result.apply:  # The reader downloads the patch, and applies it at the repository's root.
        result.patch = f"{job['downloads']}/fix.patch"
        result.apply = shlex.join(
            ["git", "apply", *["--unidiff-zero"] * ("--unidiff-zero" in result.apply), result.patch]
        )
    trace = structs.replace(session.trace, result=result)
    write_reports(trace, [str(artifact / name) for name in ("report.md", "report.html", "junit.xml")], hidden)
    if job["with_text"]:
        trace.save(artifact / "trace.json")
    Path(job["result"]).write_bytes(to_json(without_text(result) if hidden else result))


try:
    main(json.load(sys.stdin))
except Exception as error:
    sys.exit(redact(str(error) if isinstance(error, RagwhyError) else describe(error)))
