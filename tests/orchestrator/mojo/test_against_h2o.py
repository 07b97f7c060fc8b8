"""Models are trained here by H2O, and our scores must equal its own."""

import math
import random
from pathlib import Path

import numpy as np
import pytest

from benchmarks.genmodel import score_with_genmodel
from bpmn.errors import InvalidFiles
from orchestrator.mojo import Unexplained, read_model
from tests.support.h2o import predicted_by_h2o, start_cluster, trained, write_table

pytestmark = pytest.mark.slow

TARGETS = ("fraud", "verdict", "kind", "cost", "visits")


def cases(seed, count, shops):
    """Numbers, few and many levels, and gaps, one of which matters by itself."""
    rng = random.Random(seed)
    for _ in range(count):
        amount, age, shop = round(rng.lognormvariate(0, 1), 3), rng.randrange(18, 80), rng.randrange(shops)
        channel, no_age = rng.choice(["atm", "shop", "web", "app"][: 3 if shops < 300 else 4]), rng.random() < 0.15
        risk = 0.3 * min(amount, 5) + (channel == "web") + (shop % 7 == 0) + 1.5 * no_age + rng.gauss(0, 0.5)
        yield {
            "amount": None if rng.random() < 0.05 else amount,
            "age": None if no_age else age,
            "noise": rng.gauss(0, 1),
            "channel": None if rng.random() < 0.05 else channel,
            "shop": None if rng.random() < 0.03 else f"s{shop:03}",
            "fraud": int(risk > 2),
            "verdict": "fraud" if risk > 2 else "ok",
            "kind": "low" if risk < 0.7 else "mid" if risk < 1.6 else "high",
            "cost": round(math.exp(risk / 2), 4),
            "visits": max(0, round(2 * risk)),
        }


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return write_table(tmp_path_factory.mktemp("h2o") / "cases.csv", list(cases(1, 900, shops=120)))


UNSEEN_ROWS = list(cases(2, 300, shops=130)) + list(cases(3, 100, shops=300))
MODELS = [
    ("gbm", "fraud", {}),
    ("gbm", "verdict", {"balance_classes": True, "calibrate_model": True}),
    ("gbm", "fraud", {"calibrate_model": True, "calibration_method": "IsotonicRegression"}),
    ("gbm", "fraud", {"distribution": "multinomial"}),
    ("gbm", "fraud", {"categorical_encoding": "sort_by_response", "nbins_cats": 16}),
    ("gbm", "kind", {"balance_classes": True}),
    ("gbm", "cost", {"weights_column": "visits", "nfolds": 2}),
    ("gbm", "cost", {"min_split_improvement": 10.0}),
    *[("gbm", "cost", {"distribution": name}) for name in ("gamma", "tweedie", "laplace", "quantile", "huber")],
    ("gbm", "visits", {"distribution": "poisson"}),
    ("drf", "fraud", {"calibrate_model": True}),
    ("drf", "verdict", {"binomial_double_trees": True, "balance_classes": True}),
    ("drf", "kind", {}),
    ("drf", "cost", {"max_depth": 0}),
    ("glm", "fraud", {}),
    ("glm", "verdict", {"lambda_": 0, "missing_values_handling": "Skip"}),
    ("glm", "kind", {"solver": "L_BFGS", "alpha": 0}),
    ("glm", "cost", {"lambda_": 0}),
    ("glm", "cost", {"family": "gaussian", "link": "log"}),
    ("glm", "cost", {"family": "gamma", "link": "inverse"}),
    ("glm", "cost", {"family": "tweedie", "tweedie_variance_power": 1.5, "tweedie_link_power": 0}),
    ("glm", "cost", {"family": "tweedie", "tweedie_variance_power": 1.2, "tweedie_link_power": 0.5}),
    ("glm", "visits", {"family": "poisson"}),
    ("glm", "visits", {"family": "negativebinomial", "theta": 0.5}),
    ("isolation-forest", None, {}),
    ("isolation-forest", None, {"contamination": 0.1}),
    ("isolation-forest", "fraud", {}),
]


def small_model(table, algorithm, target, parameters):
    ignore = set(TARGETS) - {target, parameters.get("weights_column")}
    size = {} if algorithm == "glm" else {"ntrees": 4}
    return trained(table, target, algorithm, ignore, **size, **parameters)[:2]


