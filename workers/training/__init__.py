"""Training with H2O, in a JVM that lives for one job. Needs Java and the `train` extra, but not Django."""

from workers.training.algorithms import ALGORITHMS
from workers.training.job import Report, train

__all__ = ["ALGORITHMS", "Report", "train"]
