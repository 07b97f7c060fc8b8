import csv
import io
import math

import pytest
from click.testing import CliRunner

from tests.support.mojos import linear_files, payments_files, zipped
from webapp.commands.score import BATCH_ROWS, command


@pytest.fixture
def score(tmp_path):
    def run(text, *options, files=None):
        (tmp_path / "model.zip").write_bytes(zipped(files or linear_files()))
        (tmp_path / "rows.csv").write_text(text, encoding="utf-8")
        return CliRunner().invoke(command, [str(tmp_path / "model.zip"), str(tmp_path / "rows.csv"), *options])

    return run


def test_predictions_have_h2o_names_and_full_precision(score):
    result = score("amount,channel\n250,web\n", files=payments_files())

    (row,) = csv.DictReader(io.StringIO(result.stdout))
    assert (result.exit_code, list(row), row["predict"]) == (0, ["predict", "p0", "p1"], "1")
    assert float(row["p1"]) == pytest.approx(1 / (1 + math.exp(-1.5)), abs=1e-15)


def test_a_file_as_a_spreadsheet_saves_it_scores_like_a_clean_one(score):
    saved = "\ufeffPayments in May;;\n\nNote;AMOUNT;Channel\nx;1,5;web\n;;\ny;;atm\n"
    assert score(saved).stdout == score("channel,amount\nweb,1.5\natm,\n").stdout == "predict\n16.0\n20.0\n"


def test_an_input_with_no_column_is_refused_by_name(score):
    result = score("id,channel\n1,web\n")

    assert "no column amount, which the model needs; found id, channel" in str(result.exception)
    assert result.stdout == ""


def test_a_bad_cell_is_reported_and_its_row_keeps_its_place_and_id(score):
    result = score("id,channel,amount\n007,atm,1\n008,atm,lots\n009,atm,3\n", "--keep", "ID")

    assert result.stdout == "id,predict\n007,12.0\n008,\n009,16.0\n"
    assert "rows.csv:3: amount: expected a number" in result.stderr
    assert "1 row(s) could not be scored" in str(result.exception)


def test_a_row_of_totals_is_reported_and_not_scored(score):
    result = score("id,channel,amount\n7,atm,1\n8,atm,3\nTotal,,4\n")

    assert result.stdout == 'predict\n12.0\n16.0\n""\n'
    assert "rows.csv:4: the footer that begins with 'Total' is not data" in result.stderr


def test_a_row_that_the_model_cannot_score_is_reported(score):
    result = score("channel,amount\natm,\natm,1\n", files=linear_files(mean_imputation="false"))

    assert result.stdout == 'predict\n""\n12.0\n'
    assert "rows.csv:2: the model has no prediction" in result.stderr


def test_unseen_levels_are_scored_as_missing_with_a_warning(score):
    result = score("channel,amount\n,1\nWEB,1\npost,1\n")

    assert (result.exit_code, result.stdout) == (0, "predict\n13.0\n13.0\n13.0\n")
    assert "rows.csv:3: channel: 'WEB' is the first of 2 value(s)" in result.stderr


def test_rows_stay_in_order_across_batches(score):
    amounts = range(2 * BATCH_ROWS + 1)
    result = score("channel,amount\n" + "".join(f"atm,{amount}\n" for amount in amounts), "--keep", "amount")
    assert result.stdout.split()[1:] == [f"{amount},{10.0 + 2 * amount}" for amount in amounts]


def test_copied_text_and_class_names_cannot_become_formulas(score):
    text = "note,amount,channel\n=1+1,500,web\n-5,1,web\n"

    result = score(text, "--keep", "note", files=payments_files(("ok", "@risk")))

    rows = list(csv.reader(io.StringIO(result.stdout)))
    assert rows[0] == ["note", "predict", "ok", "'@risk"]
    assert [row[:2] for row in rows[1:]] == [["'=1+1", "'@risk"], ["-5", "ok"]]


def test_contributions_follow_the_prediction_and_add_up_to_it(score):
    result = score("channel,amount\nweb,8\natm,lots\n", "--contributions")

    assert result.stdout == "predict,contribution_channel,contribution_amount,baseline\n29.0,2.0,6.0,21.0\n,,,\n"


def test_contributions_of_a_model_that_has_none_are_refused_before_any_output(score):
    result = score("amount,channel\n250,web\n", "--contributions", files=payments_files())

    assert ("cannot be explained" in str(result.exception), result.stdout) == (True, "")
