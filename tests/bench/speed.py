"""Whole processes of ragwhy beside rag-eval-harness, in turn, with compiled bytecode.

python -m tests.bench.speed PEER_VENV [--rows N ...] [--text FILE ...]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path
from statistics import median

from tests.bench.data import write_runs

PEER_CAP = 100  # rows; above it, the peer's library is run with the cap lifted, and without its database
LIBRARY = """
from rag_eval_harness import io
from rag_eval_harness.evaluators import get_evaluator
from rag_eval_harness.regression.compare import compare_means
io.ROW_CAP = 10**9
runs = [get_evaluator("lexical").evaluate(io.load_path(f"{run}.jsonl")) for run in ("baseline", "head")]
print(compare_means(*(run.means for run in runs)))
"""


def timed(commands):
    """Seconds and peak megabytes of some commands, run one after another."""
    start, peak = time.perf_counter(), 0
    for command in commands:
        process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        if not printed or os.waitstatus_to_exitcode(status) not in ((0,) if "eval" in command else (0, 1)):
            sys.exit(f"Failed: {command}")
        peak = max(peak, usage.ru_maxrss / 1024)
    return time.perf_counter() - start, peak


def both(suffix):
    return ["--baseline", f"baseline{suffix}", "--head", f"head{suffix}"]


def scoring(tool, suffix):
    return [
        [*tool, "eval", f"{run}.jsonl", "--evaluator", "lexical", "-o", run + suffix] for run in ("baseline", "head")
    ]


def jobs(venv, rows):
    """For each piece of work, ragwhy's commands and those that it is measured against."""
    ours, peer = [sys.executable, "-m", "ragwhy"], [venv / "bin/rag-eval"]
    regress, investigate = [*ours, "regress", *both(".jsonl")], [*ours, "investigate", *both(".jsonl")]
    if rows > PEER_CAP:
        yield "regress", [regress], [[venv / "bin/python", "-c", LIBRARY]]
        yield "investigate, against our regress", [investigate], [regress]
        return
    their_scoring, their_gate = scoring(peer, ".peer.json"), [*peer, "regress", *both(".peer.json")]
    yield "unscored runs to a verdict", [regress], [*their_scoring, their_gate]
    timed(scoring(ours, ".json"))
    yield "regress on saved runs", [[*ours, "regress", *both(".json")]], [their_gate]
    their_diagnosis = [*peer, "investigate", *both(".peer.json"), "--model", "test"]
    yield "unscored runs to a diagnosis", [investigate], [*their_scoring, their_diagnosis]


def write(*shape):
    """In another process, since a child's peak memory starts from its parent's."""
    with ProcessPoolExecutor(1) as pool:
        pool.submit(write_runs, Path(), *shape).result()


def compile_bytecode(*others):
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["PYTHONPYCACHEPREFIX"] = str(Path("bytecode").absolute())
    write(PEER_CAP)
    timed([[sys.executable, "-m", "ragwhy", "investigate", *both(".jsonl"), "--report", "page.html"], *others])


def main(venv, sizes, texts):
    peer = [venv / "bin/rag-eval"]
    compile_bytecode(*scoring(peer, ".peer.json"), [*peer, "investigate", *both(".peer.json"), "--model", "test"])
    for rows, language, distinct in product(sizes, texts or ("en", "zh"), (False, True)):
        write(rows, language, distinct)
        print(f"{rows:,} rows, {language}, {'distinct' if distinct else 'repeated'} passages")
        for name, *sides in jobs(venv, rows):
            turns = [
                [timed(side) for side in sides] for _ in range(5 if rows <= PEER_CAP else 3 if rows <= 10_000 else 1)
            ]
            (ours, our_peak), (theirs, their_peak) = (
                map(median, zip(*side, strict=True)) for side in zip(*turns, strict=True)
            )
            figures = f"{ours:6.2f} s {our_peak:5.0f} MB against {theirs:6.2f} s {their_peak:5.0f} MB"
            print(f"  {name:34}{figures}: {theirs / ours:.1f} times as fast", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer_venv", type=lambda name: Path(name).absolute())
    parser.add_argument("--rows", type=int, nargs="+", default=[100, 10_000, 100_000])
    parser.add_argument("--text", type=lambda name: Path(name).absolute(), nargs="+", help="real prose to draw on")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main(arguments.peer_venv, arguments.rows, arguments.text)
