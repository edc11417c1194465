"""Turns what a user names (a file, a run or a live pipeline) into runs that are ready to compare."""

import hashlib
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import structs

from ragwhy import formats
from ragwhy.core.errors import SettingsError, TargetError
from ragwhy.core.files import check_distinct, code_files
from ragwhy.core.progress import log
from ragwhy.core.run import KEYLESS, Row, Run
from ragwhy.core.settings import Settings, config_path
from ragwhy.formats.columns import describe, unread_notice
from ragwhy.formats.rows import merge_tags
from ragwhy.formats.source import split_label
from ragwhy.gate import pairing
from ragwhy.gate.labels import check_covers, with_golden

if TYPE_CHECKING:
    from ragwhy.storage.history import Store

PathLike = str | os.PathLike[str]
Source = PathLike | Run

_columns_log = log.getChild("columns")  # A child logger bypasses the filter that hides a quick command's messages.
_CALLABLE = re.compile(r"(?:[\w.]{2,}|.+\.py):[A-Za-z_][\w.]*")


def gather(sources: Sequence[Source], settings: Settings, ask: Callable[[list[Row], str], Run]) -> list[Run]:
    """One run for each source, labelled, sampled and judged as the settings say. `ask` runs a live source."""
    # A stored run's label may look like module:callable; the stored run wins.
    sources = [(is_live(source) and _store(settings).find(str(source))) or source for source in sources]
    passages: dict[str, str] = {}
    saved = {
        i: _without_keyless_scores(read(source, settings, passages))
        for i, source in enumerate(sources)
        if not is_live(source)
    }
    golden = golden_set(settings.golden, settings) if settings.golden else None
    if golden:
        saved = {i: with_golden(run, golden) if run.rows else run for i, run in saved.items()}
    merge_tags([row for run in saved.values() for row in run.rows])
    questions = golden or next(iter(saved.values()), None)
    if questions is None:
        raise SettingsError("Live pipelines need questions to answer: pass --golden FILE.")
    size = 0
    if settings.sample:
        # Sample the baseline's questions, so that later additions to the golden set do not change the sample.
        reference = saved[0] if 0 in saved and saved[0].rows else questions
        size = len(set().union(*pairing.keys([reference.rows, questions.rows])))
        if size > settings.sample:
            log.warning(f"Using a sample of {settings.sample} of {size} questions.")
        questions = sample(questions, reference, settings.sample)
        saved = {i: sample(run, reference, settings.sample) for i, run in saved.items()}
    if golden and len(sources) > 1 and not (settings.sample or settings.shared_only):
        for run in saved.values():
            check_covers(run, golden)
    runs = judged([saved.get(i) or ask(questions.rows, str(source)) for i, source in enumerate(sources)], settings)
    return [structs.replace(run, sampled_from=size) for run in runs] if size else runs


def require_an_answer(run: Run) -> None:
    if run.rows and all(row.error for row in run.rows):
        raise TargetError(f"Every call in {run.source} failed. The first: {run.rows[0].error}")


def protect(sources: Sequence[Source], outputs: Sequence[tuple[str, Path]], settings: Settings) -> None:
    """Refuse outputs that would replace one another, or anything that the command reads."""
    if not outputs:
        return
    names = [source.source if isinstance(source, Run) else os.fspath(source) for source in sources]
    specs = [*filter(is_live, names), settings.target]
    inputs = [
        *(("the source itself", Path(file)) for file, _ in map(split_label, names) if os.path.lexists(file)),
        *(("the pipeline's code", path) for spec in specs for path in code_files(spec)),
        ("the golden set", Path(split_label(settings.golden)[0]) if settings.golden else None),
        ("the config", config_path()),
        ("the history", _store(settings).path),
    ]
    check_distinct(outputs, [(role, path) for role, path in inputs if path])


def is_live(source: Source) -> bool:
    """Whether the source is a module:callable to run, rather than a run that exists."""
    return isinstance(source, str) and bool(_CALLABLE.fullmatch(source)) and not Path(split_label(source)[0]).exists()


def read(source: Source, settings: Settings, passages: dict[str, str] | None = None) -> Run:
    if isinstance(source, Run):
        return source
    stored = None if os.path.lexists(split_label(os.fspath(source))[0]) else _store(settings).find(os.fspath(source))
    run = stored or formats.load(source, settings.map, passages)
    if run.columns_guessed:
        log_columns(run)
    return run


def golden_set(path: str, settings: Settings) -> Run:
    golden = formats.load(path, settings.map, golden=True)
    if golden.columns_guessed:
        log_columns(golden)
    log_unread(golden, golden=True)
    return golden


def log_columns(run: Run) -> None:
    _columns_log.info(f"{describe(run)} --map FIELD=COLUMN changes one.")


def log_unread(run: Run, golden: bool) -> None:
    if run.unread:
        _columns_log.info(f"{run.source}: {unread_notice(run.unread, run.columns, golden)}")


def tagged_baseline(head: Source, settings: Settings) -> Run:
    questions = settings.golden if is_live(head) else head
    if questions is None or (baseline := _store(settings).baseline_for(read(questions, settings))) is None:
        raise SettingsError("No baseline is tagged for these questions. Pass --baseline, or run `ragwhy baseline RUN`.")
    return baseline


def _store(settings: Settings) -> "Store":
    from ragwhy.storage.history import Store

    return Store(settings.home)


def _without_keyless_scores(run: Run) -> Run:
    """These scores are computed afresh, since another version of ragwhy or other labels may have made them."""
    if KEYLESS not in run.evaluators.values():
        return run
    others = {name: evaluator for name, evaluator in run.evaluators.items() if evaluator != KEYLESS}
    stale = run.evaluators.keys() - others.keys()
    rows = [
        structs.replace(row, scores={name: v for name, v in row.scores.items() if name not in stale})
        for row in run.rows
    ]
    return structs.replace(run, rows=rows, evaluators=others, means={})


def sample(run: Run, reference: Run, size: int) -> Run:
    """The run's rows for `size` of the reference's questions, chosen by a hash of their text and id."""
    if not run.rows:
        return run
    reference_keys, keys = pairing.keys([reference.rows, run.rows])
    order = sorted(zip(reference.rows, reference_keys, strict=True), key=lambda item: _sampling_key(item[0]))
    chosen = set(list(dict.fromkeys(key for _, key in order))[:size])
    return structs.replace(run, rows=[row for row, key in zip(run.rows, keys, strict=True) if key in chosen])


def _sampling_key(row: Row) -> bytes:
    return hashlib.sha256(f"{row.question}\n{row.id}".encode(errors="replace")).digest()


def judged(runs: list[Run], settings: Settings) -> list[Run]:
    if settings.evaluator in ("auto", "lexical"):
        return runs
    from ragwhy.judges import judge_runs

    return judge_runs(runs, settings)
