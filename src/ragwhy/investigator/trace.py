"""The saved record of an investigation."""

import os
import time
from pathlib import Path

import msgspec

from ragwhy.files import write_atomically
from ragwhy.investigator.results import Investigation
from ragwhy.tracing import Step

TRACE_VERSION = 1
FOLDER = Path("traces")


class Trace(msgspec.Struct, kw_only=True):
    format_version: int = TRACE_VERSION
    result: Investigation | None  # None if it stopped before the gate decided
    root: Step

    def save(self, path: Path) -> None:
        if path.parent == FOLDER:
            # Traces hold users' text. Only their own names are ignored, since the folder may hold other things.
            FOLDER.mkdir(exist_ok=True)
            ignore = FOLDER / ".gitignore"
            rules = ignore.read_bytes() if ignore.exists() else b"/.gitignore\n"
            if b"/investigation-*.json" not in rules.split():
                ignore.write_bytes(rules.rstrip() + b"\n/investigation-*.json\n")
        write_atomically(path, msgspec.json.format(msgspec.json.encode(self), indent=1) + b"\n")


def default_path() -> Path:
    return FOLDER / f"investigation-{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}.json"
