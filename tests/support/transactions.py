def transaction(id, amount=40, **changes):
    fields = {"card": "C1", "terminal": "T1", "amount": amount}
    return {"id": id, "type": "CardTransaction", "time": "2027-01-04T10:00:00Z"} | fields | changes


def usual_then_fraud():
    """A card that spends about 40 a day for a month, and then 950."""
    usual = [transaction(f"usual-{day}", 35 + day % 10, time=f"2026-12-{day:02}T12:00:00Z") for day in range(1, 32)]
    return [*usual, transaction("fraud", 950)]
