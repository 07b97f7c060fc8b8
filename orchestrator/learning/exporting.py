"""A training set as Parquet, written by DuckDB."""

from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import numpy as np

from bpmn.errors import Rejection
from orchestrator.learning.labels import NEVER
from orchestrator.learning.sets import TrainingSet

CONFIG = {"autoinstall_known_extensions": False, "autoload_known_extensions": False, "threads": 1}
OWN = {
    "event_id": "id::VARCHAR",
    "event_time": "make_timestamptz(time_us)",
    "event_position": "position",
    "label": "outcome",
    "label_time": f"make_timestamptz(nullif(known_us, {NEVER}))",
    "sampling_weight": "weight",
}


def write_parquet(examples: TrainingSet, path: Path) -> None:
    """`path` is touched only on success."""
    events = examples.events
    arrays = {"id": events.ids.astype(object), "time_us": events.times_us, "position": events.positions}
    arrays |= {"outcome": events.outcomes, "known_us": events.known_us, "weight": events.weights}
    selected, levels = dict(OWN), {}
    for place, column in enumerate(examples.columns):
        name = column.name
        while name.lower() in map(str.lower, selected):  # DuckDB ignores letter case
            name += "_"
        arrays[f"c{place}"] = column.values  # it reads NaN as null
        selected[name] = f"$c{place}[c{place}::INTEGER + 1]" if column.levels else f"c{place}"
        if column.levels:
            levels[f"c{place}"] = list(column.levels)
    values = ", ".join(f'{value} AS "{name.replace(chr(34), chr(34) * 2)}"' for name, value in selected.items())
    try:
        with TemporaryDirectory(dir=path.parent) as folder, duckdb.connect(config=dict(CONFIG)) as connection:
            connection.register("examples", {name: np.ascontiguousarray(array) for name, array in arrays.items()})
            draft = Path(folder) / "set.parquet"
            copy = f"COPY (SELECT {values} FROM examples) TO $file (FORMAT parquet)"
            connection.execute(copy, {"file": str(draft), **levels})
            draft.replace(path)
    except (OSError, duckdb.IOException) as error:
        raise Rejection(f"cannot write {path}: {getattr(error, 'strerror', None) or error}") from None
