"""Scores for each row of one run. Aggregating and comparing them is the gate's job."""

from ragwhy.metrics.metric import Metric, Stage
from ragwhy.metrics.scoring import Scored, golden_rarity, score

__all__ = ["Metric", "Scored", "Stage", "golden_rarity", "score"]
