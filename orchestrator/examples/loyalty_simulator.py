"""Simulated customers of a shop with a loyalty scheme."""

from datetime import datetime, timedelta
from random import Random
from typing import Any

CUSTOMERS, DAYS, PURCHASES = 20, 35, 200
SHOPS = {"Oslo": (59.92, 10.76), "Bergen": (60.39, 5.33), "Stockholm": (59.34, 18.06)}
CITIES = list(SHOPS)

Sent = dict[str, Any]


def registrations(now: datetime) -> list[Sent]:
    return [
        {
            "type": "Registration",
            "id": f"joined-{number}",
            "time": now - timedelta(DAYS + 1),
            "customer": f"K-{200 + number}",
            "first_name": "Customer",
            "last_name": str(200 + number),
            "dob": f"{1960 + 2 * number}-03-01",
            "address": {"city": CITIES[number % len(CITIES)]},
        }
        for number in range(CUSTOMERS)
    ]


def purchase(random: Random, time: datetime) -> Sent:
    """The first customers shop most often."""
    customer = f"K-{200 + int(CUSTOMERS * random.random() ** 2)}"
    lat, lon = SHOPS[random.choice(CITIES)]
    return {
        "type": "Purchase",
        "id": f"{customer}-{time:%y%m%d%H%M%S}",
        "time": time,
        "customer": customer,
        "items": [{"amount": random.randint(3, 40)} for _ in range(random.randint(1, 5))],
        "location": {"lat": lat, "lon": lon},
    }


def history(random: Random, now: datetime) -> list[Sent]:
    """In time order. Of the cards that are sent, two are never activated."""
    events = [purchase(random, now - timedelta(DAYS) * number / PURCHASES) for number in range(1, PURCHASES)]
    for number in range(6):
        sent = {"type": "CardSent", "id": f"sent-{number}", "card": f"L-{900 + number}"}
        events.append(sent | {"time": now - timedelta(8 + number)})
        if number > 1:
            events.append(sent | {"type": "CardActivated", "time": now - timedelta(5 + number)})
    return sorted(events, key=lambda event: event["time"])
