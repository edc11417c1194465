"""A regression gate for RAG pipelines that says why it failed."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ragwhy.api import assert_no_regression, diff, evaluate, investigate, load, regress, try_patch
    from ragwhy.api.drafting import draft_golden
    from ragwhy.core.errors import CannotCompare, InputError, RagwhyError, SettingsError
    from ragwhy.core.run import Row, Run
    from ragwhy.core.settings import Options
    from ragwhy.evidence import Cause
    from ragwhy.gate import Diff, Gate
    from ragwhy.investigator import Investigation

__all__ = [
    "CannotCompare",
    "Cause",
    "Diff",
    "Gate",
    "InputError",
    "Investigation",
    "Options",
    "RagwhyError",
    "Row",
    "Run",
    "SettingsError",
    "assert_no_regression",
    "diff",
    "draft_golden",
    "evaluate",
    "investigate",
    "load",
    "regress",
    "try_patch",
]

if not TYPE_CHECKING:
    # Loaded on first use, so that the command line can turn a dependency that fails to import into exit 2.
    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'ragwhy' has no attribute {name!r}")
        packages = ("core.errors", "core.run", "api", "evidence", "api.drafting")
        modules = (import_module(f"ragwhy.{package}") for package in packages)
        return next(getattr(module, name) for module in modules if hasattr(module, name))

    def __dir__():
        return sorted({*globals(), *__all__})
