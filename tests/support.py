"""Small builders that many tests share."""

from pathlib import Path

from msgspec import structs
from typer.testing import CliRunner

import ragwhy
from ragwhy import Row, Run
from ragwhy.change.patch import patch_between
from ragwhy.cli.app import app

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "traces" / "examples"
BASELINE, HEAD = EXAMPLES / "baseline.jsonl", EXAMPLES / "head.jsonl"


def cli(*arguments):
    return CliRunner().invoke(app, [str(argument) for argument in arguments])


def example(name="baseline"):
    return ragwhy.load(EXAMPLES / f"{name}.jsonl")


def altered(run, change, every=1):
    """A copy of the run with `change(row)`, a dict of fields, applied to every n-th row."""
    return Run([structs.replace(row, **change(row)) if i % every == 0 else row for i, row in enumerate(run.rows)])


def ranked(ranks, **fields):
    """A run of ids in which question i finds its one document at ranks[i], or not at all for None."""
    return Run(
        [
            Row(
                f"question {i}",
                context_ids=[f"doc{i}" if place == rank else f"other{place}" for place in range(1, 11)],
                relevant_ids={f"doc{i}": 1},
                **fields,
            )
            for i, rank in enumerate(ranks)
        ]
    )


def scored(values, name="faithfulness"):
    return Run([Row(f"question {i}", scores={name: value}) for i, value in enumerate(values)])


def metric(gate, name):
    return next(change for change in gate.metrics if change.name == name)


def undoing(change, hunks):
    """A patch for `git apply` that undoes these hunks."""
    after = change.undone(hunks)
    return patch_between({path: change.file(path) for path in after}, after, 3)