@pytest.mark.parametrize(("algorithm", "target", "parameters"), MODELS, ids=str)
def test_scores_and_column_names_equal_those_of_h2o(table, tmp_path, algorithm, target, parameters):
    estimator, model = small_model(table, algorithm, target, parameters)

    ours = model.predict(UNSEEN_ROWS)

    # In three corners the cluster differs from H2O's own MOJO scorer, which is the one that we follow. It does not
    # take an unseen level as missing in a GLM, nor when it breaks a tie; and it flags an anomaly on the threshold.
    rows = UNSEEN_ROWS
    if algorithm == "glm" or (algorithm, model.category) == ("drf", "multinomial"):
        rows = [
            row | {name: None for name in model.levels if row[name] not in model.levels[name].names} for row in rows
        ]
    theirs = predicted_by_h2o(estimator, model, rows, tmp_path)
    if "score" in theirs:
        flags = zip(theirs["predict"], theirs["score"], strict=True)
        theirs["predict"] = [0 if score == model.threshold else flag for flag, score in flags]
    assert (model.algorithm, list(ours)) == (algorithm, list(theirs))
    for name, values in ours.items():
        assert values == pytest.approx(theirs[name], abs=1e-9), name
    alone = [model.predict([row]) for row in UNSEEN_ROWS]
    assert {name: [answer[name][0] for answer in alone] for name in ours} == ours
    assert_that_contributions_add_up(model, parameters)


def test_a_forest_tells_which_inputs_were_ever_missing_in_its_training(table):
    _, model = small_model(table, "drf", "fraud", {})

    assert model.trained_to_miss == {"amount": True, "age": True, "noise": False, "channel": True, "shop": True}


def assert_that_contributions_add_up(model, parameters):
    matrix = model.encode(UNSEEN_ROWS)
    if model.category == "multinomial" or {"binomial_double_trees", "missing_values_handling"} & set(parameters):
        with pytest.raises(Unexplained):
            model.contributions(matrix)
        return
    sums = model.contributions(matrix).sum(axis=1)
    scores = model.predict_matrix(matrix)[model.columns[2] if model.classes else model.score_column]
    # Whatever the link, the score must rise with the sum.
    assert np.diff(scores[sums.argsort()]).min() > -1e-9
    if model.algorithm in ("drf", "isolation-forest") or parameters == {"lambda_": 0}:
        assert sums == pytest.approx(scores, abs=1e-9)
    elif model.classes and "balance_classes" not in parameters:
        assert 1 / (1 + np.exp(-sums)) == pytest.approx(scores, abs=1e-9)


@pytest.mark.parametrize(("algorithm", "target"), [("gbm", "fraud"), ("drf", "cost")])
def test_contributions_equal_those_of_h2o_where_no_sampling_skews_its_weights(table, tmp_path, algorithm, target):
    estimator, model = small_model(table, algorithm, target, {"max_depth": 6, "sample_rate": 1.0})
    matrix = model.encode(UNSEEN_ROWS)
    mojo = Path(estimator.download_mojo(str(tmp_path))).read_bytes()

    theirs, _ = score_with_genmodel(mojo, matrix, way="explain")

    assert model.contributions(matrix) == pytest.approx(theirs, abs=1e-5)  # H2O computes them in single precision


@pytest.mark.filterwarnings("ignore:We have detected that your response column")
@pytest.mark.parametrize("family", ["binomial", "quasibinomial", "fractionalbinomial"])
def test_a_glm_made_in_h2o_itself_from_a_numeric_flag_scores_alike(table, tmp_path, family):
    start_cluster()
    import h2o

    estimator = h2o.estimators.H2OGeneralizedLinearEstimator(family=family)
    estimator.train(["amount", "age"], "fraud", h2o.import_file(str(table)))
    model = read_model("model.zip", Path(estimator.download_mojo(str(tmp_path))).read_bytes())

    theirs = predicted_by_h2o(estimator, model, UNSEEN_ROWS, tmp_path)
    assert model.predict(UNSEEN_ROWS) == {name: pytest.approx(values, abs=1e-9) for name, values in theirs.items()}


@pytest.mark.parametrize(
    ("algorithm", "target", "parameters", "named"),
    [
        ("gbm", "cost", {"offset_column": "noise"}, "an offset column"),
        ("glm", "cost", {"offset_column": "noise"}, "an offset column"),
        ("gbm", "fraud", {"categorical_encoding": "binary"}, "encoding 'Binary'"),
        ("drf", "fraud", {"categorical_encoding": "enum_limited"}, "encoding 'EnumLimited'"),
        ("glm", "kind", {"family": "ordinal", "max_iterations": 2}, "'Ordinal'"),
    ],
    ids=str,
)
def test_what_we_cannot_score_is_refused_by_name(table, algorithm, target, parameters, named):
    with pytest.raises(InvalidFiles, match=named):
        small_model(table, algorithm, target, parameters)
