"""The public function that drafts a golden set."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from ragwhy.api.sources import PathLike
from ragwhy.core.errors import SettingsError
from ragwhy.core.files import check_writable, to_json, write_atomically
from ragwhy.core.progress import reporting
from ragwhy.core.run import Run
from ragwhy.core.secrets import public
from ragwhy.core.settings import BaseOptions, resolve
from ragwhy.drafting.documents import read_documents

if TYPE_CHECKING:
    from pydantic_ai.models import Model


@reporting()
def draft_golden(
    folder: PathLike,
    model: "Model | str",
    output: PathLike | None = None,
    *,
    count: int = 50,
    **options: Unpack[BaseOptions],
) -> Run:
    """Have a model draft `count` questions from a folder of documents. `output` is a new JSONL file to save them in."""
    settings = resolve(options)
    if count < 1:
        raise SettingsError("--count must be 1 or more.")
    if output:
        _check_new(Path(output))
    documents = read_documents(Path(folder))
    from ragwhy.drafting.draft import draft

    rows = public(draft(documents, model, count, settings))
    if output:
        _check_new(Path(output))  # Drafting takes a while, and the file may have appeared meanwhile.
        write_atomically(Path(output), b"".join(to_json(row) + b"\n" for row in rows))
    return Run(rows, source=str(output or folder))


def _check_new(output: Path) -> None:
    if os.path.lexists(output):
        raise SettingsError(f"{output} exists, and a golden set is never overwritten. Choose another name.")
    if output.suffix.lower() != ".jsonl":
        raise SettingsError(f"A golden set is saved as JSON lines, so name it {output.with_suffix('.jsonl')}.")
    check_writable(output)
