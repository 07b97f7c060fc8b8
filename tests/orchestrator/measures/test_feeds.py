"""Raw records and typed tags, from a file, HTTP and Kafka."""

import json

import pytest
from click.testing import CliRunner

from orchestrator.measures import feeds, periods
from orchestrator.measures.finding import find_measure
from orchestrator.people.accounts import ensure_user, issue_token
from orchestrator.streams import set_aside
from orchestrator.streams.receiving import receive
from tests.support.measures import START, deploy, labels, read
from tests.support.records import record
from webapp.commands import ingest
from workers.rig import running_rig

RAW = {"at": "2024-03-01T10:00", "ticker": "AAPL", "bid": "1.5", "ask": "2.5"}


def both_sides(raw):
    for side in ("bid", "ask") if raw["ticker"] != "TEST" else ():
        yield {"type": "Tick", "time": raw["at"], "tags": [raw["ticker"], side], "price": raw[side]}


@pytest.fixture
def market(sqlite, monkeypatch):
    monkeypatch.setattr(feeds, "registries", [lambda: {"quotes": both_sides}])
    monkeypatch.setattr(ingest.logging, "disable", lambda _: None)
    with running_rig() as rig:
        deploy(rig, "consume: {quotes: {event: Tick, reader: quotes}}")
        yield rig


def load(tmp_path, text, *options):
    (file := tmp_path / "ticks.csv").write_text(text)
    return CliRunner().invoke(ingest.command, [str(file), "--wait", *options])


def test_a_cell_holds_tags_and_places_as_text_or_as_json(market, tmp_path):
    done = load(
        tmp_path,
        f"""time,tags,price,locations
{START},"Apple, Tech",1,Oslo; Bergen
{START},tech|aapl,2,"59.9, 10.7"
{START},"[""Tech"", ""Apple""]",3,"[{{""name"": ""Oslo"", ""lat"": 59.9, ""lon"": 10.7}}]"
{START},Apple,4,
{START},a;b;c;d;e;f;g;h;i,5,
""",
    )

    assert "line 6" in done.output and "9 tags are more than 8" in done.output
    assert (read("tech, apple").whole.count, read("apple").whole.count) == (3, 4)
    assert labels(place="bergen") == labels(near="59.9,10.7") == ["Apple", "Tech", "Apple, Tech"]
    assert labels(place="59.9") == []


def test_a_file_goes_through_a_reader_once_with_equal_rows_kept_apart(market, tmp_path):
    row = ",".join(RAW.values())
    text = f"at,ticker,bid,ask\n{row}\n{row}\n{row.replace('AAPL', 'TEST')}\n{row.replace('2.5', 'high')}\n"

    first, again = load(tmp_path, text, "--reader", "quotes"), load(tmp_path, text, "--reader", "quotes")

    assert "line 5" in first.output and "price: must be a number" in first.output
    assert "logged: 0, already there: 5, refused: 1" in again.output
    assert (read("apple, bid").whole.count, read("apple, ask").whole.count) == (3, 2)


def test_posted_records_go_through_a_reader_and_a_failure_leaves_the_others(market, client):
    client.defaults["HTTP_AUTHORIZATION"] = f"Bearer {issue_token(ensure_user('feed', ['service']))}"

    for _ in range(2):
        answer = client.post("/api/feeds/quotes", [RAW, {"ticker": "AAPL"}, 7], "application/json")
    market.settle()

    assert "the feed reader quotes failed: KeyError: 'at'" in answer.content.decode()
    assert read("apple").whole.figures["price"]["sum"] == 4
    assert "did you mean `quotes`" in client.post("/api/feeds/quote", RAW, "application/json").json()["error"]


def test_kafka_records_go_through_a_reader_and_a_failure_is_set_aside(market):
    records = [record("quotes", RAW), record("quotes", {"ticker": "AAPL"})]

    receive(records + records)
    market.settle()

    assert read("apple").whole.figures["price"]["sum"] == 4
    assert [row.reason for row in set_aside.waiting()] == ["the feed reader quotes failed: KeyError: 'at'"]


def test_a_reader_gives_the_same_events_after_a_spreadsheet_has_saved_the_file(market, tmp_path):
    load(tmp_path, "at,ticker,bid,ask\n2024-03-13T10:00,AAPL,1500,2.50\n", "--reader", "quotes")

    again = load(tmp_path, "At;Ticker;Bid;Ask\n13.03.2024 10:00;AAPL;1.500;2,5\n", "--reader", "quotes")
    unclear = load(tmp_path, "at;ticker;bid;ask\n13.03.2024 10:00;AAPL;1.500;2\n", "--reader", "quotes")

    assert "logged: 0, already there: 2, refused: 0" in again.output
    assert "--decimal-comma" in str(unclear.exception)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.xml", f'<Tick time="{START}" price="1"><tags>Apple, 7203</tags></Tick>'),
        ("a.JSON", f'{{"count": 1,\n"items": [{{"time": "{START}", "price": 1, "tags": "Apple, 7203"}}]}}'),
        ("a.txt", f'\ufeff[\n{{"time": "{START}", "price": 1,\n"tags": ["Apple", 7203]}}]'),
        ("a.csv", f"time,price,tags\n{START},1,7203"),
    ],
)
def test_tags_are_found_in_any_kind_of_file(market, tmp_path, name, text):
    (tmp_path / name).write_text(text)

    CliRunner().invoke(ingest.command, [str(tmp_path / name), "--wait"], catch_exceptions=False)

    assert read("7203").whole.count == 1


def test_a_body_may_begin_with_a_byte_order_mark(market, client):
    client.defaults["HTTP_AUTHORIZATION"] = f"Bearer {issue_token(ensure_user('feed', ['service']))}"

    answer = client.post("/api/feeds/quotes", json.dumps(RAW).encode("utf-8-sig"), "application/json")

    assert len(answer.json()["events"]) == 2


def test_an_export_has_times_that_a_spreadsheet_reads(market, tmp_path):
    deploy(market, zone="Europe/Oslo")
    load(tmp_path, "time,price,tags\n2024-03-01T10:00+02:00,1,Apple")
    live = find_measure("market", "ticks")

    _, row = periods.as_table(live, read("apple", every="minute"))

    assert row[1:3] == ["2024-03-01 09:00:00", "2024-03-01 08:00:00"]
