import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from zipfile import ZipFile

import pytest
from click.testing import CliRunner

from orchestrator.mojo import read_model
from tests.support.h2o import require_h2o, write_table
from tests.support.programs import ROOT
from webapp.commands.train import command

pytestmark = pytest.mark.slow


@pytest.fixture
def table(tmp_path):
    rows = [{"id": n, "amount": n % 50, "channel": "abc"[n % 3], "Fraud": int(n % 50 > 44)} for n in range(500)]
    return write_table(tmp_path / "payments.csv", rows)


@pytest.fixture
def start_training(table, tmp_path):
    """Runs the command in a process group of its own, with its temporary files in `scratch`."""
    require_h2o()
    (tmp_path / "scratch").mkdir()
    started = []

    def start(*options):
        arguments = ["train", table, "--target", "fraud", "--out", tmp_path / "model.zip", *options]
        process = subprocess.Popen(
            [sys.executable, ROOT / "manage.py", *arguments],
            env=os.environ | {"TMPDIR": str(tmp_path / "scratch")},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        started.append(process)
        return process

    yield start
    for process in filter(has_survivors, started):
        os.killpg(process.pid, signal.SIGKILL)


def has_survivors(process):
    try:
        os.killpg(process.pid, 0)
    except ProcessLookupError:
        return False
    return True


def test_training_writes_a_model_reports_on_it_and_leaves_nothing_else(start_training, tmp_path):
    process = start_training("--ignore", "id", "--set", "ntrees=20")
    printed, errors = process.communicate()

    assert process.returncode == 0, errors
    assert printed.startswith("Wrote ") and "On 100 held-out rows:\n  AUC" in printed
    model = read_model("model.zip", (tmp_path / "model.zip").read_bytes())
    assert model.inputs == ("amount", "channel")
    assert model.predict([{"amount": 48}, {"amount": 3}])["predict"] == ["1", "0"]
    with ZipFile(tmp_path / "model.zip") as mojo:
        assert not [name for name in mojo.namelist() if os.fsencode(tmp_path) in mojo.read(name)]
    assert not has_survivors(process)
    assert not list((tmp_path / "scratch").iterdir())


@pytest.mark.parametrize(
    ("send", "interruption"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)], ids=["Ctrl-C", "SIGTERM"]
)
def test_an_interruption_stops_the_jvm_and_writes_no_model(start_training, tmp_path, send, interruption):
    process = start_training("--set", "ntrees=100000")
    while process.poll() is None and not list((tmp_path / "scratch").glob("*/*/rows.csv")):
        time.sleep(0.02)  # polling for the cluster to be at work

    send(process.pid, interruption)
    _, errors = process.communicate(timeout=60)

    assert process.returncode != 0
    assert errors.split("\n", 1)[1].strip() in ("", "Aborted!")
    assert not has_survivors(process)
    assert not (tmp_path / "model.zip").exists() and not list((tmp_path / "scratch").iterdir())


def test_kill_9_leaves_neither_the_jvm_nor_a_copy_of_the_rows(start_training, tmp_path):
    process = start_training("--set", "ntrees=100000")
    while process.poll() is None and not list((tmp_path / "scratch").glob("*/*/rows.csv")):
        time.sleep(0.02)  # polling for the cluster to be at work
    host, port = next((tmp_path / "scratch").glob("*/address")).read_text().strip().split(":")

    with socket.create_connection((host, int(port)), timeout=20) as to_the_jvm:
        process.kill()
        with suppress(ConnectionResetError):
            assert to_the_jvm.recv(1) == b""
    process.communicate(timeout=60)

    assert not list((tmp_path / "scratch").iterdir())


def refusal(table, *options, **settings):
    result = CliRunner().invoke(command, [str(table), "--out", str(table.with_name("m.zip")), *options], **settings)
    assert result.exit_code != 0
    return f"{result.exception} {result.stderr}"


def test_missing_java_is_named(table):
    require_h2o()
    assert "training needs Java 8 to 17" in refusal(table, "--target", "fraud", env={"PATH": ""})


def test_a_missing_extra_is_named(table, monkeypatch):
    monkeypatch.setitem(sys.modules, "h2o", None)
    assert "pip install 'casewright[train]'" in refusal(table, "--target", "fraud")


def test_a_column_that_leaks_the_label_is_named(tmp_path):
    require_h2o()
    rows = [{"amount": n % 7, "reason": "stolen" if n % 5 == 0 else "", "fraud": int(n % 5 == 0)} for n in range(200)]
    assert "reason leaks the label" in refusal(write_table(tmp_path / "t.csv", rows), "--target", "fraud")


def test_mistakes_are_refused_before_h2o_starts(table):
    require_h2o()
    assert "gbm needs a target" in refusal(table)
    assert "two classes, which amount is not" in refusal(table, "--algorithm", "isolation-forest", "--target", "amount")
    assert "--gap is for a solution" in refusal(table, "--target", "fraud", "--gap", "P7D")
    assert "looks like http://" in refusal(table, "--target", "fraud", "--cluster", "54321")
    assert "wanted NAME=VALUE" in refusal(table, "--target", "fraud", "--set", "ntrees")
    assert "would overwrite the table" in refusal(table, "--target", "fraud", "--out", str(table))
    assert "cannot write the model" in refusal(table, "--target", "fraud", "--out", str(table.parent / "no" / "m.zip"))
