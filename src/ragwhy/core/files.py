"""Writing files: as valid UTF-8, never over an input, and so that a reader never sees half of one."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import msgspec

from ragwhy.core.errors import SettingsError


def to_json(value: object, order: Literal["sorted"] | None = None) -> bytes:
    with suppress(UnicodeEncodeError):
        return msgspec.json.encode(value, enc_hook=_from_numpy, order=order)
    return msgspec.json.encode(mended(msgspec.to_builtins(value, enc_hook=_from_numpy)), order=order)


def _from_numpy(value: Any) -> Any:
    """Convert NumPy's numbers, which msgspec refuses and the type checker takes for Python's own."""
    if type(value).__module__ != "numpy":
        raise TypeError(f"Encoding objects of type {type(value).__name__} is unsupported")
    return value.tolist()


def mended(value: Any) -> Any:
    """Replace the surrogates that UTF-8 refuses. Python makes them of file names that the locale cannot decode."""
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
    if path.exists() and not path.is_file():  # A device or a pipe must be written to, not replaced.
        path.write_bytes(content)
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = _temporary_file(path.parent)
    try:
        temporary.write_bytes(content)
        temporary.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None  # The user knows only the real name.
    finally:
        with suppress(OSError):
            temporary.unlink()


def _temporary_file(folder: Path) -> Path:
    return folder / f".ragwhy-{os.urandom(4).hex()}.tmp"


def check_writable(path: Path) -> None:
    """Raise now if the path cannot be written, so that no work is wasted. Nothing is left behind."""
    try:
        with suppress(FileNotFoundError):
            path.stat()  # This raises for a loop of links, a name that is too long, or a file in place of a folder.
        if path.is_dir():
            raise SettingsError(f"Cannot write {path}: it is a folder.")
        if path.is_file() or not path.exists():
            temporary = _temporary_file(next(folder for folder in path.resolve().parents if folder.exists()))
            temporary.touch()
            temporary.unlink()
        if path.exists() and not os.access(path, os.W_OK):
            raise SettingsError(f"Cannot write {path}: Permission denied.")
    except OSError as error:
        raise SettingsError(f"Cannot write {path}: {error.strerror}.") from None


def check_distinct(outputs: Iterable[tuple[str, Path]], inputs: Iterable[tuple[str, Path]]) -> None:
    """Refuse an output that is an input or another output, under any name. Each path comes with its role."""
    roles = {_identity(path): role for role, path in inputs}
    for role, path in outputs:
        if (identity := _identity(path)) and identity in roles:
            raise SettingsError(f"{path} is {roles[identity]}, so {role} cannot be written there. Choose another name.")
        roles[identity] = role


def _identity(path: Path) -> object:
    """A value that is equal for all paths to one file. None for a device or a pipe, where writing replaces nothing."""
    real = Path(os.path.realpath(path))
    try:
        status = path.stat() if path.exists() else real.stat()
    except (OSError, ValueError):
        return os.path.normcase(real)
    return (status.st_dev, status.st_ino) if real.is_file() else None


def code_files(spec: str | None) -> list[Path]:
    """The source file of a `module:callable` or `path/file.py:callable` target, if it is in the working folder."""
    place = (spec or "").rpartition(":")[0]
    module = place.replace(".", "/")
    names = [place] if place.endswith(".py") else [f"{module}.py", f"{module}/__init__.py"]
    return [Path(name) for name in names if place and Path(name).is_file()]


def private_folder(path: Path) -> Path:
    """Make a folder that git ignores, since it will contain the user's text."""
    if not path.is_dir():
        path.mkdir(parents=True, exist_ok=True)
        (path / ".gitignore").write_text("*\n", encoding="utf-8")
    return path
