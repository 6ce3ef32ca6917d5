"""People's labels as rows to fit: a pair of candidates, or one candidate with its rating."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, combinations
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from editharness.judging.terms import Floats

Places: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]

NONE = -1
# Demos of one source are taken to be this correlated, so that twelve of them count as about five.
_CORRELATION = 0.12
# A rating tells more than one side of a pair does.
_RATING_WEIGHT = 3.0
_PROBE_WEIGHT = 0.15


@dataclass(frozen=True)
class Labels:
    """Candidates are numbered through all the demos in order."""

    first: Places
    second: Places
    """`NONE` for a rating."""
    target: Floats
    """1 when the first won, 0 when it lost, 0.5 for a tie; or a rating, scaled to run from 0 to 1."""
    weight: Floats
    source: Places
    demo: Places
    probe: Mask

    @classmethod
    def of(cls, scores: Sequence[Sequence[float]], sources: Sequence[int], probes: int = 0) -> Self:
        """From each demo's scores and source. The last `probes` demos were made, not labelled."""
        labelled = len(scores) - probes
        sizes = Counter(sources[:labelled])
        ratings = [given[0] for given in scores if len(given) == 1]
        low, high = min(ratings, default=0), max(ratings, default=0)
        rows = []
        start = 0
        for demo, (given, source) in enumerate(zip(scores, sources, strict=True)):
            probe = demo >= labelled
            weight = _PROBE_WEIGHT if probe else 1 / (1 + (sizes[source] - 1) * _CORRELATION)
            if len(given) == 1 and high > low:
                rows.append(
                    (
                        start,
                        NONE,
                        (given[0] - low) / (high - low),
                        weight * _RATING_WEIGHT,
                        source,
                        demo,
                        probe,
                    )
                )
            # A ranking of K holds K - 1 comparisons' worth of news, shared between all of its pairs.
            for a, b in combinations(range(len(given)), 2):
                target = (1 + np.sign(given[a] - given[b])) / 2
                rows.append((start + a, start + b, target, weight * 2 / len(given), source, demo, probe))
            start += len(given)
        return cls(*map(np.array, zip(*rows, strict=True)))

    def __getitem__(self, rows: Mask) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))

    @property
    def rating(self) -> Mask:
        return np.asarray(self.second == NONE)

    @property
    def candidates(self) -> Places:
        """Each candidate that a row names, once."""
        return np.union1d(self.first, self.second[~self.rating])

    def among(self, candidates: Mask) -> Mask:
        """The rows whose candidates are all marked."""
        return np.asarray(candidates[self.first] & (self.rating | candidates[self.second]))

    def agreement(self, values: Floats) -> float | None:
        """From -1 to 1: how much more often `values` order two candidates as people do than not."""
        rows = self[self.among(~np.isnan(values))]
        rated, pairs = rows[rows.rating], rows[~rows.rating]
        own = values[rated.first]
        # One rating against the others at a time, since all pairs of a large data set would fill the memory.
        leads = (
            (target - rated.target, value - own) for target, value in zip(rated.target, own, strict=True)
        )
        right = wrong = decided = 0
        for wanted, given in chain([(pairs.target - 0.5, pairs.contrast(values))], leads):
            right += int((wanted * given > 0).sum())
            wrong += int((wanted * given < 0).sum())
            decided += int((wanted != 0).sum())
        return (right - wrong) / decided if right or wrong else None

    def contrast(self, values: Floats) -> Floats:
        """For each row, the first candidate's values minus the second's."""
        second = values[self.second]
        second[self.rating] = 0
        return values[self.first] - second
