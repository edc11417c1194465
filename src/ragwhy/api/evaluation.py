"""Takes a golden set, or a file of answers, to a scored and saved run."""

import os
from contextlib import suppress
from math import isnan
from pathlib import Path

import numpy as np
from msgspec import structs

from ragwhy.api import sources
from ragwhy.api.checkout import Checkout
from ragwhy.change.repository import git_word
from ragwhy.core.errors import InputError, RagwhyError, SettingsError
from ragwhy.core.files import check_writable
from ragwhy.core.progress import log
from ragwhy.core.run import KEYLESS, Row, Run
from ragwhy.core.secrets import public
from ragwhy.core.settings import Settings
from ragwhy.core.signals import signals_as_interrupts
from ragwhy.formats import saved
from ragwhy.gate import pairing
from ragwhy.gate.labels import check_covers, with_golden
from ragwhy.metrics import score
from ragwhy.metrics.health import COST, USAGE


def evaluate(
    source: sources.Source, output: Path | None, label: str | None, commit: str | None, settings: Settings
) -> Run:
    live = bool(settings.run or settings.target or settings.sut_url)
    if output:
        _check_output(output, source, live, settings)
    reading = structs.replace(settings, evaluator="lexical")
    if live and settings.golden and not isinstance(source, Run) and _is_file(source, Path(settings.golden)):
        source, reading = sources.golden_set(settings.golden, settings), structs.replace(reading, golden=None)
    else:
        source = sources.read(source, settings)
        sources.log_unread(source, golden=live)
    if source.columns and not source.columns_guessed:  # Guessed columns were logged on reading.
        sources.log_columns(source)
    with signals_as_interrupts(), Checkout(structs.replace(settings, change=None), [output]) as checkout:
        (run,) = sources.gather([source], reading, checkout.ask)
        if live:
            answered = checkout.ask(run.rows)
            sources.require_an_answer(answered)
            answered = _matched_to_golden(answered, run) if settings.run else answered
            return _score_and_save(structs.replace(answered, label=label, commit=commit or _commit()), output, settings)
    if not any(row.answer or row.contexts or row.context_ids or row.scores or row.error for row in run.rows):
        raise InputError(
            f"{run.source} has no answers or passages. To collect them, pass --run, --target or --sut-url."
        )
    if output:
        sources.require_an_answer(run)
    recorded = public(run.settings | settings.set)
    run = structs.replace(run, label=label or run.label, commit=commit or run.commit or _commit(), settings=recorded)
    return _score_and_save(run, output, settings)


def _check_output(output: Path, source: sources.Source, live: bool, settings: Settings) -> None:
    check_writable(output)
    # The output may overwrite the source only when a whole saved run is scored again, since that loses nothing.
    in_place = not live and not settings.sample and _is_file(source, output) and saved.is_saved(output)
    sources.protect([] if in_place else [source], [("the run", output)], settings)
    if output.suffix.lower() in (".csv", ".tsv", ".xlsx"):
        raise SettingsError(f"A run is saved as JSON, so name it {output.with_suffix('.json')}.")


def _is_file(source: sources.Source, file: Path) -> bool:
    path = Path(source.source if isinstance(source, Run) else source)
    return file.is_file() and os.path.isfile(path) and file.samefile(path)  # noqa: PTH113


def _matched_to_golden(run: Run, golden: Run) -> Run:
    """The command's rows for the golden set's questions, under the golden set's labels."""
    if not run.rows:
        return run
    run = with_golden(run, golden)
    check_covers(run, golden)
    golden_keys, run_keys = pairing.keys([golden.rows, run.rows])
    wanted = set(golden_keys)
    if missing := wanted.difference(run_keys):
        log.warning(f"{run.source} left out {len(missing)} of the {len(wanted)} questions.")
    return structs.replace(run, rows=[row for row, key in zip(run.rows, run_keys, strict=True) if key in wanted])


def _score_and_save(run: Run, output: Path | None, settings: Settings) -> Run:
    (run,) = sources.judged([run], settings)
    run = _with_keyless_scores(run, settings)
    for row in run.rows:  # These rows are copies, and the history stores them too, so secrets are masked.
        row.inputs = row.inputs and public(row.inputs)
    if output:
        saved.save(run, output)
    return run


def _with_keyless_scores(run: Run, settings: Settings) -> Run:
    (scored,) = score([run.rows], settings.k)
    decimals = {name: 8 if name == COST.name else 4 for name in scored.values}
    measured = {
        name: values.round(decimals[name]) for name, values in scored.values.items() if not np.isnan(values).all()
    }
    present = {name for row in run.rows for name in row.scores}
    imported = (name for name in sorted(present) if name in scored.metrics and scored.metrics[name].imported)
    for name in (name for name in imported if _never_judged(name, run.rows)):
        measured.pop(name, None)
        log.warning(f"{name} has no mean, since no answer got a score for it.")
    computed = {name: values.tolist() for name, values in measured.items() if name not in present | set(USAGE)}
    rows = []
    for i, row in enumerate(run.rows):
        scores = {name: values[i] for name, values in computed.items() if not isnan(values[i])}
        rows.append(structs.replace(row, scores=row.scores | scores))
    means = {name: round(float(np.nanmean(values)), decimals[name]) for name, values in measured.items()}
    return structs.replace(run, rows=rows, means=means, evaluators=run.evaluators | dict.fromkeys(computed, KEYLESS))


def _never_judged(name: str, rows: list[Row]) -> bool:
    """Whether every row lacks this score, apart from the automatic zeros of rows with no answer or no passages."""
    unscored = [row for row in rows if row.scores.get(name) is None]
    empty = [row for row in rows if row.scores.get(name) == 0 and not _has_answer_and_passages(row)]
    return any(name in row.scores for row in unscored) and len(unscored) + len(empty) == len(rows)


def _has_answer_and_passages(row: Row) -> bool:
    answered = row.answer is None or bool(row.answer.strip())
    return answered and (row.contexts is None or any(map(str.strip, row.contexts)))


def _commit() -> str | None:
    with suppress(RagwhyError):
        return git_word(Path(), "rev-parse", "HEAD")
    return os.environ.get("GITHUB_SHA") or os.environ.get("CI_COMMIT_SHA")
