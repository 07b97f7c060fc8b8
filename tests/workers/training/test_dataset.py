import numpy as np
import pytest

from bpmn.errors import Rejection
from orchestrator.tables import open_table
from tests.support.h2o import write_table
from workers.training.dataset import read_dataset


def dataset(folder, labels, target="label", columns=None, **options):
    columns = {"amount": range(len(labels)), **(columns or {}), "label": labels}
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return read_dataset(open_table(write_table(folder / "table.csv", rows)), target, **options)


@pytest.mark.parametrize(
    ("common", "rare", "classes"),
    [
        ("ok", "fraud", ("ok", "fraud")),
        ("1", "0", ("0", "1")),
        ("0.0", "1.0", ("0", "1")),
        ("TRUE", "false", ("false", "true")),
        ("Yes", "no", ("no", "Yes")),
    ],
)
def test_the_positive_class_is_the_affirmative_one_or_else_the_rarer(tmp_path, common, rare, classes):
    target = dataset(tmp_path, [common] * 15 + [rare] * 5).target

    assert target.levels == classes
    assert target.levels[int(target.values[-1])] in rare.lower()


def test_many_numbers_are_a_regression_unless_classes_are_asked_for(tmp_path):
    assert dataset(tmp_path, [2, 10, 1] * 5).target.levels is None
    assert dataset(tmp_path, [2, 10, 1] * 5, classify=True).target.levels == ("1", "2", "10")


def test_a_fifth_of_each_class_is_held_out_and_unlabelled_rows_are_counted(tmp_path):
    data = dataset(tmp_path, [0] * 990 + [1] * 10 + [None] * 3)

    assert np.bincount(data.target.values[data.held_out_rows].astype(int)).tolist() == [198, 2]
    assert sorted([*data.training_rows, *data.held_out_rows]) == list(range(1000))
    assert data.unlabelled_rows == 3


def test_columns_that_teach_nothing_are_left_out_with_the_reason(tmp_path):
    columns = {"id": [f"t{n}" for n in range(20)], "day": ["2024-05-01"] * 20, "fee": [1] * 20, "Leak": [0, 1] * 10}

    data = dataset(tmp_path, [0, 1] * 10, "LABEL", columns, ignore=["leak"])

    assert [column.name for column in data.inputs] == ["amount"]
    assert data.left_out == {"id": "is different text in every row", "day": "is a date", "fee": "never varies"}


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        ([0] * 20, {}, "label has only the value 0"),
        ([None] * 20, {}, "label has no values"),
        ([0, 1] * 10, {"target": "fraud"}, "no column fraud; found amount, label"),
        ([0, 1] * 10, {"ignore": ["id"]}, "no column id"),
        ([0, 1] * 10, {"ignore": ["amount"]}, "no column to learn from"),
        ([0, 1] * 2, {}, "too few rows"),
        ([f"c{n}" for n in range(200)], {}, "200 classes"),
        ([0, 1] * 50, {"columns": {"fee": [*range(99), "1O"]}}, "table.csv:101: fee: expected a number"),
    ],
)
def test_a_table_that_cannot_be_learnt_from_is_refused(tmp_path, labels, options, message):
    with pytest.raises(Rejection, match=message):
        dataset(tmp_path, labels, **options)
