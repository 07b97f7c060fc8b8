"""Generalised linear models. Categorical inputs come first, each with a run of coefficients; the intercept is last."""

import numpy as np

from orchestrator.mojo.archive import Archive, Damaged, Floats, Unsupported
from orchestrator.mojo.links import Transform, both_classes, identity, logistic, softmax

# By the number of classes, 3 standing for more.
FAMILIES = {
    1: ("gaussian", "poisson", "gamma", "tweedie", "negativebinomial", "fractionalbinomial"),
    2: ("binomial", "quasibinomial", "fractionalbinomial"),
    3: ("multinomial",),
}
LINKS: dict[str, Transform] = {
    "identity": identity,
    "logit": logistic,
    "log": np.exp,
    "inverse": lambda eta: 1 / np.where(eta < 0, np.minimum(-1e-5, eta), np.maximum(1e-5, eta)),
}


def read_glm(archive: Archive, inputs: int, classes: int) -> Transform:
    family = archive.choice("family", "family", FAMILIES[min(classes, 3)])
    if family == "multinomial":
        linear = _read_linear_part(archive, inputs, classes)
        return lambda matrix: softmax(linear(matrix))
    link, linear = _read_link(archive), _read_linear_part(archive, inputs, 1)
    return lambda matrix: both_classes(link(linear(matrix))) if classes == 2 else link(linear(matrix))


def _read_link(archive: Archive) -> Transform:
    link = archive.choice("link", "link", [*LINKS, "tweedie"])
    if link != "tweedie":
        return LINKS[link]
    power = archive.number("tweedie_link_power")
    return lambda eta: np.power(eta, 1 / power) if power else np.maximum(2e-16, np.exp(eta))


def _read_linear_part(archive: Archive, inputs: int, outputs: int) -> Transform:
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

    def linear(matrix: Floats) -> Floats:
        # Column by column, not as a matrix product, whose rounding would depend on the size of the batch.
        values = np.where(np.isnan(matrix), fill, matrix).T
        eta = np.zeros((len(matrix), outputs))
        for levels, start, end in zip(values[:categories], offsets[:-1], offsets[1:], strict=True):
            positions = start + levels - skipped_levels
            counted = (start <= positions) & (positions < end)
            eta[counted] += beta[positions[counted].astype(np.intp)]
            eta[np.isnan(levels)] = np.nan
        for numbers, coefficients in zip(values[categories:], beta[first_numeric:-1], strict=True):
            eta += numbers[:, None] * coefficients
        eta += beta[-1]
        return eta

    return linear
