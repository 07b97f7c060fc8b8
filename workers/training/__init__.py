"""Training with H2O, on a table (`job`) or on the log (`from_log`, `runs`). It needs the `train` extra.

Training on a table needs no Django, and the scheduler needs no numpy. So `train` is imported on first use.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from workers.training.job import train as train


def __getattr__(name: str) -> object:
    if name != "train":
        raise AttributeError(name)
    from workers.training.job import train

    return train
