"""Whether one library's predictions beat another's by more than noise."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from editharness.evolution.labels import Floats, Labels, Mask

FALSE_ALARMS = 0.1
"""The chance, over a whole run of any length, of accepting anything when no proposal has an effect."""
_PATIENCE = 12


@dataclass(frozen=True)
class Evidence:
    gain: float
    """The fall in loss, as a share of the incumbent's."""
    unseen_gain: float
    """The same on the sources that the proposer did not see."""
    errors: float
    """The gain in standard errors, by source."""
    p_value: float

    def objection(self, level: float) -> str | None:
        """Why this is not enough, or None when it is."""
        if self.gain <= 0:
            return f"the loss rose by {-self.gain:.1%}" if self.gain < -0.0005 else "it changed nothing"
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
        return None


def level_for(tried: int) -> float:
    """The p-value that a proposal must reach after `tried` others. All the levels add up to `FALSE_ALARMS`."""
    return FALSE_ALARMS * _PATIENCE / ((tried + _PATIENCE) * (tried + _PATIENCE + 1))


def loss(labels: Labels, predicted: Floats) -> Floats:
    """Each row's weighted Brier loss: continuous, and bounded so that one wrong label cannot decide."""
    return np.where(labels.probe, 0, labels.weight * (labels.target - predicted) ** 2)


def weigh_evidence(
    labels: Labels, before: Floats, after: Floats, unseen: Mask, *, addition: bool
) -> Evidence:
    """Compare out-of-fold predictions. `unseen` marks the rows that the proposer did not see."""
    incumbent = loss(labels, before)
    gains = incumbent - loss(labels, after)
    # An addition that knows nothing still moves predictions, which costs this much loss. Giving it back
    # centres the test on zero (Clark and West, 2007). A rewrite has no such handicap.
    handicap = np.where(labels.probe, 0, labels.weight * (after - before) ** 2) if addition else 0
    sources = np.unique(labels.source, return_inverse=True)[1]
    tested = _standard_errors(np.bincount(sources, gains + handicap))
    return Evidence(
        gain=float(gains.sum() / (incumbent.sum() + 1e-12)),
        unseen_gain=float(gains[unseen].sum() / (incumbent[unseen].sum() + 1e-12)),
        errors=_standard_errors(np.bincount(sources, gains)),
        p_value=float(stdtr(max(sources.max(), 1), -tested)),
    )


def _standard_errors(by_source: Floats) -> float:
    if len(by_source) < 2:
        return 0.0
    return float(by_source.mean() / (by_source.std(ddof=1) / np.sqrt(len(by_source)) + 1e-12))
