"""MOJOs that other people exported, from H2O 3.10 to 3.32, against the scores of H2O's own library."""

import csv
import gzip
from pathlib import Path

import numpy as np
import pytest

from benchmarks.genmodel import score_with_genmodel
from bpmn.errors import InvalidFiles
from orchestrator.mojo import read_model
from tests.support.h2o import require_h2o, start_cluster
from tests.support.programs import require_program, shared

WITH_RECORDED_SCORES = [
    "h2o3_drf_from_ensemble",
    "h2o3_gbm_calibrated",
    "h2o3_gbm_gbm_variable_importance",
    "h2o3_isofor",
    "h2o3_mojo",
    "sw_binom_model_prostate",
    "sw_gbm_cv",
    "sw_isolation_forest",
    "sw_regre_model_prostate",
]


def content(name):
    return shared(f"corpora/mojos/{name}.zip").read_bytes()


def inputs(model, row):
    return {name: row[name] if name in model.levels else float(row[name]) for name in model.inputs if row[name]}


@pytest.mark.parametrize("name", WITH_RECORDED_SCORES)
def test_scores_equal_the_recorded_ones(name):
    model = read_model(name, content(name))
    with gzip.open(shared(f"corpora/mojos/{name}.genmodel_expected.csv.gz"), "rt") as file:
        rows = list(csv.DictReader(file))

    columns = model.predict([inputs(model, row) for row in rows])

    def recorded(column):
        return pytest.approx([float(row[column]) for row in rows], abs=1e-9, rel=0)

    assert columns["p1" if model.classes else "predict"] == recorded("expected_p")
    if model.classes:
        assert columns["predict"] == [row["expected_label"] for row in rows]
    if rows[0]["expected_cal"]:
        assert columns["cal_p1"] == recorded("expected_cal")


@pytest.mark.parametrize(("name", "table"), [("h2o3_glm_prostate", "prostate"), ("sw_multi_model_iris", "iris")])
def test_scores_equal_those_that_genmodel_gives_now(name, table):
    assert_scores_as_genmodel_does(content(name), table)


@pytest.mark.filterwarnings("ignore:We have detected that your response column")
def test_a_quasibinomial_gbm_scores_as_in_genmodel(tmp_path):
    start_cluster()
    import h2o

    estimator = h2o.estimators.H2OGradientBoostingEstimator(distribution="quasibinomial", ntrees=5)
    estimator.train(["AGE", "PSA"], "CAPSULE", h2o.import_file(str(shared("corpora/mojos/prostate.csv"))))

    assert_scores_as_genmodel_does(Path(estimator.download_mojo(str(tmp_path))).read_bytes(), "prostate")


def assert_scores_as_genmodel_does(mojo, table):
    require_h2o()
    require_program("javac")
    model = read_model("model.zip", mojo)
    with shared(f"corpora/mojos/{table}.csv").open() as file:
        matrix = model.encode([inputs(model, row) for row in csv.DictReader(file)])
    matrix[np.random.default_rng(1).random(matrix.shape) < 0.1] = np.nan

    labels, *probabilities = model.predict_matrix(matrix).values()

    expected, _ = score_with_genmodel(mojo, matrix)
    assert np.abs(np.column_stack(probabilities) - expected[:, 1:]).max() <= 1e-9
    assert labels.tolist() == [model.classes[int(position)] for position in expected[:, 0]]


@pytest.mark.parametrize(
    ("name", "algorithm"), [("h2o3_ensemble_binomial", "stackedensemble"), ("h2o3_xgboost_java", "xgboost")]
)
def test_other_algorithms_are_refused_by_name(name, algorithm):
    with pytest.raises(InvalidFiles, match=f"{name}: the algorithm '{algorithm}' is not supported"):
        read_model(name, content(name))
