"""Made-up transactions for `reactive_fraud`: a time, 28 anonymous components and an amount.

They have the columns of the well-known ULB data, and nothing else of it. A model that learns them shows the flow at
work, and is of no use on real transactions.
"""

from random import Random

COMPONENTS = [f"v{number}" for number in range(1, 29)]
FEATURES = ["time", *COMPONENTS, "amount"]
FRAUD_SHARE = 0.03

# Like principal components, each varies less than the one before.
SPREADS = {name: 2 * 0.93**index for index, name in enumerate(COMPONENTS)}
# For each kind of fraud, how many spreads it moves some components by.
FRAUDS = [{"v1": -2.5, "v5": 2, "v9": -3, "v13": 2.5}, {"v2": 2.5, "v6": -3, "v9": -2, "v20": 2.5}]


def simulated(id: str) -> tuple[dict[str, str], bool]:
    """The features as text, and whether it is a fraud. The same id gives the same transaction."""
    random = Random(id)
    is_fraud = random.random() < FRAUD_SHARE
    shifts = random.choice(FRAUDS) if is_fraud else {}
    components = {name: f"{random.gauss(shifts.get(name, 0), 1) * spread:.4f}" for name, spread in SPREADS.items()}
    amount = random.lognormvariate(4 if is_fraud else 3.2, 1.3)
    return {"time": str(random.randrange(2 * 86_400)), **components, "amount": f"{amount:.2f}"}, is_fraud
