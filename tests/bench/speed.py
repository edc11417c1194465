"""Whole processes of ragwhy beside rag-eval-harness, in turn, with compiled bytecode.

python -m tests.bench.speed PEER_VENV [ROWS ...]
"""

import os
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path
from statistics import median

from tests.bench.data import write_runs

PEER_CAP = 100  # rows; above it, the peer's command is run with the cap lifted
LIFTED = """
import sys
from rag_eval_harness.cli import app
for module in [module for name, module in sys.modules.items() if name.startswith("rag_eval_harness")]:
    module.ROW_CAP = 10**9
app()
"""


def timed(commands):
    """Seconds and peak megabytes of some commands, run one after another."""
    start, peak = time.perf_counter(), 0
    for command in commands:
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if os.waitstatus_to_exitcode(status) not in ((0,) if "eval" in command else (0, 1)):
            sys.exit(f"Failed: {command}")
        peak = max(peak, usage.ru_maxrss / 1024)
    return time.perf_counter() - start, peak


def jobs(venv, rows):
    """For each piece of work, ragwhy's commands and those that it is measured against."""
    ours = [sys.executable, "-m", "ragwhy"]
    peer = [venv / "bin/rag-eval"] if rows <= PEER_CAP else [venv / "bin/python", "-c", LIFTED]

    def both(suffix):
        return ["--baseline", f"baseline{suffix}", "--head", f"head{suffix}"]

    def scoring(tool, suffix):
        return [
            [*tool, "eval", f"{run}.jsonl", "--evaluator", "lexical", "-o", run + suffix]
            for run in ("baseline", "head")
        ]

    regress, investigate = [*ours, "regress", *both(".jsonl")], [*ours, "investigate", *both(".jsonl")]
    yield (
        "unscored runs to a verdict",
        [regress],
        [*scoring(peer, ".peer.json"), [*peer, "regress", *both(".peer.json")]],
    )
    timed(scoring(ours, ".json"))
    yield "regress on saved runs", [[*ours, "regress", *both(".json")]], [[*peer, "regress", *both(".peer.json")]]
    if rows <= PEER_CAP:
        diagnosis = [*peer, "investigate", *both(".peer.json"), "--model", "test"]
        yield "unscored runs to a diagnosis", [investigate], [*scoring(peer, ".peer.json"), diagnosis]
    else:
        yield "investigate, against our regress", [investigate], [regress]


def main(venv, sizes):
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["PYTHONPYCACHEPREFIX"] = str(Path("bytecode").absolute())
    for rows, language, distinct in product(sizes, ("en", "zh"), (False, True)):
        write_runs(Path(), rows, language, distinct)
        print(f"{rows:,} rows, {language}, {'distinct' if distinct else 'repeated'} passages")
        for name, *sides in jobs(venv, rows):
            turns = [[timed(side) for side in sides] for _ in range(3 if rows <= PEER_CAP else 1)]
            (ours, our_peak), (theirs, their_peak) = (
                map(median, zip(*side, strict=True)) for side in zip(*turns, strict=True)
            )
            figures = f"{ours:6.2f} s {our_peak:5.0f} MB against {theirs:6.2f} s {their_peak:5.0f} MB"
            print(f"  {name:34}{figures}: {theirs / ours:.1f} times as fast", flush=True)


if __name__ == "__main__":
    peer_venv = Path(sys.argv[1]).absolute()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main(peer_venv, [int(rows) for rows in sys.argv[2:]] or [100, 10_000, 100_000])
