"""Files that earlier versions wrote still open whole.

A sample is named for its kind, its format version and the commit that wrote it, and is never written again. Commit
aa2bd08 wrote those of version 1 that name no commit. `gate` and `investigation` are the output of `--json`. Journals
and recorded replies have no samples, since they are caches that expire.
"""

import json
import shutil
import sqlite3
import zlib
from contextlib import closing
from pathlib import Path

import msgspec
import pytest

import ragwhy
from ragwhy.formats.saved import RUN_VERSION, save
from ragwhy.reports.trace import TRACE_VERSION, Trace
from ragwhy.storage.history import SCHEMA_VERSION, Store
from tests.support import cli

SAMPLES = Path(__file__).parent / "samples"
VERSIONS = {"run": RUN_VERSION, "trace": TRACE_VERSION, "history": SCHEMA_VERSION}


def samples(kind):
    return pytest.mark.parametrize("path", sorted(SAMPLES.glob(f"{kind}-*")), ids=lambda path: path.name)


def version_of(path):
    return int(path.stem.split("-")[1])


def assert_holds(opened, written, where="$"):
    """Every value that was written is in the opened object, which may have gained fields since."""
    if isinstance(opened, msgspec.Struct):
        opened = msgspec.structs.asdict(opened)
    if isinstance(written, dict):
        fields = {str(name): value for name, value in opened.items()}
        for name, value in written.items():
            assert name in fields, f"{where}.{name} is lost"
            assert_holds(fields[name], value, f"{where}.{name}")
    elif isinstance(written, list):
        for i, pair in enumerate(zip(opened, written, strict=True)):
            assert_holds(*pair, f"{where}[{i}]")
    else:
        assert opened == written, where


@pytest.mark.parametrize("kind", VERSIONS)
def test_every_format_version_has_a_sample(kind):
    assert set(map(version_of, SAMPLES.glob(f"{kind}-*"))) == set(range(1, VERSIONS[kind] + 1))


@samples("run")
def test_a_saved_run_opens_whole(path):
    written, run = json.loads(path.read_bytes()), ragwhy.load(path)
    assert written.pop("format_version") == version_of(path)
    for column, field in (("latencies", "latency"), ("tokens", "tokens"), ("costs", "cost")):
        for row, value in zip(written["rows"], written.pop(column, ()), strict=False):
            row[field] = value
    assert_holds(run, written)
    assert all(row.scores and (row.latency or row.tokens) for row in run.rows)


def test_calls_and_surroundings_survive_saving_the_history_and_editing_by_hand(tmp_path):
    path, copy, store = SAMPLES / "run-3.json", tmp_path / "copy.json", Store(str(tmp_path))
    run = ragwhy.load(path)
    assert all(row.calls for row in run.rows) and run.surroundings.models
    save(run, copy)
    for again in (ragwhy.load(copy), store.find(str(store.add(run)))):
        assert (again.rows, again.surroundings) == (run.rows, run.surroundings)
    edited = json.loads(path.read_bytes())
    edited["rows"][0] |= {"note": "checked", "tags": "billing"}
    del edited["rows"][1]["calls"]
    copy.write_text(json.dumps(edited, indent=2, sort_keys=True))
    again = ragwhy.load(copy)
    assert [row.calls for row in again.rows] == [run.rows[0].calls, []]
    assert again.surroundings == run.surroundings and "calls" not in again.unread


@samples("trace")
def test_a_trace_opens_whole(path):
    trace = Trace.load(path)
    assert trace.format_version == version_of(path)
    assert_holds(trace, json.loads(path.read_bytes()))
    assert trace.result.causes[0].opinion and trace.result.replay.findings and trace.details.questions
    shown = cli("trace", path)
    assert shown.exit_code == 0 and "agent retrieval" in shown.stdout and "replay" in shown.stdout


@pytest.mark.parametrize(("kind", "result"), [("gate", ragwhy.Gate), ("investigation", ragwhy.Investigation)])
def test_json_output_has_lost_no_key(kind, result):
    data = (SAMPLES / f"{kind}-1-202723c.json").read_bytes()
    assert_holds(msgspec.json.decode(data, type=result), json.loads(data))


@samples("history")
def test_a_history_opens_whole_and_takes_new_runs(path, tmp_path):
    store = Store(str(tmp_path))
    shutil.copy(path, store.path)
    with closing(sqlite3.connect(store.path)) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (version_of(path),)
        written = db.execute(
            "SELECT id, time, label, revision, questions, golden_set, means, body FROM runs"
        ).fetchall()
    for entry, (*about, means, body) in zip(reversed(store.entries()), written, strict=True):
        assert [entry.id, entry.time, entry.label, entry.commit, entry.questions, entry.golden_set] == about
        assert entry.means == json.loads(means) and entry.is_baseline == (entry.label == "v1")
        run = json.loads(zlib.decompress(body))
        # A stored run is named for its place in the history, not for the file that it came from.
        assert_holds(store.find(entry.label), {k: v for k, v in run.items() if k not in ("source", "sha256")})
    head = store.find("v2")
    assert getattr(store.baseline_for(head), "label", None) == ("v1" if store.entry("v1") else None)
    assert store.add(head) == len(written) + 1
