"""Raw records and typed tags, from a file, HTTP and Kafka."""

import pytest
from click.testing import CliRunner

from orchestrator.measures import feeds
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
