"""Times every command, format and report as a whole process, on runs of several shapes.

python -m tests.bench.sizes
"""

import csv
import json
import os
import sys
import tempfile
from pathlib import Path

from openpyxl import Workbook

from tests.bench.data import write_long_answers
from tests.bench.speed import both, compile_bytecode, timed, write

# Rows, passages in a row, characters in a passage. All passages are distinct.
SHAPES = [(100, 5, 450), (10_000, 5, 450), (100, 100, 450), (100, 5, 50_000)]
EXCEL_CELL = 32_767  # characters


def convert(run):
    rows = [json.loads(line) for line in Path(f"{run}.jsonl").read_text(encoding="utf-8").splitlines()]
    Path(f"{run}.array.json").write_text(json.dumps(rows, indent=1), encoding="utf-8")
    table = [list(rows[0]), *([str(cell) for cell in row.values()] for row in rows)]
    with Path(f"{run}.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(table)
    Path(f"{run}.xlsx").unlink(missing_ok=True)
    if all(len(cell) <= EXCEL_CELL for line in table for cell in line):
        book = Workbook(write_only=True)
        sheet = book.create_sheet()
        for line in table:
            sheet.append(line)
        book.save(f"{run}.xlsx")


def recut():
    """The costliest fault to diagnose: every passage has changed, and must be aligned with its old self."""
    with Path("baseline.jsonl").open(encoding="utf-8") as old, Path("recut.jsonl").open("w", encoding="utf-8") as new:
        for row in map(json.loads, old):
            row["retrieved_contexts"] = [text[len(text) // 2 :] for text in row["retrieved_contexts"]]
            print(json.dumps(row), file=new)


def commands():
    runs = both(".jsonl")
    yield "eval", ["eval", "head.jsonl", "-o", "head.json"]
    yield "baseline", ["baseline", "baseline.jsonl"]
    yield "runs", ["runs"]
    yield "regress, stored runs", ["regress", "--head", "head.json"]
    for suffix in (".jsonl", ".array.json", ".csv", ".xlsx"):
        if Path(f"head{suffix}").exists():
            yield f"regress, {suffix.rpartition('.')[2]}", ["regress", *both(suffix)]
    for form in ("md", "xml", "html"):
        yield f"regress --report .{form}", ["regress", *runs, "--report", f"report.{form}"]
    yield "diff", ["diff", *runs]
    yield "investigate", ["investigate", *runs, "--trace", "trace.json"]
    yield "investigate, all passages recut", ["investigate", "--baseline", "baseline.jsonl", "--head", "recut.jsonl"]
    yield "trace", ["trace", "trace.json"]


def main():
    compile_bytecode()
    for lines in (1500, 3000, 6000):
        write_long_answers(Path(), lines)
        for command in ("regress", "investigate"):
            seconds, peak = timed([[sys.executable, "-m", "ragwhy", command, *both(".jsonl")]])
            print(f"{command} on ten answers of {lines:,} lines: {seconds:.2f} s, {peak:.0f} MB", flush=True)
    for rows, passages, length in SHAPES:
        write(rows, "en", True, passages, length)
        convert("baseline")
        convert("head")
        recut()
        print(f"{rows:,} rows of {passages} passages of {length:,} characters")
        for name, arguments in commands():
            seconds, _ = timed([[sys.executable, "-m", "ragwhy", *arguments]])
            print(f"  {name:34}{seconds:6.2f} s", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
