"""95% intervals and paired tests whose unit is the source, since tasks that share one are not independent."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel, ConfigDict
from scipy.special import ndtri, stdtrit

Floats: TypeAlias = NDArray[np.float64]
Scale: TypeAlias = Literal[
    "share", "share difference", "correlation", "correlation difference", "score", "score difference"
]
# From a matrix of weights, one row for each resample and one column for each item, to a value for each row.
Statistic: TypeAlias = Callable[[Floats], Floats]

RESAMPLES = 4096
_CELLS_AT_ONCE = 1_000_000
_Z = float(ndtri(0.975))
_RANGES = {
    "share": (0.0, 1.0),
    "share difference": (-1.0, 1.0),
    "correlation": (-1.0, 1.0),
    "correlation difference": (-2.0, 2.0),
    "score": (1.0, 5.0),
    "score difference": (-4.0, 4.0),
}


class Estimate(BaseModel):
    """A figure and its 95% interval, from `n` items. With one source, the interval is the whole scale."""

    model_config = ConfigDict(frozen=True)

    value: float
    low: float
    high: float
    n: int
    scale: Scale = "share"

    @property
    def brief(self) -> str:
        """Without its interval."""
        return self._show(self.value) + {"share": "%", "share difference": " points"}.get(self.scale, "")

    def __str__(self) -> str:
        value = self.brief
        if (self.low, self.high) == _RANGES[self.scale]:
            return f"{value} (too few sources for an interval)"
        return f"{value} ({self._show(self.low)} to {self._show(self.high)})"

    def _show(self, number: float) -> str:
        sign = "+" if self.scale.endswith("difference") else ""
        if self.scale.startswith("score"):
            return f"{number:{sign}.2f}"
        return f"{number * 100:{sign}.1f}" if self.scale.startswith("share") else f"{number:{sign}.3f}"


def bootstrap(statistic: Statistic, sources: Sequence[int], n: int, scale: Scale) -> Estimate | None:
    """Resample whole sources. `sources` numbers each item's. None when the statistic is undefined."""
    if not len(sources):
        return None
    value = float(statistic(np.ones((1, len(sources))))[0])
    if math.isnan(value):
        return None
    low, high = _RANGES[scale]
    count, members = _renumbered(sources)
    if count > 1:
        rng = np.random.default_rng(0)
        draws = (rng.multinomial(count, np.full(count, 1 / count), rows) for rows in _chunks(len(sources)))
        values = np.concatenate([statistic(draw[:, members].astype(float)) for draw in draws])
        below, above = np.nanquantile(values, [0.025, 0.975]) - value
        # Percentiles of few sources are too close together; this widens them as Student's t widens z.
        stretch = stdtrit(count - 1, 0.975) / _Z * math.sqrt(count / (count - 1))
        low, high = max(low, value + stretch * min(below, 0)), min(high, value + stretch * max(above, 0))
    return Estimate(value=value, low=low, high=high, n=n, scale=scale)


def ratio(sums: ArrayLike, counts: ArrayLike, sources: Sequence[int], scale: Scale) -> Estimate | None:
    """The total of `sums` over the total of `counts`. Items that count for nothing are left out."""
    kept = np.asarray(counts) > 0
    _, members = _renumbered(np.asarray(sources)[kept])
    tops, bottoms = (np.bincount(members, np.asarray(side, float)[kept]) for side in (sums, counts))
    estimate = ratio_of_totals(tops, bottoms, scale)
    return estimate and at_least_binomial(estimate, int(kept.sum()))


def ratio_of_totals(sums: NDArray[Any], counts: NDArray[Any], scale: Scale) -> Estimate | None:
    """From one sum and one count for each source."""
    sources, items = range(len(sums)), round(counts.sum())
    return bootstrap(lambda weights: weights @ sums / (weights @ counts), sources, items, scale)


def share(right: ArrayLike, sources: Sequence[int]) -> Estimate | None:
    """The share of items that are right."""
    return ratio(right, np.ones(len(sources)), sources, "share")


