"""Means with intervals by source, at a cost that does not grow with the number of sources."""

from collections.abc import Sequence

import numpy as np

from editharness.evaluation.intervals import Estimate, Scale, ratio_of_totals

MOST_UNITS = 400


def pooled(sources: Sequence[int]) -> list[int]:
    """Number the sources from 0. Many are dealt at random into pools, which stay independent."""
    names, members = np.unique(np.asarray(sources, int), return_inverse=True)
    if len(names) > MOST_UNITS:
        members = np.random.default_rng(0).permutation(len(names))[members] % MOST_UNITS
    return list(map(int, members))


def mean_of(values: Sequence[float], sources: Sequence[int], scale: Scale) -> Estimate | None:
    if not values:
        return None
    units = pooled(sources)
    return ratio_of_totals(np.bincount(units, values), np.bincount(units), scale)
