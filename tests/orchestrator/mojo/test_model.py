import math
import os
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pytest

from bpmn.errors import Rejection
from orchestrator.mojo import read_model
from tests.support.mojos import MISSING_ALONE, MISSING_RIGHT, linear_files, mojo_files, payments_files, split, zipped
from tests.support.programs import ROOT


def model_of(files):
    return read_model("model.zip", zipped(files))


def predictions(tree, values, levels=None):
    return model_of(mojo_files({"x": levels}, [tree])).predict([{"x": value} for value in values])["predict"]


def test_two_classes_give_a_label_and_both_probabilities_as_plain_values():
    model = model_of(payments_files())

    columns = model.predict([{"amount": Decimal("250.10"), "channel": "web"}, {"amount": 3, "other": "ignored"}])

    assert (model.category, model.inputs, model.score_column) == ("binomial", ("amount", "channel"), "p1")
    assert columns["predict"] == ["1", "0"]
    assert columns["p1"] == pytest.approx([1 / (1 + math.exp(-1.5)), 1 / (1 + math.exp(2))])
    assert {type(value) for values in columns.values() for value in values} == {str, float}


def test_the_score_is_calibrated_but_the_label_is_not():
    model = model_of(payments_files(("ok", "fraud"), calib_method="platt", calib_glm_beta=[0, -3]))

    columns = model.predict([{"amount": 500}])

    assert model.score_column == "cal_fraud"
    assert (columns["predict"], columns["cal_fraud"]) == (["fraud"], [pytest.approx(1 / (1 + math.exp(3)))])


def test_no_rows_give_empty_columns():
    assert model_of(payments_files()).predict([]) == {"predict": [], "p0": [], "p1": []}


def test_inputs_are_compared_at_full_precision():
    threshold = float(np.float32(0.1))
    assert predictions(split(0, threshold, 1, 2), [math.nextafter(threshold, 0), threshold]) == [1, 2]


def test_missing_values_go_their_own_way_and_infinity_is_not_one():
    values = [None, math.nan, math.inf, -math.inf]
    assert predictions(split(0, 0, 1, 2), values) == [1, 1, 2, 1]
    assert predictions(split(0, 0, 1, 2, MISSING_RIGHT), values) == [2, 2, 2, 1]
    assert predictions(split(0, None, 1, 2, MISSING_ALONE), values) == [2, 2, 1, 1]


@pytest.mark.parametrize("levels", [["0", "1"], ["0.0", "1.0"], ["FALSE", "TRUE"], ["false", "true"], ["no", "yes"]])
def test_every_spelling_of_a_level_finds_it(levels):
    ones, others = [1, 1.0, Decimal("1.00"), "1", True, "true", "True"], [0, False, "01", "", 1.5, None, math.nan]
    assert predictions(split(0, {1}, 0, 9), ones + others, levels) == [9] * len(ones) + [0] * len(others)


def test_an_exact_spelling_wins_over_an_equal_number():
    assert predictions(split(0, {1}, 0, 9), ["1", "1.0", 1], ["1.0", "1"]) == [9, 0, 9]


@pytest.mark.parametrize("value", ["lots", "12", [1], 10**400, Decimal("sNaN")])
def test_what_is_not_a_number_is_rejected_naming_the_input(value):
    with pytest.raises(Rejection, match="input amount"):
        model_of(payments_files()).predict([{"amount": 1}, {"amount": value}])


def test_a_linear_model_fills_in_missing_values_and_unseen_levels():
    rows = [{"channel": "atm", "amount": 1}, {"channel": "web"}, {"channel": "post", "amount": 0}]
    assert model_of(linear_files()).predict(rows) == {"predict": [12, 23, 11]}


def test_a_linear_model_that_skips_missing_values_has_no_prediction_for_them():
    rows = [{"channel": "atm", "amount": 1}, {"channel": "web"}, {"amount": 0}]
    assert model_of(linear_files(mean_imputation="false")).predict(rows) == {"predict": [12, None, None]}


def test_a_large_matrix_scores_like_its_rows_one_by_one_and_is_left_unchanged():
    model, rng = model_of(payments_files()), np.random.default_rng(1)
    matrix = np.asfortranarray(np.column_stack((rng.uniform(0, 200, 700), rng.integers(-1, 5, 700))))
    before = matrix.copy()

    scores = model.predict_matrix(matrix)["p1"]

    rows = [{"amount": amount, "channel": "web" if code == 2 else None} for amount, code in matrix]
    assert scores.tolist() == [model.predict([row])["p1"][0] for row in rows]
    assert (matrix == before).all()


def test_a_matrix_of_the_wrong_width_never_reaches_the_kernel():
    with pytest.raises(ValueError, match="2 columns"):
        model_of(payments_files()).predict_matrix(np.zeros((3, 1)))


def test_numba_waits_for_the_first_score_and_needs_no_writable_folder():
    program = """
import sys
from orchestrator.mojo import read_model
model = read_model("model.zip", sys.stdin.buffer.read())
print("numba" in sys.modules, model.predict([{"amount": 500}])["predict"], "numba" in sys.modules)
"""
    # With this locator alone, and no folder given to it, numba finds no place for its cache.
    no_cache = {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator", "NUMBA_CACHE_DIR": ""}
    printed = subprocess.check_output(
        [sys.executable, "-c", program], input=zipped(payments_files()), cwd=ROOT, env=os.environ | no_cache
    )
    assert printed.strip() == b"False ['1'] True"
