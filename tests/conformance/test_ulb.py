"""Real card transactions, through the two commands."""

import csv
import io
import subprocess
import sys

import numpy as np

from tests.support.h2o import require_h2o
from tests.support.programs import ROOT, shared


def casewright(*arguments):
    return subprocess.check_output([sys.executable, ROOT / "manage.py", *arguments], text=True)


def test_a_model_trained_on_the_ulb_sample_scores_it(tmp_path):
    require_h2o()
    table, model = shared("data/ulb_sample_5492.csv.gz"), tmp_path / "ulb.zip"

    report = casewright("train", table, "--target", "Class", "--out", model)
    rows = list(csv.DictReader(io.StringIO(casewright("score", model, table, "--keep", "Class"))))

    held_out_auc = next(float(line.split()[-1]) for line in report.splitlines() if "AUC" in line)
    assert held_out_auc > 0.95
    assert (len(rows), list(rows[0])) == (5492, ["Class", "predict", "p0", "p1"])
    riskiest = sorted(rows, key=lambda row: float(row["p1"]))[-492:]
    assert np.mean([row["Class"] == "1" for row in riskiest]) > 0.9
