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

Verdict = tuple[str, str]  # "pass", "inconclusive", "fail" or "refused" (they cannot be compared), and why
_known: dict[tuple[Path, bytes, str, str], Verdict] = {}


def verdicts(store: Store, baseline: Entry, runs: Sequence[Entry], wait: bool) -> dict[int, Verdict]:
    """Verdicts by id, reached in the order of `runs`. Each is kept for as long as all that it rests on is the same."""
    rules, give_up, reached = _rules(), time.monotonic() + PATIENCE, {}
    for run in (run for run in runs if run != baseline):
        key = (store.path.resolve(), rules, repr(baseline), repr(run))
        if key in _known:
            reached[run.id] = _known[key]
        elif wait or not reached or time.monotonic() < give_up:
            verdict = _decide(store, baseline, run)
            if _rules() != rules:  # They were edited meanwhile, so it is unknown which ones the gate applied.
                return {}
            reached[run.id] = _known[key] = verdict
    return reached


def _rules() -> bytes:
    try:
        settings = resolve(OFFLINE)
        golden = Source.read(settings.golden).data if settings.golden else b""
    except RagwhyError as error:  # The gate meets it too, and then each run shows it.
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
