"""Generalised linear models. Categorical inputs come first, each with a run of coefficients; the intercept is last."""

from collections.abc import Callable, Iterator
from functools import reduce

import numpy as np

from orchestrator.mojo.archive import Archive, Damaged, Floats, Refused, Unsupported
from orchestrator.mojo.links import Columns, Link, Scorer, both_classes, identity, logistic, no_single_score, softmax

# By the number of classes, 3 standing for more.
FAMILIES = {
    1: ("gaussian", "poisson", "gamma", "tweedie", "negativebinomial", "fractionalbinomial"),
    2: ("binomial", "quasibinomial", "fractionalbinomial"),
    3: ("multinomial",),
}
LINKS: dict[str, Link] = {
    "identity": identity,
    "logit": logistic,
    "log": np.exp,
    "inverse": lambda eta: np.reciprocal(np.where(eta < 0, np.minimum(-1e-5, eta), np.maximum(1e-5, eta))),
}
# What each input in turn adds to the linear predictors, and then the intercept.
Terms = Callable[[Floats], Iterator[Floats]]


def read_glm(archive: Archive, inputs: int, classes: int) -> Scorer:
    family = archive.choice("family", "family", FAMILIES[min(classes, 3)])
    link = identity if family == "multinomial" else _read_link(archive)
    terms = _read_terms(archive, inputs, classes if family == "multinomial" else 1)

    def sums(matrix: Floats) -> Floats:
        # Column by column, not as a matrix product, whose rounding would depend on the size of the batch.
        return reduce(np.add, terms(matrix))

    def finish(sums: Columns) -> Columns:
        return both_classes(link(sums[0])) if classes == 2 else [link(sums[0])]

    def explain(matrix: Floats) -> Floats:
        """Against the row of means and commonest levels, which is what stands in for missing values."""
        if not archive.flag("mean_imputation"):
            raise Refused("a GLM that skips missing values does not keep the means of its inputs")
        usual = np.hstack([*terms(np.full((1, inputs), np.nan))])
        found = np.hstack([*terms(matrix)]) - usual
        found[:, -1] = usual.sum()
        low, high = link(np.array([1.0, 2.0]))
        return found if high > low else -found

    return Scorer(sums, softmax, no_single_score) if family == "multinomial" else Scorer(sums, finish, explain)


def _read_link(archive: Archive) -> Link:
    link = archive.choice("link", "link", [*LINKS, "tweedie"])
    if link != "tweedie":
        return LINKS[link]
    power = archive.number("tweedie_link_power")
    return lambda eta: np.power(eta, 1 / power) if power else np.maximum(2e-16, np.exp(eta))


def _read_terms(archive: Archive, inputs: int, outputs: int) -> Terms:
    categories, numerics = archive.count("cats"), archive.count("nums")
    if categories + numerics != inputs:
        raise Unsupported("a GLM with interactions", "compute them as columns before training")
    offsets = archive.numbers("cat_offsets", categories + 1)
    if offsets[0] != 0 or (np.diff(offsets) < 0).any() or (offsets % 1).any():
        raise Damaged("cat_offsets should count up from 0")
    first_numeric = int(offsets[-1])
    beta = archive.numbers("beta", (first_numeric + numerics + 1) * outputs).reshape(outputs, -1).T
    skipped_levels = 0 if archive.flag("use_all_factor_levels") else 1
    fill = np.full(inputs, np.nan)
    if archive.flag("mean_imputation"):
        fill = np.concatenate((archive.numbers("cat_modes", categories), archive.numbers("num_means", numerics)))

    def terms(matrix: Floats) -> Iterator[Floats]:
        values = np.where(np.isnan(matrix), fill, matrix).T
        for levels, start, end in zip(values[:categories], offsets[:-1], offsets[1:], strict=True):
            positions = start + levels - skipped_levels
            counted = (start <= positions) & (positions < end)
            term = np.zeros((len(matrix), outputs))
            term[counted] = beta[positions[counted].astype(np.intp)]
            term[np.isnan(levels)] = np.nan
            yield term
        for numbers, coefficients in zip(values[categories:], beta[first_numeric:-1], strict=True):
            yield numbers[:, None] * coefficients
        yield np.tile(beta[-1], (len(matrix), 1))

    return terms
