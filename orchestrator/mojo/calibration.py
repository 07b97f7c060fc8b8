"""Calibration, which maps a two-class model's probabilities to the rates that were seen on other rows."""

import numpy as np

from orchestrator.mojo.archive import Archive, Damaged, Floats
from orchestrator.mojo.links import Finish, both_classes, logistic


def read_calibration(archive: Archive) -> Finish | None:
    if not archive.has("calib_method"):
        return None
    if archive.choice("calib_method", "calibration", ("platt", "isotonic")) == "platt":
        slope, intercept = archive.numbers("calib_glm_beta", 2)
        return lambda probabilities: both_classes(logistic(probabilities[0] * slope + intercept))
    raw, calibrated = _read_doubles(archive, "calib/thresholds_x"), _read_doubles(archive, "calib/thresholds_y")
    if len(raw) != len(calibrated) or (np.diff(raw) < 0).any():
        raise Damaged("the isotonic calibration is not a rising curve")
    return lambda probabilities: both_classes(np.interp(probabilities[1], raw, calibrated))


def _read_doubles(archive: Archive, name: str) -> Floats:
    blob = archive.blob(name)
    count = int.from_bytes(blob[:4], "big")
    if not count or len(blob) != 4 + 8 * count:
        raise Damaged(f"{name} has the wrong size")
    doubles = np.frombuffer(blob, ">f8", offset=4).astype(np.float64)
    if not np.isfinite(doubles).all():
        raise Damaged(f"{name} should hold finite numbers")
    return doubles
