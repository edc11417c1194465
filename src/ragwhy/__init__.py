"""A regression gate for RAG pipelines that says why it failed."""

from ragwhy.api import assert_no_regression, diff, evaluate, investigate, load, regress
from ragwhy.errors import CannotCompare, InputError, RagwhyError, SettingsError
from ragwhy.evidence import Cause
from ragwhy.gate import Diff, Gate
from ragwhy.investigator import Investigation
from ragwhy.run import Row, Run

__all__ = [
    "CannotCompare",
    "Cause",
    "Diff",
    "Gate",
    "InputError",
    "Investigation",
    "RagwhyError",
    "Row",
    "Run",
    "SettingsError",
    "assert_no_regression",
    "diff",
    "evaluate",
    "investigate",
    "load",
    "regress",
]
