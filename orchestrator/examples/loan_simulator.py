"""Made-up answers to the loan example's application form."""

from random import Random
from typing import Any

FIRST_NAMES = ("Amira", "Jonas", "Mei", "Tomás", "Ingrid", "Kofi", "Priya", "Luca", "Hanna", "Emre")
LAST_NAMES = ("Berger", "Novak", "Okafor", "Lindqvist", "Moreau", "Tanaka", "Weiss", "Costa", "Demir", "Walsh")
EMPLOYERS = ("Riverside Clinic", "Alder Logistics", "Town Library")
PURPOSES = {"Car": (9, 34), "Home improvement": (15, 60), "Education": (4, 18), "Other": (2, 9)}  # in thousands


def application(random: Random) -> dict[str, Any]:
    first, last, purpose = random.choice(FIRST_NAMES), random.choice(LAST_NAMES), random.choice(list(PURPOSES))
    applicant = {
        "name": f"{first} {last}",
        "born": f"{random.randint(1962, 2000)}-{random.randint(1, 12):02}-{random.randint(1, 28):02}",
        "email": f"{last.lower()}@example.com",
        "employment": random.choice(["Employed", "Employed", "Self-employed"]),
        "employer": random.choice(EMPLOYERS),
        "income": 500 * random.randint(60, 130),
    }
    loan = {
        "amount": 1000 * random.randint(*PURPOSES[purpose]),
        "months": 12 * random.randint(3, 7),
        "purpose": purpose,
    }
    debts = [{"lender": "Car dealer", "monthly": 10 * random.randint(12, 45)} for _ in range(random.randrange(2))]
    return {"applicant": applicant, "loan": loan, "debts": debts, "consent": True}
