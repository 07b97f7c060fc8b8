"""What the jobs for features, scores and reasons do."""

from orchestrator.scoring.jobs import EXPLAIN_TOPIC, FEATURES_TOPIC, SCORE_TOPIC, features_for, reasons_for, scores_for

__all__ = ["EXPLAIN_TOPIC", "FEATURES_TOPIC", "SCORE_TOPIC", "features_for", "reasons_for", "scores_for"]
