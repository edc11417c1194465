"""The Qdrant example of docs/pipelines.md, run as it is printed."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import ragwhy
from tests.targets.asking import Asker

PAGE = (Path(__file__).parents[2] / "docs" / "pipelines.md").read_text(encoding="utf-8")


@pytest.fixture(autouse=True)
def example(empty_folder):
    for language, name in (("python", "search.py"), ("jsonl", "g.jsonl")):
        Path(name).write_text(re.search(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)[1])


def test_the_smaller_vectors_retrieve_worse():
    golden = ragwhy.load("g.jsonl").rows
    a, b = (Asker(target=f"search:config_{side}").run(golden, {}) for side in "ab")
    assert all(row.context_ids[0] in row.relevant_ids for row in a)
    assert not all(row.context_ids[0] in row.relevant_ids for row in b)


def test_the_command_compares_them():
    command, output = re.search(r"(?s)\$ (ragwhy diff .*?)\n(.*?)```", PAGE).groups()
    done = subprocess.run([sys.executable, "-m", *command.split()], capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    assert "mrr" in output and output.split() == done.stdout.split()
