import os
import pty
import signal
import subprocess
from contextlib import suppress

import click
import pytest

from webapp.commands.ingest import command

EXPORT = """Card payments
TX;Booked at;PAN;terminal;amount;Fraud
t1;01/05/2024 10:00;596;3156;57,16;0
t2;01/05/2024 10:05;596;3156;12,00;1
"""
OPTIONS = ["--map", "id=TX", "time=Booked at", "card=PAN", "--label", "fraud", "--label-delay", "P7D"]


@pytest.fixture
def export(sqlite, casewright, tmp_path):
    casewright("deploy", "card_fraud")
    (tmp_path / "export.csv").write_text(EXPORT)
    return tmp_path / "export.csv"


def parsed(*arguments):
    return command.make_context("ingest", list(arguments)).params


@pytest.mark.parametrize(
    "arguments",
    [
        ["f.csv", "--map", "id=TX", "--map", "amount=Amount, EUR"],
        ["f.csv", "--map", "id=TX", "amount=Amount, EUR", "--wait"],
        ["--map=id=TX", "amount=Amount, EUR", "f.csv"],
        ["--map", "id=TX,amount=Amount, EUR", "f.csv"],
        ["--map", "id=TX amount=Amount, EUR", "f.csv"],
        ["--map", "id=TX,", "amount=Amount, EUR", "f.csv"],
    ],
)
def test_map_takes_one_pair_or_several(arguments):
    options = parsed(*arguments)

    assert (options["files"][0].name, options["mapping"]) == ("f.csv", {"id": "TX", "amount": "Amount, EUR"})


@pytest.mark.parametrize(
    "arguments",
    [["--map", "id"], ["--map", "id=a", "id=b"], *(["--label-delay", text] for text in ["7", "P1M", "-P1D"])],
)
def test_a_malformed_option_is_refused(arguments):
    with pytest.raises(click.BadParameter):
        parsed("f.csv", *arguments)


def test_a_label_needs_its_delay():
    with pytest.raises(click.UsageError, match="go together"):
        command.main(["f.csv", "--label", "fraud"], standalone_mode=False)


def test_a_file_goes_to_its_decisions_once_however_often_it_is_loaded(casewright, export):
    ambiguous = casewright("ingest", export, *OPTIONS, check=False)
    assert ambiguous.returncode == 1
    assert "line 3, column Booked at" in ambiguous.stderr and "--day-first" in ambiguous.stderr

    first = casewright("ingest", export, *OPTIONS, "--day-first")
    assert first.stdout.splitlines() == [
        "rows: 2, logged: 2, already there: 0, refused: 0",
        "labels: 2, logged: 2, already there: 0, refused: 0",
    ]

    again = casewright("ingest", export, *OPTIONS, "--day-first", "--wait")
    assert "rows: 2, logged: 0, already there: 2, refused: 0" in again.stdout
    assert "instances: 2\n" in again.stdout and "incidents: 0" in again.stdout


def test_history_starts_no_process_and_a_bad_row_fails_the_command(casewright, export):
    export.write_text(EXPORT + "t3;13/05/2024 10:00;596;3156;much;0\n")

    done = casewright("ingest", export, *OPTIONS, "--history", "--wait", check=False)

    assert done.returncode == 1
    assert "export.csv: line 5, column amount: expected a number such as 1234,56, found 'much'" in done.stderr
    assert "rows: 3, logged: 2, already there: 0, refused: 1" in done.stdout and "instances: 0" in done.stdout


def test_a_terminal_shows_a_bar_with_the_true_total(casewright, export):
    screen, terminal = pty.openpty()
    arguments = casewright.command("ingest", export, *OPTIONS, "--day-first")
    with subprocess.Popen(arguments, env=casewright.env | {"TERM": "xterm"}, stderr=terminal):
        os.close(terminal)
        shown = b""
        with suppress(OSError):  # how Linux says that the other end is closed
            while chunk := os.read(screen, 4096):
                shown += chunk
    os.close(screen)

    assert b"100%" in shown and b"4/4" in shown


def test_ctrl_c_says_how_to_go_on(casewright, export):
    # The command cannot finish before the signal: its bad rows fill the pipe, which is not being read.
    export.write_text("time,card,terminal,amount\n" + "2024-05-01,1,1,much\n" * 10_000)
    with casewright.started("ingest", export, stderr=subprocess.PIPE) as process:
        next(line for line in process.stderr if "line 2" in line)
        process.send_signal(signal.SIGINT)
        said = process.stderr.read()

        assert process.wait() == 130
    assert "Run the same command again" in said and "Traceback" not in said
