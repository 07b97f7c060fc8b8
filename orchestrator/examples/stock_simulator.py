"""A made-up stock market, and the feed reader that makes ticks of its raw quotes."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from decimal import Decimal
from math import exp, sin, tau
from random import Random
from typing import Any, NamedTuple

Sent = dict[str, Any]

EXCHANGES = {
    "NASDAQ": ("USA", {"name": "New York", "lat": 40.757, "lon": -73.986}),
    "FTSE": ("UK", {"name": "London", "lat": 51.515, "lon": -0.099}),
    "OSE": ("Norway", {"name": "Oslo", "lat": 59.909, "lon": 10.747}),
    "NSE": ("India", {"name": "Mumbai", "lat": 19.060, "lon": 72.860}),
}
SECTORS = ("Technology", "Energy", "Finance", "Health", "Shipping")
NAMED = ("AAPL", "ACME", "Fjordline Oil", "Monsoon Bank", "Harbour Health")


class Listing(NamedTuple):
    exchange: str
    sector: str


SYMBOLS = [*NAMED, *(f"S{number:03}" for number in range(len(NAMED), 100))]
LISTINGS = {
    symbol: Listing(list(EXCHANGES)[number % len(EXCHANGES)], SECTORS[max(number - 1, 0) % len(SECTORS)])
    for number, symbol in enumerate(SYMBOLS)
}


def read_quote(record: dict[str, Any]) -> Sent:
    """The feed reader `stock_ticks`. A stock that it does not know has only its symbol for a tag."""
    tick = {name: record[name] for name in ("time", "symbol", "price", "volume")} | {"type": "StockTick"}
    if (listing := LISTINGS.get(str(record["symbol"]).strip())) is None:
        return tick | {"tags": [record["symbol"]], "locations": []}
    country, place = EXCHANGES[listing.exchange]
    return tick | {"tags": [record["symbol"], listing.exchange, listing.sector, country], "locations": [place]}


def quote(random: Random, symbol: str, time: datetime) -> Sent:
    """The price follows from the time, so that a stream can go on where a history ends."""
    number, days = SYMBOLS.index(symbol), time.timestamp() / 86_400
    waves = sum(height * sin(tau * days / length + number) for length, height in ((190, 0.2), (17, 0.06), (1.3, 0.02)))
    price = (40 + 7 * number) * exp(waves + random.gauss(0, 0.003))
    return {"time": time, "symbol": symbol, "price": Decimal(f"{price:.2f}"), "volume": 10 * random.randint(1, 50)}


def tick(random: Random, time: datetime, symbol: str | None = None) -> Sent:
    symbol = symbol or random.choice(SYMBOLS[:10])
    return read_quote(quote(random, symbol, time)) | {"id": f"{symbol}-{time:%y%m%d%H%M%S%f}"}


def ticks(random: Random, start: datetime, rounds: int, every: timedelta, symbols: int = 100) -> Iterator[Sent]:
    """In each round, every symbol ticks once."""
    return (tick(random, start + n * every, symbol) for n in range(rounds) for symbol in SYMBOLS[:symbols])


def history(random: Random, now: datetime) -> list[Sent]:
    """A month of ten stocks, in time order."""
    return list(ticks(random, now - timedelta(days=30), 120, timedelta(hours=6), 10))
