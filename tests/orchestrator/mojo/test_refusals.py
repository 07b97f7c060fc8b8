import json
import random
import re
import struct
from zipfile import ZIP_BZIP2, ZIP_DEFLATED

import pytest

from bpmn.errors import InvalidFiles
from orchestrator.mojo import is_model, read_model
from tests.support.mojos import MISSING_ALONE, linear_files, mojo_files, payments_files, split, zipped


def details(**parameters):
    listed = [{"name": name, "actual_value": value} for name, value in parameters.items()]
    return {"experimental/modelDetails.json": json.dumps({"parameters": listed})}


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (payments_files(algo="deeplearning"), "algorithm 'deeplearning' is not supported"),
        (payments_files(mojo_version="1.50"), "version 1.50"),
        (payments_files(mojo_version="1.10"), "version 1.10"),
        (payments_files(distribution="custom"), "distribution 'custom'"),
        (payments_files(link_function="oprobit"), "link 'oprobit'"),
        (payments_files(endianness="BIG_ENDIAN"), "byte order"),
        (payments_files(calib_method="beta"), "calibration 'beta'"),
        (payments_files(_genmodel_encoding="Eigen"), "encoding 'Eigen'"),
        (payments_files() | details(categorical_encoding="Binary"), "encoding 'Binary'"),
        (payments_files() | details(offset_column={"column_name": "exposure"}), "offset column"),
        (payments_files(("other", "predict")), "name of another output column"),
        (linear_files(nums=2), "interactions"),
        (linear_files(beta=[1, 2]), "beta should hold 4"),
        (payments_files(n_trees=10**12), "has 2 trees"),
        (payments_files(init_f="NaN"), "init_f"),
        (mojo_files({"x": None}, [split(1, 0, 1, 2)]), "t00_000.bin is not a valid tree"),
        (mojo_files({"x": None}, [split(0, 0, 1, 2)[:-1]]), "t00_000.bin is not a valid tree"),
        ({"process.bpmn": b""}, "no model.ini"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_the_file_and_the_cause(files, cause):
    with pytest.raises(InvalidFiles, match=f"^risk.zip: .*{re.escape(cause)}"):
        read_model("risk.zip", zipped(files))


def test_a_model_that_unpacks_past_the_limit_is_refused():
    content = zipped(payments_files() | {"padding": bytes(2_000_000)}, ZIP_DEFLATED)
    with pytest.raises(InvalidFiles, match="limit of 1,000,000"):
        read_model("risk.zip", content, unpacked_bytes_max=1_000_000)


def test_a_compression_method_whose_output_cannot_be_bounded_is_refused():
    with pytest.raises(InvalidFiles, match="compression method"):
        read_model("risk.zip", zipped(payments_files(), ZIP_BZIP2))


def test_a_model_is_told_from_other_files():
    assert is_model(zipped(payments_files(algo="xgboost")))
    assert not is_model(zipped({"solution/process.bpmn": b""}))
    assert not is_model(b"PK\x03\x04 and no more")


def test_a_very_deep_tree_needs_no_recursion():
    tree = 0.5
    for threshold in range(5000, 0, -1):
        tree = split(0, threshold, threshold, tree)
    model = read_model("deep.zip", zipped(mojo_files({"x": None}, [tree])))
    assert model.predict([{"x": 41.5}, {"x": 9000}]) == {"predict": [42, 0.5]}


def corrupted(data, rng):
    start = rng.randrange(len(data))
    insert = rng.choice([b"", rng.randbytes(1), rng.randbytes(4), b"\xff\xff", b"0", b"9", b"-", b"e99", b"\n"])
    return data[:start] + insert + data[start + rng.choice([0, len(insert), len(insert), len(data)]) :]


def test_a_corrupted_model_is_refused_or_scores_within_its_own_arrays():
    from orchestrator.mojo import kernel

    tree = split(0, 1, split(1, {3, 40}, 1, split(0, None, 2, 3, MISSING_ALONE)), split(1, {0}, 4, 5))
    curve = struct.pack(">i2d", 2, 0, 1)
    forest = mojo_files({"amount": None, "channel": list(map(str, range(50)))}, [tree], "ny", calib_method="isotonic")
    originals = [forest | {"calib/thresholds_x": curve, "calib/thresholds_y": curve}, linear_files()]
    rng, scored = random.Random(1), 0
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(kernel, "add_leaves", kernel.add_leaves.py_func)  # uncompiled, a stray index raises
        for _ in range(3000):
            files = rng.choice(originals)
            name = rng.choice([*files, None])
            content = zipped(files | {name: corrupted(files[name], rng)}) if name else zipped(files, ZIP_DEFLATED)
            try:
                model = read_model("model.zip", content if name else corrupted(content, rng))
            except InvalidFiles:
                continue
            rows = [dict.fromkeys(model.inputs, value) for value in (None, 0, 3, 40, 1e300)]
            assert len(model.predict(rows)["predict"]) == len(rows)
            scored += 1
    assert 100 < scored < 2000
