"""How the values of a model's input, or its scores, are spread."""

from typing import TYPE_CHECKING

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from orchestrator.mojo.archive import Floats

if TYPE_CHECKING:
    from orchestrator.mojo.model import Model

BINS = 10
LEVELS_MAX = 20


class Profile(Struct, frozen=True):
    """A number is in the bin that begins at the last edge not above it. The first bin is for those below all.

    A category has a bin for each of `levels`, and a last for all others.
    """

    counts: list[int]
    missing: int
    edges: list[float] = []
    levels: list[str] = []


def level_names(model: "Model", input: str) -> tuple[str, ...]:
    return model.levels[input].names if input in model.levels else ()


def profile_of(values: Floats, names: tuple[str, ...] = ()) -> Profile:
    """With `names`, the values are positions among them."""
    known = values[np.isfinite(values)]
    if names:
        codes, counts = np.unique(known.astype(np.intp), return_counts=True)
        bins = Profile([], 0, levels=[names[code] for code in codes[np.argsort(-counts, kind="stable")][:LEVELS_MAX]])
    else:
        bins = Profile([], 0, edges=_edges(known))
    return Profile(counts_in(bins, values, names).tolist(), int(np.isnan(values).sum()), bins.edges, bins.levels)


def counts_in(bins: Profile, values: Floats, names: tuple[str, ...] = ()) -> NDArray[np.intp]:
    """Missing values are left out."""
    known = values[~np.isnan(values)]
    if not names:
        return np.bincount(np.searchsorted(bins.edges, known, side="right"), minlength=len(bins.edges) + 1)
    places = {level: at for at, level in enumerate(bins.levels)}
    by_code = np.array([places.get(name, len(places)) for name in names])
    return np.bincount(by_code[known.astype(np.intp)], minlength=len(places) + 1)


def _edges(values: Floats) -> list[float]:
    """Deciles. A value that fills one by itself, as 0 often does, gets a bin of its own."""
    if not len(values):
        return []
    cuts, times = np.unique(np.quantile(values, np.arange(BINS + 1) / BINS, method="lower"), return_counts=True)
    # No bins beyond the ends: a few rows there would weigh far too much.
    inner = cuts[(times > 1) | ((cuts > cuts[0]) & (cuts < cuts[-1]))]
    edges = np.unique([*inner, *np.nextafter(cuts[times > 1], np.inf)])
    return [float(edge) for edge in edges[np.isfinite(edges)]]
