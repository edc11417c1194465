"""Measures what changed between two runs, and which of those changes account for the harm."""

from ragwhy.evidence.attribution import attribute
from ragwhy.evidence.case import Case
from ragwhy.evidence.results import Cause, Change, Confidence, Evidence, Example, Kind
from ragwhy.evidence.stages import first_wrong

__all__ = ["Case", "Cause", "Change", "Confidence", "Evidence", "Example", "Kind", "attribute", "first_wrong"]
