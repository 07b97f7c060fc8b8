"""One H2O cluster for the whole test run: it trains the models, and its own predictions are the oracle."""

import atexit
import csv
import io
import warnings
from contextlib import ExitStack
from functools import cache
from importlib.util import find_spec

from orchestrator.mojo import read_model
from orchestrator.tables import open_table
from tests.support.programs import missing, require_program
from workers.training.algorithms import make_estimator
from workers.training.cluster import running_cluster
from workers.training.dataset import read_dataset
from workers.training.fitting import fit


def require_h2o():
    require_program("java")
    if find_spec("h2o") is None:
        missing("the train extra is not installed")


@cache
def start_cluster():
    require_h2o()
    stack = ExitStack()
    stack.enter_context(running_cluster())
    atexit.register(stack.close)


def write_table(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return path


def trained(table, target, algorithm="gbm", ignore=(), **parameters):
    """H2O's model, our reading of its MOJO, and the held-out metrics."""
    start_cluster()
    dataset = read_dataset(open_table(table), target, ignore=ignore)
    estimator = make_estimator(algorithm, parameters, dataset, seed=1)
    mojo, metrics = fit(estimator, dataset)
    return estimator, read_model("model.zip", mojo), metrics


def predicted_by_h2o(estimator, model, rows, folder):
    """The columns that the cluster gives, in the form of `Model.predict`."""
    import h2o

    file = write_table(folder / "scored.csv", [{name: row[name] for name in model.inputs} for row in rows])
    types = ["enum" if name in model.levels else "numeric" for name in model.inputs]
    with warnings.catch_warnings(action="ignore"):  # about the unseen levels
        frame = estimator.predict(h2o.import_file(str(file), header=1, sep=",", col_types=types))
    predicted = list(csv.DictReader(io.StringIO(frame.get_frame_data())))
    kinds = {name: str if name == "predict" and model.classes else float for name in frame.names}
    return {name: [kind(row[name]) if row[name] else None for row in predicted] for name, kind in kinds.items()}
