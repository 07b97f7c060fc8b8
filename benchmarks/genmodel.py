"""H2O's Java scorer, as the peer in benchmarks and the oracle in tests. Needs a JDK, to run `Genmodel.java`."""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal
from zipfile import ZipFile

import numpy as np
from numpy.typing import NDArray

from workers.training.cluster import find_java, h2o_jar


def score_with_genmodel(
    mojo: bytes, matrix: NDArray[np.float64], passes: int = 1, way: Literal["score0", "easy", "explain"] = "score0"
) -> tuple[NDArray[np.float64], float]:
    """Each row's answer, or its contributions, and the processor seconds of the fastest pass."""
    with TemporaryDirectory() as name, ZipFile(h2o_jar()) as jar:
        model, rows, predictions = Path(name, "model.zip"), Path(name, "rows"), Path(name, "predictions")
        model.write_bytes(mojo)
        matrix.astype(">f8").tofile(rows)
        library, driver = jar.extract("www/3/h2o-genmodel.jar", name), Path(__file__).with_name("Genmodel.java")
        arguments = [model, rows, predictions, str(passes), way]
        seconds = subprocess.check_output([find_java(), "-cp", library, driver, *map(str, arguments)])
        return np.fromfile(predictions, ">f8").reshape(len(matrix), -1).astype(np.float64), float(seconds)
