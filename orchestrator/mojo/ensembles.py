"""The tree algorithms: how each turns its forest's sums into class probabilities or a prediction."""

import numpy as np

from orchestrator.mojo.archive import Archive, Damaged, Floats
from orchestrator.mojo.links import (
    Scorer,
    Transform,
    both_classes,
    identity,
    logistic,
    no_single_score,
    shares,
    softmax,
)
from orchestrator.mojo.shapley import explaining
from orchestrator.mojo.trees import read_forest

# By the number of classes, 3 standing for more, and with the link that older MOJOs leave unsaid.
DISTRIBUTIONS = {
    1: dict.fromkeys(("gaussian", "laplace", "quantile", "huber"), "identity")
    | dict.fromkeys(("poisson", "gamma", "tweedie"), "log"),
    2: {"bernoulli": "logit", "quasibinomial": "logit", "multinomial": "log"},
    3: {"multinomial": "log"},
}
LINKS: dict[str, Transform] = {"identity": identity, "logit": logistic, "log": lambda f: np.minimum(1e19, np.exp(f))}


def read_gbm(archive: Archive, inputs: int, classes: int) -> Scorer:
    distributions = DISTRIBUTIONS[min(classes, 3)]
    distribution = archive.choice("distribution", "distribution", distributions)
    link = distributions[distribution]
    if archive.has("link_function"):
        archive.choice("link_function", "link", [link])
    start = archive.number("init_f")
    forest = read_forest(archive, inputs, classes if classes > 2 else 1)

    def score(matrix: Floats) -> Floats:
        sums = forest.sums(matrix)
        if classes > 2:
            return softmax(sums)
        sums += start
        if distribution == "multinomial":
            return softmax(np.column_stack((sums, -sums)))
        return both_classes(LINKS[link](sums)) if classes == 2 else LINKS[link](sums)

    to_log_odds = -2 if distribution == "multinomial" else 1
    explain = no_single_score if classes > 2 else explaining(forest, archive, to_log_odds, to_log_odds * start)
    return Scorer(_with_true_priors(score, archive, classes), explain)


def read_drf(archive: Archive, inputs: int, classes: int) -> Scorer:
    votes_by_class = classes > 2 or (classes == 2 and archive.flag("binomial_double_trees"))
    forest = read_forest(archive, inputs, classes if votes_by_class else 1)

    def score(matrix: Floats) -> Floats:
        if votes_by_class:
            return shares(forest.sums(matrix))
        mean = forest.sums(matrix) / forest.rounds
        return np.column_stack((mean, 1 - mean)) if classes == 2 else mean  # these leaves hold the first class

    scale, offset = (-1, 1) if classes == 2 else (1, 0)
    explain = no_single_score if votes_by_class else explaining(forest, archive, scale / forest.rounds, offset)
    return Scorer(_with_true_priors(score, archive, classes), explain)


def read_isolation_forest(archive: Archive, inputs: int, classes: int) -> Scorer:
    """Scores as two columns: how anomalous the row is, and the mean length of its paths."""
    forest = read_forest(archive, inputs, classes)
    shortest, longest = archive.number("min_path_length"), archive.number("max_path_length")

    def score(matrix: Floats) -> Floats:
        length = forest.sums(matrix)
        anomaly = (longest - length) / (longest - shortest) if longest > shortest else np.ones_like(length)
        return np.column_stack((anomaly, length / forest.rounds))

    spread = longest - shortest if longest > shortest else 1
    return Scorer(score, explaining(forest, archive, -1 / spread, longest / spread))


def _with_true_priors(score: Transform, archive: Archive, classes: int) -> Transform:
    """Undo the oversampling of rare classes that `balance_classes` trains with."""
    if classes == 1 or not archive.flag("balance_classes"):
        return score
    true, sampled = archive.numbers("prior_class_distrib", classes), archive.numbers("model_class_distrib", classes)
    if min(true.min(), sampled.min()) < 0:
        raise Damaged("a class has a negative share")
    factors = np.divide(true, sampled, out=np.ones(classes), where=(true != 0) & (sampled != 0))
    return lambda matrix: shares(score(matrix) * factors)
