"""The workload for rules: card payments, with a count and a sum over 1, 7 and 30 days, and one pattern."""

import csv
import random
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

START = datetime(2024, 1, 1)  # noqa: DTZ001
PAYMENTS_PER_CARD, DAYS = 100, 90
COLUMNS = ("id", "time", "card", "amount")

# All six values are computed and compared for each payment, but for the few in which an earlier one is too high.
RULES = b"""
events:
  Payment: {fields: {card: string, amount: number}}
windows:
  day:   {of: Payment, by: card, last: P1D}
  week:  {of: Payment, by: card, last: P7D}
  month: {of: Payment, by: card, last: P30D}
  hour:  {of: Payment, by: card, last: PT1H}
rules:
  HeavyUse:
    each: Payment
    when: >
      count(day) >= 8 or sum(day.amount) > 1200 or count(week) >= 20 or sum(week.amount) > 2000
      or count(month) >= 55 or sum(month.amount) > 4200
    once: {by: card, per: P1D}
    emit: {card: event.card, total: sum(month.amount)}
  SmallThenLarge:
    each: Payment
    when: event.amount > 200 and count(hour[amount < 5]) > 0
    emit: {card: event.card, amount: event.amount}
"""


def payments(count: int, cards: int = 0, days: int = DAYS) -> Iterator[dict[str, Any]]:
    """As text, in time order. No two have the same time, as Flink would let the first see the second."""
    chance = random.Random(1)
    cards = cards or count // PAYMENTS_PER_CARD
    step = timedelta(milliseconds=days * 86_400_000 // count)
    for number in range(count):
        yield {
            "type": "Payment",
            "id": f"p{number}",
            "time": (START + number * step).isoformat(" ", "milliseconds"),
            "card": f"c{number if cards == count else chance.randrange(cards)}",
            "amount": f"{chance.expovariate(1 / 60):.2f}",
        }


def write_csv(path: Path, events: Iterable[dict[str, Any]]) -> Path:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, COLUMNS, extrasaction="ignore", lineterminator="\n")
        writer.writeheader()
        writer.writerows(events)
    return path
