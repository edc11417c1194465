"""The gate's verdict on each listed run, against the baseline."""

import hashlib
import time
from collections.abc import Sequence
from pathlib import Path

from ragwhy import api
from ragwhy.core.errors import RagwhyError
from ragwhy.core.settings import resolve
from ragwhy.formats.source import Source
from ragwhy.reports import wording
from ragwhy.storage.history import Entry, Store
from ragwhy.web.history import OFFLINE

PATIENCE = 0.7  # Seconds after which a page starts no further comparison, unless it is asked to.

Verdict = tuple[str, str]  # The status, which is "pass", "inconclusive", "fail" or "refused", and the reason.
_cache: dict[tuple[Path, bytes, str, str], Verdict] = {}


def verdicts(store: Store, baseline: Entry, runs: Sequence[Entry], wait: bool) -> dict[int, Verdict]:
    """Verdicts by run id. Each is cached until a run, the settings or the golden set changes."""
    rules, deadline, by_id = _rules(), time.monotonic() + PATIENCE, {}
    for run in (run for run in runs if run != baseline):
        key = (store.path.resolve(), rules, repr(baseline), repr(run))
        if key in _cache:
            by_id[run.id] = _cache[key]
        elif wait or not by_id or time.monotonic() < deadline:
            verdict = _decide(store, baseline, run)
            if _rules() != rules:  # The rules were edited meanwhile, so the gate may have used either version.
                return {}
            by_id[run.id] = _cache[key] = verdict
    return by_id


def _rules() -> bytes:
    try:
        settings = resolve(OFFLINE)
        golden = Source.read(settings.golden).data if settings.golden else b""
    except RagwhyError as error:  # The gate raises the same error, which is then shown for each run.
        return repr(error).encode()
    return hashlib.sha256(repr(settings).encode() + golden).digest()


def _decide(store: Store, baseline: Entry, head: Entry) -> Verdict:
    runs = [store.load(str(entry.id))[1] for entry in (baseline, head)]
    try:
        gate = api.regress(*runs, report=[], **OFFLINE)
    except RagwhyError as error:
        return "refused", str(error).partition("\n")[0].rstrip(":")
    status = "fail" if not gate.passed else "inconclusive" if gate.inconclusive else "pass"
    return status, wording.headline(gate)
