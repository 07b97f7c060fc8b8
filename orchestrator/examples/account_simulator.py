"""Simulated cash deposits and transfers abroad: ordinary accounts, and one for each suspicious pattern."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from random import Random
from typing import Any

ACCOUNTS, DAYS, THRESHOLD = 30, 30, 10_000

Sent = dict[str, Any]


def deposit(account: str, amount: int, time: datetime) -> Sent:
    return transfer(account, amount, time) | {"type": "CashDeposit", "customer_threshold": THRESHOLD}


def transfer(account: str, amount: int, time: datetime) -> Sent:
    id = f"{account}-{time:%y%m%d%H%M%S}"
    return {"type": "TransferAbroad", "id": id, "time": time, "account": account, "amount": amount}


def ordinary(random: Random, time: datetime, number: int | None = None) -> Sent:
    """An account either takes cash or sends money, and its deposits are all alike."""
    number = random.randrange(ACCOUNTS) if number is None else number
    account = f"A-{4100 + number}"
    if number % 3:
        return deposit(account, 200 + 50 * number, time)
    return transfer(account, 10 * random.randint(5, 90), time)


def large_deposits(random: Random, account: str, times: list[datetime]) -> list[Sent]:
    amounts = sorted((THRESHOLD + 100 * random.randint(1, 60) for _ in times), reverse=True)
    return [deposit(account, amount, time) for amount, time in zip(amounts, times, strict=True)]


def history(random: Random, now: datetime) -> list[Sent]:
    """In time order."""

    def ago(days: float) -> datetime:
        return now - timedelta(days, minutes=random.randrange(300))

    def suspicious() -> Iterator[Sent]:
        yield from large_deposits(random, "A-7301", [ago(7), ago(4), ago(1)])
        for days in range(22, 2, -2):
            yield deposit("A-7302", 6000 + 10 * days, ago(days))
            yield transfer("A-7302", 100 * random.randint(50, 59), ago(days - 1))
        yield deposit("A-7303", 2500, ago(23))
        # Its trend opens a case, which its large deposits then join.
        for days, amount in ((19, 3000), (16, 5500), (12, 8000), (8, 10_500), (5, 12_000), (2, 11_000)):
            yield deposit("A-7304", amount, ago(days))

    usual = [ordinary(random, ago(days), n) for n in range(ACCOUNTS) for days in range(n % 5, DAYS, 5)]
    return sorted([*usual, *suspicious()], key=lambda event: event["time"])
