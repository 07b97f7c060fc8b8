"""The tree algorithms: how each turns its forest's sums into class probabilities or a prediction."""

import numpy as np

from orchestrator.mojo.archive import Archive, Damaged
from orchestrator.mojo.links import (
    Columns,
    Finish,
    Link,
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
from orchestrator.mojo.trees import Forest, read_forest

# By the number of classes, 3 standing for more, and with the link that older MOJOs leave unsaid.
DISTRIBUTIONS = {
    1: dict.fromkeys(("gaussian", "laplace", "quantile", "huber"), "identity")
    | dict.fromkeys(("poisson", "gamma", "tweedie"), "log"),
    2: {"bernoulli": "logit", "quasibinomial": "logit", "multinomial": "log"},
    3: {"multinomial": "log"},
}
LINKS: dict[str, Link] = {"identity": identity, "logit": logistic, "log": lambda f: np.minimum(1e19, np.exp(f))}


def read_gbm(archive: Archive, inputs: int, classes: int) -> Scorer:
    distributions = DISTRIBUTIONS[min(classes, 3)]
    distribution = archive.choice("distribution", "distribution", distributions)
    link = distributions[distribution]
    if archive.has("link_function"):
        archive.choice("link_function", "link", [link])
    start = archive.number("init_f")
    forest = read_forest(archive, inputs, classes if classes > 2 else 1)

    def finish(sums: Columns) -> Columns:
        if classes > 2:
            return softmax(sums)
        raw = sums[0] + start
        if distribution == "multinomial":
            return softmax((raw, -raw))
        return both_classes(LINKS[link](raw)) if classes == 2 else [LINKS[link](raw)]

    to_log_odds = -2 if distribution == "multinomial" else 1
    explain = no_single_score if classes > 2 else explaining(forest, archive, to_log_odds, to_log_odds * start)
    return _scorer(forest, _with_true_priors(finish, archive, classes), explain)


def read_drf(archive: Archive, inputs: int, classes: int) -> Scorer:
    votes_by_class = classes > 2 or (classes == 2 and archive.flag("binomial_double_trees"))
    forest = read_forest(archive, inputs, classes if votes_by_class else 1)

    def finish(sums: Columns) -> Columns:
        if votes_by_class:
            return shares(sums)
        mean = sums[0] / forest.rounds
        return (mean, 1 - mean) if classes == 2 else [mean]  # these leaves hold the first class

    scale, offset = (-1, 1) if classes == 2 else (1, 0)
    explain = no_single_score if votes_by_class else explaining(forest, archive, scale / forest.rounds, offset)
    return _scorer(forest, _with_true_priors(finish, archive, classes), explain)


def read_isolation_forest(archive: Archive, inputs: int, classes: int) -> Scorer:
    """Scores as two columns: how anomalous the row is, and the mean length of its paths."""
    forest = read_forest(archive, inputs, classes)
    shortest, longest = archive.number("min_path_length"), archive.number("max_path_length")

    def finish(sums: Columns) -> Columns:
        length = sums[0]
        anomaly = (longest - length) / (longest - shortest) if longest > shortest else np.ones_like(length)
        return anomaly, length / forest.rounds

    spread = longest - shortest if longest > shortest else 1
    return _scorer(forest, finish, explaining(forest, archive, -1 / spread, longest / spread))


def _scorer(forest: Forest, finish: Finish, explain: Transform) -> Scorer:
    return Scorer(forest.sums, finish, explain, forest.sum_of_row if forest.outputs == 1 else None, forest.saw_missing)


def _with_true_priors(finish: Finish, archive: Archive, classes: int) -> Finish:
    """Undo the oversampling of rare classes that `balance_classes` trains with."""
    if classes == 1 or not archive.flag("balance_classes"):
        return finish
    true, sampled = archive.numbers("prior_class_distrib", classes), archive.numbers("model_class_distrib", classes)
    if min(true.min(), sampled.min()) < 0:
        raise Damaged("a class has a negative share")
    factors = np.divide(true, sampled, out=np.ones(classes), where=(true != 0) & (sampled != 0))
    return lambda sums: shares([column * factor for column, factor in zip(finish(sums), factors, strict=True)])
