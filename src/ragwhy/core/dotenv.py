"""The dotenv files from which an app may take its settings and its keys."""

from contextlib import suppress
from fnmatch import fnmatch
from io import StringIO
from pathlib import Path

_NAMES = (".env", ".env.*", "*.env", ".envrc")
SAMPLES = (".example", ".sample", ".template", ".dist")


def is_dotenv(name: str) -> bool:
    return any(fnmatch(name, pattern) for pattern in _NAMES) and not name.endswith(SAMPLES)


def files_around(folder: Path) -> list[Path]:
    """The dotenv files in this folder and each one above it, nearest first, since loaders search upwards."""
    paths: list[Path] = []
    for place in (folder, *folder.parents):
        with suppress(OSError):
            paths += sorted(path for path in place.glob("*env*") if is_dotenv(path.name) and path.is_file())
    return paths


def read(path: Path) -> dict[str, str]:
    """The file's variables, without interpolation. An unreadable file has none, just as it would for the app."""
    from dotenv.parser import parse_stream

    try:
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return {}
    return {line.key: line.value for line in parse_stream(StringIO(text)) if line.key and line.value is not None}