def paired_difference(
    gains: Floats, counts: Floats, sources: Sequence[int], scale: Scale
) -> tuple[Estimate | None, float | None]:
    """The total of `gains` over that of `counts`, and its two-sided p-value, by swapping whole sources.

    The interval holds every difference that this test would not reject, so the two cannot disagree.
    It is exact up to 12 sources.
    """
    if not (kept := counts > 0).any():
        return None, None
    count, members = _renumbered(np.asarray(sources)[kept])
    totals = np.column_stack([np.bincount(members, side[kept]) for side in (gains, counts)])
    if 2**count <= RESAMPLES:
        swapped = np.array(list(product([1, -1], repeat=count))) @ totals
    else:
        rng = np.random.default_rng(0)
        draws = [rng.choice([-1, 1], size=(rows, count)) @ totals for rows in _chunks(count)]
        # A random sample of swaps may miss the arrangement that happened.
        swapped = np.vstack([totals.sum(axis=0), *draws])

    def p_value(difference: float) -> float:
        beyond = np.array([1, -difference])
        return float(np.mean(abs(swapped @ beyond) >= abs(totals.sum(axis=0) @ beyond) - 1e-9))

    def limit(inside: float, outside: float) -> float:
        """By bisection. Zero is tried first, so that the interval holds it exactly when the test does."""
        if p_value(outside) >= 0.05:
            return outside
        if min(inside, outside) <= 0 <= max(inside, outside):
            inside, outside = (0, outside) if p_value(0) >= 0.05 else (inside, 0)
        for _ in range(20):
            middle = (inside + outside) / 2
            inside, outside = (middle, outside) if p_value(middle) >= 0.05 else (inside, middle)
        return inside

    value = float(gains.sum() / counts.sum())
    low, high = (limit(value, end) for end in _RANGES[scale])
    return Estimate(value=value, low=low, high=high, n=round(counts.sum()), scale=scale), p_value(0)


def spearman(first: Floats, second: Floats, weights: Floats) -> Floats:
    """Spearman's correlation under each row of weights, as if an item were repeated by its weight."""
    x, y = centred_ranks(first, weights), centred_ranks(second, weights)
    with np.errstate(invalid="ignore"):
        spread = np.sqrt((weights * x * x).sum(1) * (weights * y * y).sum(1))
        return np.asarray((weights * x * y).sum(1) / spread).clip(-1, 1)


def centred_ranks(values: Floats, weights: Floats) -> Floats:
    order = np.argsort(values)
    _, starts, levels = np.unique(values[order], return_index=True, return_inverse=True)
    sizes = np.add.reduceat(weights[:, order], starts, axis=1)
    ranks = sizes.cumsum(1) - sizes / 2 - sizes.sum(1, keepdims=True) / 2
    return np.asarray(ranks[:, levels[np.argsort(order)]])


def at_least_binomial(estimate: Estimate, tasks: int) -> Estimate:
    """Sources that happen to agree resample to no width, so a mean keeps at least Wilson's interval."""
    if estimate.scale != "share":
        # Anything may happen in the share of tasks that a sample this small could have missed.
        bottom, top = _RANGES[estimate.scale]
        missed = _Z**2 / (tasks + _Z**2)
        low, high = (estimate.value + missed * (end - estimate.value) for end in (bottom, top))
    else:
        p, pull = estimate.value, _Z**2 / tasks
        half = math.sqrt(pull * p * (1 - p) + pull**2 / 4)
        low, high = max(0, (p + pull / 2 - half) / (1 + pull)), min(1, (p + pull / 2 + half) / (1 + pull))
    return estimate.model_copy(update={"low": min(low, estimate.low), "high": max(high, estimate.high)})


def _renumbered(sources: ArrayLike) -> tuple[int, NDArray[np.intp]]:
    names, members = np.unique(sources, return_inverse=True)
    return len(names), members


def _chunks(items: int) -> Iterator[int]:
    rows = max(1, _CELLS_AT_ONCE // items)
    return (min(rows, RESAMPLES - done) for done in range(0, RESAMPLES, rows))
