"""Takes a golden set, or a file of answers, to a scored and saved run."""

import os
import subprocess
from contextlib import suppress
from itertools import count
from math import isnan
from pathlib import Path

import numpy as np
from msgspec import structs

from ragwhy import sources
from ragwhy.errors import InputError, RagwhyError, SettingsError
from ragwhy.formats import saved
from ragwhy.metrics import golden_rarity, score
from ragwhy.metrics.health import LATENCY
from ragwhy.progress import log
from ragwhy.run import KEYLESS, Run
from ragwhy.secrets import public
from ragwhy.settings import Settings


def evaluate(
    source: sources.Source, output: Path | None, label: str | None, commit: str | None, settings: Settings
) -> Run:
    if (
        output
        and not isinstance(source, Run)
        and output.exists()
        and output.samefile(source)
        and not saved.is_saved(output)
    ):
        raise SettingsError(f"{output} is the source itself. Save the run under another name.")
    if output and output.suffix.lower() in (".csv", ".tsv", ".xlsx"):
        raise SettingsError(f"A run is saved as JSON, so name it {output.with_suffix('.json')}.")
    (run,) = sources.gather([sources.read(source, settings)], structs.replace(settings, evaluator="lexical"))
    if live := bool(settings.target or settings.sut_url):
        try:
            run = sources.collect(run, settings)
        except KeyboardInterrupt as interruption:
            _keep(Run(getattr(interruption, "rows", []), settings=public(settings.set)), output)
            raise
    elif not any(row.answer or row.contexts or row.context_ids or row.scores or row.error for row in run.rows):
        raise InputError(f"{run.source} has no answers or passages. To collect them, pass --target or --sut-url.")
    recorded = run.settings if live else public(run.settings | settings.set)
    run = structs.replace(run, label=label or run.label, commit=commit or run.commit or _commit(), settings=recorded)
    try:
        (run,) = sources.judged([run], settings)
    except (KeyboardInterrupt, RagwhyError):
        if live:  # the pipeline's answers cost more than their scores
            _keep(run, output)
        raise
    run = _with_keyless_scores(run, settings)
    if output:
        saved.save(run, output)
    return run


def _with_keyless_scores(run: Run, settings: Settings) -> Run:
    scored = score(run.rows, golden_rarity(run.rows), settings.k)
    measured = {name: values.round(4) for name, values in scored.values.items() if not np.isnan(values).all()}
    given = {name for row in run.rows for name in row.scores}
    ours = {name: values.tolist() for name, values in measured.items() if name not in given and name != LATENCY.name}
    rows = [
        structs.replace(
            row, scores=row.scores | {name: found[i] for name, found in ours.items() if not isnan(found[i])}
        )
        for i, row in enumerate(run.rows)
    ]
    means = {name: round(float(np.nanmean(values)), 4) for name, values in measured.items()}
    return structs.replace(run, rows=rows, means=means, evaluators=run.evaluators | dict.fromkeys(ours, KEYLESS))


def _keep(run: Run, output: Path | None) -> None:
    """Save unfinished work beside the output, and never in its place."""
    if output and run.rows:
        names = (output.with_suffix(f".partial{n or ''}.json") for n in count())
        path = next(name for name in names if not name.exists())
        saved.save(run, path)
        log.warning(f"Kept the {len(run.rows)} rows collected so far in {path}")


def _commit() -> str | None:
    with suppress(OSError, subprocess.SubprocessError):
        return subprocess.run(["git", "rev-parse", "HEAD"], capture_output=True, text=True, check=True).stdout.strip()
    return os.environ.get("GITHUB_SHA") or os.environ.get("CI_COMMIT_SHA")
