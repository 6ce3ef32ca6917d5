"""Whether one library's predictions beat another's by more than noise."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from editharness.evolution.labels import Floats, Labels, Mask, Places

FALSE_ALARMS = 0.04
"""Shared out over the proposals of a run of any length. It is well under the 10% that the gate promises,
since proposals are chosen by how they do on the training part."""
LEARNER_LEVEL = 0.015
"""A vector learned from the demos is one hypothesis, known before any run, so it has a share of its own."""
_PATIENCE = 12
LEAST_GAIN = 0.02
"""What an entry must gain to be worth running on every candidate."""


@dataclass(frozen=True)
class Evidence:
    gain: float
    """The fall in loss, as a share of the loss of guessing."""
    unseen_gain: float
    """The same on the sources that the proposer did not see."""
    errors: float
    """The gain in standard errors, by source."""
    p_value: float
    orders_better: bool
    """Whether more pairs are in the right order. With ratings there is no such count, and it is true."""

    def objection(self, level: float) -> str | None:
        """Why this is not enough, or None when it is."""
        if self.gain < LEAST_GAIN:
            return f"the loss {'rose by' if self.gain < 0 else 'fell by only'} {abs(self.gain):.1%}"
        if self.unseen_gain <= 0:
            return (
                f"the loss fell by {self.gain:.1%}, but not on the sources that the orchestrator did not see"
            )
        if self.errors < 1:
            return f"the loss fell by {self.gain:.1%}, which is less than its standard error"
        if self.p_value > level:
            return (
                f"the loss fell by {self.gain:.1%}, within noise (p = {self.p_value:.2g}, needs {level:.2g})"
            )
        if not self.orders_better:
            return f"the loss fell by {self.gain:.1%}, but no more pairs are in the right order"
        return None


def level_for(tried: int) -> float:
    """The p-value that a proposal must reach after `tried` others. The levels add up to `FALSE_ALARMS`."""
    return FALSE_ALARMS * _PATIENCE / ((tried + _PATIENCE) * (tried + _PATIENCE + 1))


def loss(labels: Labels, predicted: Floats) -> Floats:
    """Each row's Brier loss, which is continuous, and bounded so that one wrong label cannot decide.

    It is scaled so that guessing has a total of 1. Probes do not count.
    """
    return _weights(labels) * (labels.target - predicted) ** 2


def weigh_evidence(
    labels: Labels, before: Floats, after: Floats, unseen: Mask, *, addition: bool
) -> Evidence:
    """Compare out-of-fold predictions. `unseen` marks the rows that the proposer did not see."""
    gains = loss(labels, before) - loss(labels, after)
    # An addition that knows nothing still moves predictions, which costs this much loss. Giving it back
    # centres the test on zero (Clark and West, 2007). A rewrite has no such handicap.
    handicap = _weights(labels) * (after - before) ** 2 if addition else 0
    sources = np.unique(labels.source, return_inverse=True)[1]
    tested = _standard_errors(sources, gains + handicap)
    side = np.where(labels.probe, 0, np.sign(labels.target - 0.5))
    return Evidence(
        gain=float(gains.sum()),
        unseen_gain=float(gains[unseen].sum()),
        errors=_standard_errors(sources, gains),
        p_value=float(stdtr(max(sources.max(), 1), -tested)),
        orders_better=bool(labels.rating.any() or side @ (np.sign(after - 0.5) - np.sign(before - 0.5)) > 0),
    )


def _weights(labels: Labels) -> Floats:
    weight = np.where(labels.probe, 0, labels.weight)
    rated = labels.target[labels.rating]
    guess = np.where(labels.rating, rated.mean() if len(rated) else 0, 0.5)
    return np.asarray(weight / (weight @ (labels.target - guess) ** 2 + 1e-12))


def _standard_errors(sources: Places, gains: Floats) -> float:
    by_source = np.bincount(sources, gains)
    if len(by_source) < 2:
        return 0.0
    return float(by_source.mean() / (by_source.std(ddof=1) / np.sqrt(len(by_source)) + 1e-12))
