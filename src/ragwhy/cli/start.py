"""The commands for a project that has no golden set or no gate yet."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ragwhy.cli.output import notify
from ragwhy.core.errors import SettingsError
from ragwhy.core.settings import resolve


def golden(
    folder: Annotated[Path, Argument(metavar="FOLDER")],
    model: Annotated[str | None, Option("--model", metavar="MODEL", help="The writer, as provider:name.")] = None,
    output: Annotated[str, Option("--output", "-o", metavar="FILE", help="A new file for the set.")] = "golden.jsonl",
    count: Annotated[int, Option(metavar="N", help="How many questions.")] = 50,
    max_cost: Annotated[float | None, Option(metavar="X", help="Stop at this many US dollars (1).")] = None,
    max_tokens: Annotated[int | None, Option(metavar="N", help="Stop at this many tokens (1,000,000).")] = None,
    concurrency: Annotated[int | None, Option(metavar="N", help="Requests at once (16).")] = None,
    timeout: Annotated[float | None, Option(metavar="SECONDS", help="Time for one request (60).")] = None,
) -> None:
    """Draft a golden set from a folder of documents. Excerpts of them are sent to the model."""
    from ragwhy.api.drafting import draft_golden

    if not (model := model or resolve({}).model):
        raise SettingsError("Drafting needs a model: pass --model provider:name. Or write your questions in a .txt.")
    rows = draft_golden(
        folder,
        model,
        Path(output),
        count=count,
        max_cost=max_cost,
        max_tokens=max_tokens,
        judge_concurrency=concurrency,
        timeout=timeout,
    ).rows
    documents = {name for row in rows for name in row.relevant_ids or ()}
    unanswerable = sum(not row.answerable for row in rows)
    notify(f"Saved: {output} (questions: {len(rows)}; without an answer: {unanswerable}; documents: {len(documents)})")
    notify("A model wrote them. Read them, and mend or delete the poor ones, before you gate on them.")


def init(
    target: Annotated[str | None, Option(metavar="MODULE:CALLABLE", help="Your app, in Python.")] = None,
    run: Annotated[str | None, Option(metavar="COMMAND", help="Or a command that writes a run to {out}.")] = None,
    setup: Annotated[str | None, Option(metavar="COMMAND", help="What installs it and builds its index.")] = None,
    golden: Annotated[str | None, Option(metavar="FILE", help="The golden set, if not golden.jsonl.")] = None,
    ci: Annotated[str | None, Option(metavar="NAME", help="github, or gitlab where .gitlab-ci.yml exists.")] = None,
    source: Annotated[str | None, Option(metavar="OWNER/REPO@REF", help="Where the job gets ragwhy.")] = None,
) -> None:
    """Write a commented config, and CI jobs for pull requests and for each night. No file is overwritten."""
    from ragwhy.api.starter import start

    plan = start(golden, target, run, setup, ci, source)
    for path in plan.written:
        notify(f"Wrote {path}", "")
    for path in plan.kept:
        notify(f"Kept {path}, which exists", "yellow")
    for number, step in enumerate(plan.steps, 1):
        notify(f"{number}. {step}", "")
