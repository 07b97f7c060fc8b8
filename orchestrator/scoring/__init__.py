"""What the jobs for features, scores and reasons do; a model's versions; and the record of each score."""

from orchestrator.scoring.jobs import EXPLAIN_TOPIC, FEATURES_TOPIC, SCORE_TOPIC, features_for, reasons_for, scores_for
from orchestrator.scoring.records import keep_scores

__all__ = ["EXPLAIN_TOPIC", "FEATURES_TOPIC", "SCORE_TOPIC", "features_for", "keep_scores", "reasons_for", "scores_for"]
