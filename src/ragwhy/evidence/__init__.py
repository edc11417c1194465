"""Measures what changed between two runs, and which of those changes account for the harm.

Only the results are exported here, so that the gate does not pay for importing the probes.
"""

from ragwhy.evidence.results import Cause, Change, Confidence, Evidence, Example, Kind

__all__ = ["Cause", "Change", "Confidence", "Evidence", "Example", "Kind"]
