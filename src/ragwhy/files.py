"""Writing files: as valid UTF-8, and so that a reader never sees half of one."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import msgspec


def to_json(value: object, order: Literal["sorted"] | None = None) -> bytes:
    with suppress(UnicodeEncodeError):
        return msgspec.json.encode(value, order=order)
    return msgspec.json.encode(mended(msgspec.to_builtins(value)), order=order)


def mended(value: Any) -> Any:
    """Python passes on a file name or an argument that the locale cannot read as surrogates, which UTF-8 refuses."""
    if isinstance(value, dict):
        return {mended(key): mended(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(mended, value))
    if not isinstance(value, str):
        return value
    with suppress(UnicodeEncodeError):
        return value.encode(errors="surrogateescape").decode(errors="replace")
    return value.encode(errors="replace").decode()


def write_atomically(path: Path, content: bytes) -> None:
    if path.exists() and not path.is_file():  # a device or a pipe must be written to, not replaced
        path.write_bytes(content)
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None  # name the file, not its draft
    finally:
        with suppress(OSError):
            draft.unlink()


def private_folder(path: Path) -> Path:
    """Make a folder for users' text, which git will not pick up."""
    if not path.is_dir():
        path.mkdir(parents=True, exist_ok=True)
        (path / ".gitignore").write_text("*\n", encoding="utf-8")
    return path
