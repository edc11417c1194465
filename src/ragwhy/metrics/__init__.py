"""Scores for each row of one run. Aggregating and comparing them is the gate's job."""

from ragwhy.metrics.metric import Metric, Stage
from ragwhy.metrics.scoring import Scored, describe, golden_rarity, score, score_together

__all__ = ["Metric", "Scored", "Stage", "describe", "golden_rarity", "score", "score_together"]
