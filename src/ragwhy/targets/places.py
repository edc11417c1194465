"""Finds the paths outside the checkout that the app may use, so that they can be copied with it."""

import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

_PATH = re.compile(r"""(?:^|(?<=[\s"'=(,])|(?<=:///))(?<!>)(?<!> )((?:~|\.\.)?/[^\s"':;,|&<>(){}*$]+)""")
_QUOTED_NAME = re.compile(r"""["']([\w-][\w.-]*)["'/]""")
_SYSTEM = re.compile(r"/(?:private/)?(?:s?bin|boot|dev|etc|lib\w*|nix|proc|run|snap|sys|usr|Library|System)(?:/|$)")
_LOG = re.compile(r"(?i)[/.]logs?(?:[/.]|$)")


def named_in(texts: Iterable[tuple[Path, str]], root: Path) -> Iterator[Path]:
    """The paths that appear in these (folder, text) pairs. A relative path may start at the folder or at the cwd."""
    names: set[str] = set()
    for folder, text in texts:
        names.update(_QUOTED_NAME.findall(text))
        for path in map(os.path.expanduser, set(_PATH.findall(text))):
            yield from (Path(os.path.normpath(start / path)) for start in {folder, Path.cwd()})
    # A path to a folder beside the checkout is often built in steps, as in `ROOT.parent / "data"`.
    with suppress(OSError):
        siblings = names.intersection(os.listdir(root.parent)).difference(os.listdir(root))  # noqa: PTH208
        yield from (root.parent / name for name in siblings if not os.path.lexists(root.parent / name / ".git"))


def is_users_data(path: Path, root: Path) -> bool:
    """Whether the path may be an index or a corpus, and is no program, log, system folder or home folder."""
    broad = (root, Path.home(), Path(tempfile.gettempdir()).resolve())
    if any(folder.is_relative_to(path) for folder in broad) or _SYSTEM.match(str(path)) or _LOG.search(str(path)):
        return False
    return os.path.isdir(path) or (os.path.isfile(path) and not os.access(path, os.X_OK))  # noqa: PTH112, PTH113


def environment_of(path: Path) -> Path | None:
    """The virtual environment that this folder is, or that this program or `bin` folder lies in."""
    return next((each for each in (path, *path.parents[:2]) if os.path.isfile(each / "pyvenv.cfg")), None)  # noqa: PTH113


class PathRewriter:
    """Rewrites the paths of original folders, wherever they stand in a text, to those of their copies."""

    def __init__(self, places: dict[str, str]) -> None:
        self._places = places
        names = "|".join(map(re.escape, sorted(places, key=len, reverse=True)))
        self._pattern = re.compile(rf"""(?<![\w.~-])(?:{names})(?=$|[/\\\s"':;,&|)])""")

    def __call__(self, text: str) -> str:
        return self._pattern.sub(lambda match: self._places[match[0]], text)
