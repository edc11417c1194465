"""Imports the object that `module:name` or `path/file.py:name` names, and builds it if it is a factory."""

from __future__ import annotations

import asyncio
import dis
import importlib.util
import inspect
import sys
import threading
import traceback
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any

HISTORY = "history"
HISTORY_NAMES = (HISTORY, "chat_history")
_QUESTION_NAMES = ("question", "query", "q", "input")

# Async clients belong to the loop on which they were first used, so building and calling share one.
LOOP = asyncio.new_event_loop()
asyncio.set_event_loop(LOOP)


class Unusable(Exception):
    """The target is wrongly described, so no call can work."""


def load(spec: str, further_path: list[str]) -> Any:
    module, _, name = spec.rpartition(":")
    sys.path += [entry for entry in further_path if entry not in sys.path]
    try:
        target = attrgetter(name)(_file(Path(module).resolve()) if module.endswith(".py") else import_module(module))
        return finished(target()) if _is_factory(target) else target
    except BaseException as error:
        hint = f" It ran under {sys.executable}; --python names another." if isinstance(error, ImportError) else ""
        raise Unusable(f"Cannot load {spec}: {type(error).__name__}: {error}{_origin(error)}.{hint}") from None


def finished(result: Any) -> Any:
    """The result of a call, whether or not it was async."""
    if not inspect.isawaitable(result):
        return result
    in_main = threading.current_thread() is threading.main_thread()
    return (LOOP if in_main else asyncio.new_event_loop()).run_until_complete(result)


def signature(function: Any) -> inspect.Signature:
    try:
        return inspect.signature(function)
    except (TypeError, ValueError):  # A compiled function may have no signature.
        return inspect.signature(lambda *args, **kwargs: None)


def takes(function: Any, name: str) -> bool:
    """Whether the function accepts and uses this keyword argument. Its first parameter is reserved for the question."""
    parameters = list(signature(function).parameters.values())
    if named := [each for each in parameters if each.name == name and each.kind is not each.VAR_KEYWORD]:
        return named[0] is not parameters[0] and named[0].kind is not named[0].POSITIONAL_ONLY
    return any(each.kind is each.VAR_KEYWORD for each in parameters) and not _discards_extras(function)


def names_question(name: str) -> bool:
    return not set(name.lower().split("_")).isdisjoint(_QUESTION_NAMES)


def _discards_extras(function: Any) -> bool:
    """Whether a function takes **keywords and never reads them."""
    if not (inspect.isfunction(function) or inspect.ismethod(function)):
        function = inspect.getattr_static(type(function), "__call__", None)
    if not (code := getattr(function, "__code__", None)):
        return False
    name = inspect.getargs(code).varkw
    if name is None or {"locals", "vars", "currentframe"} & set(code.co_names):
        return False
    # From Python 3.13, one instruction may name two variables.
    return not any(
        name in (each.argval if isinstance(each.argval, tuple) else [each.argval])
        for each in dis.get_instructions(code)
        if each.opname != "DELETE_FAST"
    )


def _file(path: Path) -> ModuleType:
    """Import a file, after adding its folder, its top package's parent and its project's root to sys.path."""
    above_package = next(folder for folder in path.parents if not (folder / "__init__.py").exists())
    outside_cwd = [folder for folder in path.parents if not Path.cwd().is_relative_to(folder)]
    projects = [each for each in outside_cwd if (each / ".git").exists() or (each / "pyproject.toml").exists()][:1]
    sys.path[:0] = map(str, [path.parent, above_package, *projects, *(folder / "src" for folder in projects)])
    sys.path += map(str, outside_cwd)  # Any of them may hold a namespace package.
    name = path.stem + "_" * (path.stem in sys.modules)
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _is_factory(target: Any) -> bool:
    """Whether the target must be called to build the pipeline: it is a class, or a function that takes no question."""
    if inspect.isclass(target):
        return True
    if not callable(target) or hasattr(target, "retrieve"):
        return False
    return all(
        each.kind is each.VAR_KEYWORD or (each.default is not each.empty and each.name not in _QUESTION_NAMES)
        for each in signature(target).parameters.values()
    )


def _origin(error: BaseException) -> str:
    """The last line of the user's own code that the error passed through."""
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        path = Path(frame.filename)
        if path.is_relative_to(Path.cwd()) and {"site-packages", "ragwhy_shim"}.isdisjoint(path.parts):
            return f" ({path.relative_to(Path.cwd())}, line {frame.lineno})"
    return ""
