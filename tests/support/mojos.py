"""Small MOJOs written by hand, for tests that need a model but no Java."""

import struct
from io import BytesIO
from zipfile import ZipFile

MISSING_ALONE, MISSING_LEFT, MISSING_RIGHT = 1, 2, 3


def split(column, test, left, right, missing=MISSING_LEFT):
    """`test` is a threshold, or the set of levels that go right. A child is a split or a leaf's value."""
    flags, test_bytes = 0, b""
    if isinstance(test, set):
        first, count = min(test), max(test) - min(test) + 1
        bits = sum(1 << (level - first) for level in test).to_bytes((count + 7) // 8, "little")
        flags, test_bytes = 12, struct.pack("<HI", first, count) + bits
    elif missing != MISSING_ALONE:
        test_bytes = struct.pack("<f", test)
    if isinstance(left, bytes):
        flags, left = flags | 0x03, struct.pack("<I", len(left)) + left
    else:
        flags, left = flags | 0x30, struct.pack("<f", left)
    if not isinstance(right, bytes):
        flags, right = flags | 0xC0, struct.pack("<f", right)
    return struct.pack("<BHB", flags, column, missing) + test_bytes + left + right


def mojo_files(inputs, trees=(), classes=None, **settings):
    """A GBM, unless the settings say otherwise. `inputs` gives each its levels, or None for a number."""
    columns = {**inputs, "target": classes}
    domains = {position: levels for position, levels in enumerate(columns.values()) if levels}
    info = {
        "mojo_version": "1.40",
        "algo": "gbm",
        "category": "Binomial" if classes else "Regression",
        "distribution": "bernoulli" if classes else "gaussian",
        "n_features": len(inputs),
        "n_columns": len(columns),
        "n_classes": len(classes) if classes else 1,
        "n_trees": len(trees),
        "n_trees_per_class": 1,
        "default_threshold": 0.5,
        "init_f": 0,
        **settings,
    }
    lines = ["[info]", *(f"{key} = {value}" for key, value in info.items()), "[columns]", *columns, "[domains]"]
    lines += [f"{position}: {len(levels)} d{position:03}.txt" for position, levels in domains.items()]
    return {
        "model.ini": "\n".join(lines).encode(),
        **{f"domains/d{position:03}.txt": "\n".join(levels).encode() for position, levels in domains.items()},
        **{f"trees/t00_{number:03}.bin": tree for number, tree in enumerate(trees)},
    }


def zipped(files, compression=0):
    content = BytesIO()
    with ZipFile(content, "w", compression) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def payments_files(classes=("0", "1"), **settings):
    """The log odds: -2 under an amount of 100, else 1; plus 0.5 on the web."""
    trees = [split(0, 100, -2, 1), split(1, {2}, 0, 0.5)]
    return mojo_files({"amount": None, "channel": ["atm", "shop", "web"]}, trees, classes, **settings)


def linear_files(**settings):
    """10 + 2 * amount, plus 1 in a shop or 3 on the web. Missing values stand for an amount of 5, in a shop."""
    glm = {"algo": "glm", "mojo_version": "1.00", "family": "gaussian", "link": "identity", "mean_imputation": "true"}
    glm |= {"cats": 1, "nums": 1, "cat_offsets": [0, 2], "beta": [1, 3, 2, 10], "cat_modes": [1], "num_means": [5]}
    return mojo_files({"channel": ["atm", "shop", "web"], "amount": None}, **glm | settings)
