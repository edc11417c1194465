"""A hook that Python imports as each process of the app starts. It reports the folders on the import path.

In a copy of the checkout it also reports the files that are read, redirects imports from the checkout to the copy, and
refuses writes to the user's files.
"""

from __future__ import annotations

import os
import re
import sys
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec, spec_from_file_location
from typing import Any

# The environment variables through which ragwhy configures the hook.
REPORTS, STARTED = "_RAGWHY_REPORTS", "_RAGWHY_STARTED"
CHECKOUT, COPY, WRITABLE = "_RAGWHY_CHECKOUT", "_RAGWHY_COPY", "_RAGWHY_WRITABLE"
# The audit events that change a file, each with the positions of its paths among the arguments.
_CHANGES = {"os.rename": (0, 1), "os.remove": (0,), "os.truncate": (0,), "shutil.rmtree": (0,), "sqlite3.connect": (0,)}
_NOT_DATA = re.compile(r"(?i)[/\\.](?:caches?|logs?|lock|pid|config|site-packages)(?:[/\\.]|$)")


def _report(kind: str, value: str) -> None:
    with suppress(OSError):
        os.write(_reports, os.fsencode(f"{kind} {value}\0"))


def _within(path: str, folder: str) -> bool:
    return (path + os.sep).startswith(folder + os.sep)


def _watch(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and not isinstance(arguments[0], int):
        path, flags = os.path.abspath(os.fsdecode(arguments[0])), arguments[2]
        if flags & (os.O_WRONLY | os.O_RDWR):
            _guard(path, appends=bool(flags & os.O_APPEND))
        elif _within(path, _copy) and "site-packages" not in path:
            _report("read", _checkout + path[len(_copy) :])
    for position in _CHANGES.get(event, ()):
        if not isinstance(arguments[position], int):
            _guard(os.fsdecode(arguments[position]), appends=False)


def _guard(path: str, appends: bool) -> None:
    """Refuse to change the checkout, or to overwrite other files that predate the copy, except logs and caches."""
    real = os.path.realpath(path)
    if any(_within(real, folder) for folder in _writable):
        return
    is_data = (os.path.isfile(real) or os.path.isdir(real)) and not appends and not _NOT_DATA.search(real)
    if _within(real, _checkout) or (is_data and os.path.getmtime(real) < _started):
        _report("refused", real)
        raise PermissionError(f"ragwhy keeps this run from changing {real}")


def _in_copy(path: str) -> str:
    real = os.path.realpath(path)
    is_library = "site-packages" in real or _within(real, os.path.join(sys.base_prefix, "lib"))
    if is_library or not _within(real, _checkout) or any(_within(real, folder) for folder in _writable):
        return path
    return _copy + real[len(_checkout) :]


class _Finder:
    """An import finder that loads a module from the copy if it resolves to the checkout, as editable installs do."""

    @classmethod
    def find_spec(cls, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        finders: list[Any] = sys.meta_path
        others = (finder for finder in finders if finder is not cls and hasattr(finder, "find_spec"))
        spec: ModuleSpec | None = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec is None or not (spec.has_location and spec.origin):
            folders = list((spec and spec.submodule_search_locations) or ())
            if spec and list(map(_in_copy, folders)) != folders:
                spec.submodule_search_locations = list(map(_in_copy, folders))
            return spec
        # A non-editable install of the checkout's own package is stale, so prefer the one in the copy's src folder.
        in_src = os.path.join(_copy, "src", name, "__init__.py")
        origin = in_src if "site-packages" in spec.origin and os.path.exists(in_src) else _in_copy(spec.origin)
        if origin != spec.origin and not os.path.exists(origin):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        return spec if origin == spec.origin else spec_from_file_location(name, origin)


if __name__ == "sitecustomize":
    with suppress(KeyError, OSError):  # A process that outlives its run has nowhere to report.
        _reports = os.open(os.environ[REPORTS], os.O_WRONLY | os.O_APPEND)
        for _folder in filter(os.path.isdir, sys.path):
            _report("packages", os.path.abspath(_folder))
        _checkout, _copy, _started = os.environ[CHECKOUT], os.environ[COPY], float(os.environ[STARTED])
        _writable = os.environ[WRITABLE].split(os.pathsep)
        sys.path[:] = map(_in_copy, sys.path)
        sys.meta_path.insert(0, _Finder)
        sys.addaudithook(_watch)
    # This file hides any sitecustomize of the user's own, which must still run.
    _shadowed = PathFinder.find_spec(__name__, [entry for entry in sys.path if entry != os.path.dirname(__file__)])
    if _shadowed and _shadowed.loader:
        _shadowed.loader.exec_module(module_from_spec(_shadowed))
