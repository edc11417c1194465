"""Proves a cause by experiment: undo one thing, and see whether the hurt questions recover."""

from ragwhy.investigator.replay.bench import Bench
from ragwhy.investigator.replay.experiments import run_experiments

__all__ = ["Bench", "run_experiments"]
