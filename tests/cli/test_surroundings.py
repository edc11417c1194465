"""The command as a whole process, in places that are not a friendly terminal."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import BASELINE, EXAMPLES, HEAD, ROOT, cli

RUNS = ("--baseline", BASELINE, "--head", HEAD)
PASSING = ("--baseline", BASELINE, "--head", EXAMPLES / "head-harmless.jsonl")
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full, or file names of any bytes")


def process(*arguments, env=None, **streams):
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    return subprocess.run([sys.executable, "-m", "ragwhy", *arguments], env=os.environ | (env or {}), **streams)


@pytest.mark.parametrize(("arguments", "code"), [(RUNS, 1), ((*PASSING, "--json"), 0)])
def test_a_closed_pipe_costs_neither_the_work_nor_the_exit_code(arguments, code):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as pipe:
        assert process("investigate", *arguments, "--trace", "t.json", stdout=pipe, stderr=pipe).returncode == code
    assert len(json.loads(Path("t.json").read_bytes())["result"]["causes"]) == code


@linux
def test_a_full_disk_is_an_error_for_the_result_but_not_for_notices():
    with Path("/dev/full").open("wb") as full:
        lost = process("regress", *PASSING, stdout=full)
        assert lost.returncode == 2 and b"No space" in lost.stderr and b"Traceback" not in lost.stderr
        assert process("investigate", *PASSING, "--trace", "/dev/full", "--json", stderr=full).returncode == 0


@linux
def test_names_that_the_locale_cannot_read_are_saved_and_found_again():
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    label, head = "基线".encode(), b"h\xff.jsonl"
    Path(os.fsdecode(head)).write_bytes(HEAD.read_bytes())
    assert process("eval", BASELINE, "--label", label, "-o", "run.json", env=ascii_only).returncode == 0
    assert json.loads(Path("run.json").read_bytes())["label"] == "基线"
    found = process("investigate", "--baseline", label, "--head", head, "--report", "page.html", env=ascii_only)
    assert found.returncode == 1 and found.stdout.isascii() and b"missing_documents" in found.stdout


def test_a_broken_dependency_is_not_a_verdict():
    Path("numpy.py").write_text("raise ImportError('built for another Python')")
    broken = process("regress", *RUNS, env={"PYTHONPATH": os.pathsep.join([str(Path.cwd()), str(ROOT / "src")])})
    assert broken.returncode == 2 and b"another Python" in broken.stderr


@pytest.mark.parametrize("stop", [KeyboardInterrupt(), SystemExit(0), BaseException("panic"), MemoryError()], ids=repr)
def test_nothing_that_stops_a_command_looks_like_a_verdict(monkeypatch, stop):
    def decide(*_):
        raise stop

    monkeypatch.setattr("ragwhy.gate.decide", decide)
    assert cli("investigate", *RUNS).exit_code == 2


def test_a_failed_write_names_the_file_and_leaves_no_draft(monkeypatch):
    def refuse(*_):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(Path, "replace", refuse)
    result = cli("regress", *RUNS, "--report", "comment.md")
    assert result.exit_code == 2 and "comment.md'" in result.stderr.replace("\n", "")
    assert not list(Path().iterdir())
