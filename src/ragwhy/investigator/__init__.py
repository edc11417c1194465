"""Explains a failed gate. Importing this package is cheap: LangGraph and Pydantic AI load when they are needed."""

from ragwhy.investigator.results import Investigation
from ragwhy.investigator.trace import Trace

__all__ = ["Investigation", "Trace"]
