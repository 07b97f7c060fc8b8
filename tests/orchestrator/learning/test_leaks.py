import numpy as np
import pytest

from orchestrator.learning.columns import Column
from orchestrator.learning.leaks import leaks_in

RANDOM = np.random.default_rng(1)
FRAUD = RANDOM.random(3000) < 0.05
NOISE = RANDOM.random(3000)


@pytest.mark.parametrize(
    ("values", "how"),
    [
        (np.where(FRAUD, np.ceil(NOISE * 3), 0), "whether it is 0 "),
        (np.where(FRAUD, NOISE, np.nan), "whether it is missing"),
        (np.where(np.arange(3000) == 7, ~FRAUD, FRAUD), "whether it is"),
        (NOISE - FRAUD, "whether it is above"),
        (np.floor(NOISE * 3) * 2 + FRAUD, "each of its values"),
    ],
)
def test_a_column_that_gives_the_label_away_is_found(values, how):
    [leak] = leaks_in([Column("x", values * 1.0, None)], FRAUD)
    assert how in leak.how


def test_strong_features_and_ids_are_no_leak():
    ids = Column("id", np.arange(3000.0), tuple(map(str, range(3000))))
    columns = [ids, Column("amount", NOISE + 0.8 * FRAUD, None), Column("run", FRAUD * (NOISE < 0.9) * 1.0, None)]
    assert not list(leaks_in(columns, FRAUD))
