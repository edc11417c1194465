"""Scores that a model gives. Importing this package loads Pydantic AI."""

from ragwhy.judges.scoring import judge_runs

__all__ = ["judge_runs"]
