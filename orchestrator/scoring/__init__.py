"""What the jobs for features and scores do."""

from orchestrator.scoring.jobs import FEATURES_TOPIC, SCORE_TOPIC, features_for, scores_for

__all__ = ["FEATURES_TOPIC", "SCORE_TOPIC", "features_for", "scores_for"]
