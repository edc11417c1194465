"""The saved record of an investigation."""

import os
import time
from pathlib import Path

import msgspec

from ragwhy.core.errors import InputError
from ragwhy.core.files import to_json, write_atomically
from ragwhy.core.secrets import public
from ragwhy.core.tracing import Step
from ragwhy.investigator.results import Investigation
from ragwhy.reports.details import Details

TRACE_VERSION = 1
FOLDER = Path("traces")


class _Versioned(msgspec.Struct):
    format_version: int


class Trace(msgspec.Struct, kw_only=True):
    format_version: int = TRACE_VERSION
    result: Investigation | None  # It is None if the command stopped before the gate decided.
    root: Step
    details: Details | None = None  # The rows behind the result, for the HTML page.

    @classmethod
    def load(cls, path: Path) -> "Trace":
        try:
            data = path.read_bytes()
            if (version := msgspec.json.decode(data, type=_Versioned).format_version) > TRACE_VERSION:
                raise InputError(f"{path} is a trace of format {version}, which needs a newer ragwhy.")
            return msgspec.json.decode(data, type=cls)
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
        except (msgspec.DecodeError, ValueError, RecursionError) as error:
            raise InputError(f"{path} is not a ragwhy trace: {error}") from None

    def save(self, path: Path) -> None:
        if path.parent == FOLDER:
            # Traces hold users' text, so git should ignore them, but not the other files in this folder.
            FOLDER.mkdir(exist_ok=True)
            ignore = FOLDER / ".gitignore"
            rules = ignore.read_bytes() if ignore.exists() else b"/.gitignore\n"
            if b"/investigation-*.json" not in rules.split():
                ignore.write_bytes(rules.rstrip() + b"\n/investigation-*.json\n")
        write_atomically(path, msgspec.json.format(to_json(public(self)), indent=1) + b"\n")


def default_path() -> Path:
    return FOLDER / f"investigation-{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}.json"
