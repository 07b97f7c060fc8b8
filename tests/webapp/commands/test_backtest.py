import json

import pytest
from click.testing import CliRunner

from bpmn.errors import NotFound
from orchestrator.ingestion import spool
from orchestrator.mojo import read_model
from orchestrator.solutions.files import find_solution
from webapp.commands import backtest

RULES = """
timezone: Europe/Berlin
events:
  Deposit: {fields: {account: string, amount: number}}
  Visit: {fields: {account: string, place: point, amount: optional string}}
windows:
  activity: {of: [Deposit, Visit], by: account, last: 1}
rules:
  Seen: {each: [Deposit, Visit], emit: {source: event.id, amount: event.amount}}
  Silent: {each: Deposit, after: P1D, when: "activity[-1].id = event.id", emit: {account: event.account}}
  Counted: {each: Deposit, when: event.amount < 0, emit: {all: "count(for i in 1..99999999 return i)"}}
"""
HEADER = "id,time,account,amount\n"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bank.rules.yaml").write_text(RULES)

    def run(*texts, options=()):
        for number, text in enumerate(texts):
            (tmp_path / f"{number}.txt").write_text(text)
        files = [f"{number}.txt" for number in range(len(texts))]
        result = CliRunner().invoke(backtest.command, ["bank.rules.yaml", *files, *options], catch_exceptions=False)
        result.events = [json.loads(line) for line in result.stdout.splitlines() if line.startswith("{")]
        result.sources = [event["source"] for event in result.events if event["type"] == "Seen"]
        return result

    return run


def test_it_prints_only_derived_events_and_leaves_nothing_behind(casewright, tmp_path):
    (tmp_path / "bank.rules.yaml").write_text(RULES)
    (tmp_path / "a.csv").write_text("Nr;Datum;Konto;Betrag\n7;13.02.2024 10:00;Åse;1.234,50\n")
    mapping = ["--map", "id=Nr", "time=Datum", "account=Konto", "amount=Betrag"]

    done = casewright("backtest", "bank.rules.yaml", "a.csv", *mapping, "--until", "2024-03-01", cwd=tmp_path)

    seen, silent = map(json.loads, done.stdout.splitlines())
    assert seen == {
        "id": seen["id"],
        "type": "Seen",
        "time": "2024-02-13T10:00:00+01:00",
        "source": "7",
        "amount": 1234.5,
    }
    assert silent == {"id": silent["id"], "type": "Silent", "time": "2024-02-14T10:00:00+01:00", "account": "Åse"}
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.csv", "bank.rules.yaml"]


@pytest.mark.parametrize(
    ("until", "types"),
    [
        (None, ["Seen", "Seen"]),
        ("2024-01-01 10:00", ["Seen"]),
        ("2024-01-02T10:00", ["Seen", "Seen"]),
        ("2024-01-02T09:00:01Z", ["Seen", "Seen", "Silent"]),
        ("2023-01-01", []),
    ],
)
def test_the_clock_stops_at_the_last_event_or_where_it_is_told(run, until, types):
    result = run(HEADER + "1,2024-01-01 10:00,a,5\n2,2024-01-01 12:00,b,5\n", options=["--until", until] * bool(until))

    assert [event["type"] for event in result.events] == types


def test_files_of_any_order_and_format_are_merged_in_time_order(run, monkeypatch):
    monkeypatch.setattr(spool, "BLOCK_ENTRIES", 2)
    monkeypatch.setattr(spool, "RUN_BYTES", 1)
    shuffled = HEADER + "".join(f"s{hour},2024-01-01 0{hour}:00,a,5\n" for hour in (5, 1, 7, 3, 2))
    newest_first = HEADER + "n3,2024-01-01 06:00,a,5\nn2,2024-01-01 03:00,a,5\nn1,2024-01-01 03:00,a,5\n"
    mixed = """
        {"id": "v", "type": "Visit", "time": "2024-01-01T04:00", "account": "a", "place": "5, 1", "amount": "few"}
        {"id": "d", "type": "deposit", "time": "2024-01-01T00:00", "account": "a", "amount": "5.5"}"""

    result = run(shuffled, newest_first, mixed)

    assert result.sources == ["d", "s1", "s2", "s3", "n1", "n2", "v", "s5", "n3", "s7"]
    assert [event["amount"] for event in result.events if event["source"] in "dv"] == [5.5, "few"]


def test_rows_without_ids_count_once_across_files_and_each_within_one(run):
    row = "2024-01-01 10:00,a,5\n"

    result = run("time,account,amount\n" + row * 2, "time,account,amount\n" + row)

    assert (len(result.sources), result.exit_code) == (2, 0)


def test_bad_rows_and_failed_rules_are_reported_and_the_rest_runs(run):
    rows = ["1,2024-01-01,a,5", "2,2024-01-01,a,much", "3,2150-01-01,a,5", "1,2024-01-01,a,5", "1,2024-01-01,a,6"]

    result = run(HEADER + "\n".join([*rows, "4,2024-01-01,a,-1"]))

    assert [event["type"] for event in result.events] == ["Seen", "Seen"]
    assert result.exit_code == 1
    for words in ("0.txt: line 3, column amount", "line 4, column time", "line 6, column amount", "repeated: 1"):
        assert words in result.stderr
    assert "Counted failed on Deposit 4: the expression takes more than" in result.stderr


def test_a_derived_type_cannot_be_given_as_a_row(run):
    result = run('{"id": "1", "type": "Silent", "time": "2024-01-01", "account": "a"}')

    assert (result.events, result.exit_code) == ([], 1)
    assert "Silent is made by a rule" in result.stderr


def test_a_wrong_until_is_refused(run):
    result = run(HEADER, options=["--until", "soon"])

    assert result.exit_code == 2
    assert "such as 2024-05-31" in result.stderr


def test_a_solution_that_derives_nothing_is_refused(run, tmp_path):
    (tmp_path / "bank.rules.yaml").write_text(RULES.partition("rules:")[0])

    with pytest.raises(NotFound, match="derives no events"):
        run(HEADER)


def test_a_rule_scores_with_the_model_in_its_folder_and_fails_aloud_without_one(tmp_path):
    content = find_solution("reactive_fraud").files["reactive_fraud_model.zip"]
    model = read_model("risk.zip", content, 10**8)
    inputs = ", ".join(f"{name}: event.amount" for name in model.inputs)
    rule = f"  Risk: {{each: Deposit, emit: {{score: 'score(\"risk\", {{{inputs}}})'}}}}\n"
    (folder := tmp_path / "bank").mkdir()
    (folder / "bank.rules.yaml").write_text(RULES + rule)
    (tmp_path / "a.csv").write_text(HEADER + "1,2024-01-01,a,0\n2,2024-01-01,a,5\n")
    arguments = [str(folder), str(tmp_path / "a.csv")]

    without = CliRunner().invoke(backtest.command, arguments)
    (folder / "risk.zip").write_bytes(content)
    scored = CliRunner().invoke(backtest.command, arguments)

    assert (without.exit_code, scored.exit_code) == (1, 0)
    assert "Risk failed on Deposit 1: there is no model `risk`" in without.stderr
    expected = model.predict([dict.fromkeys(model.inputs, amount) for amount in (0, 5)])[model.score_column]
    events = map(json.loads, scored.stdout.splitlines())
    assert [event["score"] for event in events if event["type"] == "Risk"] == pytest.approx(list(expected))
    assert expected[0] != expected[1]
