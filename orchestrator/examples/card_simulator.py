"""Made-up card transactions, with four kinds of fraud among them. The same arguments give the same transactions.

A card has a usual amount, a pace and a few terminals that it favours. Fraud comes as a spree (a stolen card, emptied
within hours), a leak (a copied card, milked for days), a rogue terminal (ordinary-looking charges, for weeks), or a
single big purchase.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from random import Random
from typing import Any, NamedTuple

HOUR_S = 3600
DAY_S = 24 * HOUR_S

# The chance that each begins, for one card or terminal on one day.
SPREE_CHANCE = 0.0004
LEAK_CHANCE = 0.0008
BIG_PURCHASE_CHANCE = 0.002
ROGUE_CHANCE = 0.0002
# Frauds also begin before the first day, so that it is a day like any other.
LEAD_IN_DAYS = 30


@dataclass(frozen=True)
class Card:
    number: int
    usual_amount: float
    steadiness: float  # the shape of its amounts' gamma distribution
    purchases_a_day: float
    terminals: list[int]


class Purchase(NamedTuple):
    second: int  # of its day
    card: int
    terminal: int
    amount: float
    is_fraud: bool


def simulate(
    seed: int, cards: int, terminals: int, start: datetime, days: float
) -> Iterator[tuple[dict[str, Any], bool]]:
    """Each CardTransaction and whether it is a fraud, in time order. A card makes about two a day."""
    town = Town(Random(seed), cards, terminals)
    first_midnight, end = start.replace(hour=0, minute=0, second=0, microsecond=0), start + timedelta(days=days)
    # Runs that begin at different times can share a log.
    run, count = f"{seed}-{int(start.timestamp()):x}", 0
    for day in range((end - first_midnight).days + 1):
        for second, card, terminal, amount, is_fraud in town.purchases(day):
            time = first_midnight + timedelta(day, second)
            if start <= time < end:
                count += 1
                fields = {
                    "card": f"C{card:05}",
                    "terminal": f"T{terminal:05}",
                    "amount": Decimal(f"{amount + 0.01:.2f}"),
                }
                yield {"id": f"{run}-{count}", "type": "CardTransaction", "time": time, **fields}, is_fraud


class Town:
    def __init__(self, random: Random, cards: int, terminals: int) -> None:
        self.random, self.terminals = random, terminals
        self.cards = [self.new_card(number) for number in range(cards)]
        # The last day of each leak by its card, and of each rogue terminal.
        self.leaks: dict[int, int] = {}
        self.rogues: dict[int, int] = {}
        for day in range(-LEAD_IN_DAYS, 0):
            self.begin_frauds(day)

    def new_card(self, number: int) -> Card:
        random = self.random
        home = random.randrange(self.terminals)
        return Card(
            number,
            usual_amount=random.triangular(4, 120, 30),
            steadiness=random.uniform(4, 14),
            purchases_a_day=0.1 + random.gammavariate(2, 0.95),
            terminals=[(home + random.randrange(60)) % self.terminals for _ in range(12)],
        )

    def begin_frauds(self, day: int) -> None:
        for card in self.some(len(self.cards), LEAK_CHANCE):
            self.leaks[card] = day + self.random.randint(3, 18)
        for terminal in self.some(self.terminals, ROGUE_CHANCE):
            self.rogues[terminal] = day + self.random.randint(10, LEAD_IN_DAYS)

    def purchases(self, day: int) -> list[Purchase]:
        self.begin_frauds(day)
        made = [self.own(card, day) for card in self.cards for _ in self.arrivals(card.purchases_a_day)]
        for number, last_day in self.leaks.items():
            if day <= last_day:
                made += [self.theft(self.cards[number], self.daytime()) for _ in self.arrivals(0.8)]
        for number in self.some(len(self.cards), SPREE_CHANCE):
            begins = self.random.randrange(DAY_S - 3 * HOUR_S)
            seconds = [begins + self.random.randrange(3 * HOUR_S) for _ in range(self.random.randint(2, 6))]
            made += [self.theft(self.cards[number], second) for second in seconds]
        for number in self.some(len(self.cards), BIG_PURCHASE_CHANCE):
            amount = 150 + self.random.expovariate(1 / 200)
            made.append(Purchase(self.daytime(), number, self.anywhere(), amount, is_fraud=True))
        return sorted(made)

    def own(self, card: Card, day: int) -> Purchase:
        random = self.random
        terminal = random.choice(card.terminals) if random.random() < 0.9 else self.anywhere()
        amount = card.usual_amount * random.gammavariate(card.steadiness, 1 / card.steadiness)
        if random.random() < 0.15:  # a coffee, a ticket
            amount *= random.random()
        is_fraud = self.rogues.get(terminal, -1) >= day and random.random() < 0.9
        return Purchase(self.daytime(), card.number, terminal, amount, is_fraud)

    def theft(self, card: Card, second: int) -> Purchase:
        amount = card.usual_amount * self.random.lognormvariate(1.5, 0.5)
        return Purchase(second, card.number, self.anywhere(), amount, is_fraud=True)

    def anywhere(self) -> int:
        return self.random.randrange(self.terminals)

    def daytime(self) -> int:
        return int(self.random.gauss(14 * HOUR_S, 4.5 * HOUR_S)) % DAY_S

    def some(self, count: int, chance: float) -> list[int]:
        return [self.random.randrange(count) for _ in self.arrivals(count * chance)]

    def arrivals(self, expected: float) -> range:
        """As many as a Poisson process brings."""
        count, elapsed = 0, self.random.expovariate(1)
        while elapsed < expected:
            count, elapsed = count + 1, elapsed + self.random.expovariate(1)
        return range(count)
