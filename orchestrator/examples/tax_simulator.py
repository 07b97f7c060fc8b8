"""Simulated tax documents: carpenters' months, one builder's payroll and VAT, and employees' years."""

from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from random import Random
from typing import Any

CARPENTERS, MONTHS, EMPLOYEES = 8, 5, 3
YEARS = (2024, 2025)
EMPLOYERS = ("fjellbygg", "takmester", "vestvirke")
BUILDER = EMPLOYERS[0]
# A month is compared 20 days after its end.
DEADLINE = timedelta(days=21)

Sent = dict[str, Any]


def document(kind: str, party: str, at: datetime, **fields: object) -> Sent:
    return {"type": kind, "id": f"{party}-{at:%y%m%d%H%M%S}", "time": at, "party": party, **fields}


def month_before(day: date) -> date:
    return (day.replace(day=1) - timedelta(1)).replace(day=1)


def yearly(random: Random, party: str, year: int, at: datetime) -> list[Sent]:
    """Each employer's statement, and then the return, which now and then leaves a job out or deducts too much."""
    jobs = {employer: 1000 * random.randint(40, 400) for employer in random.sample(EMPLOYERS, random.randint(1, 3))}
    statements = [
        document("IncomeStatement", party, at, year=year, employer=employer, wages=wages, withheld=wages // 4)
        | {"id": f"{party}-{year}-{employer}"}
        for employer, wages in jobs.items()
    ]
    declared = sum(jobs.values()) - (min(jobs.values()) if random.random() < 0.2 else 0)
    filed = document("TaxReturn", party, at, year=year, wages=declared, deductions=1000 * random.randint(0, 70))
    return [*statements, filed | {"id": f"{party}-{year}"}]


def history(random: Random, now: datetime, low_earner: str) -> list[Sent]:
    """In time order. The low earner's last three months are low, and the deadline of the third has just passed."""
    months = [month_before((now - DEADLINE).date())]
    while len(months) < MONTHS:
        months.insert(0, month_before(months[0]))
    carpenters = [low_earner, *(f"carpenter-{number}" for number in range(1, CARPENTERS))]

    def filed(month: date, day: int) -> datetime:
        following = (month + timedelta(31)).replace(day=day)
        return datetime.combine(following, time(random.randint(8, 16), random.randrange(60)), now.tzinfo)

    def documents() -> Iterator[Sent]:
        for party in (*carpenters, BUILDER):
            trade = "builder" if party == BUILDER else "carpenter"
            yield document("Party", party, filed(months[0], 1), trade=trade, city="Oslo")
        for month in months:
            for party in carpenters:
                share = 0.6 if party == low_earner and month in months[-3:] else 1
                revenue = 100 * int(share * random.randint(900, 1100))
                yield document(
                    "RevenueReport", party, filed(month, random.randint(2, 15)), month=month, revenue=revenue
                )
            turnover = 1000 * random.randint(180, 220) * (1 if month in months[1:] else 3)
            yield document("PayrollReport", BUILDER, filed(month, 5), month=month, wages=400_000)
            yield document("VatReturn", BUILDER, filed(month, 10), month=month, turnover=turnover)
        # A correction, which withdraws one of the builder's four findings.
        yield document("VatReturn", BUILDER, filed(months[-1], 18), month=months[1], turnover=620_000)
        for party in (low_earner, *(f"employee-{number}" for number in range(1, EMPLOYEES))):
            for year in YEARS:
                yield from yearly(random, party, year, now)

    return sorted(documents(), key=lambda sent: sent["time"])
