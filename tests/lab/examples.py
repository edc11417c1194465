"""Remake the recorded runs in traces/examples: python -m tests.lab.examples"""

import json
from dataclasses import replace
from pathlib import Path

from tests.lab.config import Config
from tests.lab.corpus import help_centre
from tests.lab.pipeline import Pipeline

EXAMPLES = Path(__file__).parents[2] / "traces" / "examples"


def pipelines() -> dict[str, Pipeline]:
    corpus = help_centre()
    without_billing = tuple(document for document in corpus.documents if not document.id.startswith("billing/"))
    return {
        "baseline": Pipeline(corpus, Config()),
        "head": Pipeline(replace(corpus, documents=without_billing), Config()),
        "head-truncated": Pipeline(corpus, Config(max_answer_chars=40)),
        "head-harmless": Pipeline(corpus, Config(cite=True, top_k=6)),
    }


def write(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, pipeline in pipelines().items():
        lines = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in pipeline.run())
        (folder / f"{name}.jsonl").write_text(lines, encoding="utf-8", newline="\n")


if __name__ == "__main__":
    write(EXAMPLES)
