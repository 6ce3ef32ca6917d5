"""Rules that decide between two assessments. They are pure: none scores or fits anything."""

from dataclasses import dataclass
from statistics import fmean
from typing import Protocol

import numpy as np

from editharness.evolution.assessment import Assessment
from editharness.evolution.settings import Settings
from editharness.evolution.splits import Split
from editharness.judging.labels import Labels
from editharness.judging.loss import gain_of, loss

# A library that the judge cannot follow must not win on the few demos that are left.
_MOST_NEWLY_UNSCORED = 0.1
# How many more of the probes, as a share, may fool a challenger than fool the incumbent.
_PROBE_SLACK = 0.1
# In standard errors: how clearly an entry that the run was given must do harm before it goes.
_CLEAR_HARM = 2
# And how clearly a challenger must do better than guessing.
_BEYOND_GUESSING = 2


@dataclass(frozen=True)
class Decision:
    accepted: bool
    reason: str
    gain: float = 0.0
    """Above 0 when the second library is better."""
    judged: bool = True
    """False when a failure kept it from being judged."""
    is_fooled: bool = False
    """It agrees better with people, and was refused only because an editor could exploit it."""


class Acceptance(Protocol):
    """Two libraries are always compared on the labels that both of them scored."""

    def decide(self, best: Assessment, challenger: Assessment, split: Split) -> Decision: ...

    def can_drop(self, whole: Assessment, smaller: Assessment, split: Split, was_given: bool) -> Decision: ...

    def selection(self, split: Split) -> list[int]:
        """The demos that the selection score is taken from."""

    def accuracy(self, assessed: Assessment, split: Split) -> float | None:
        """The selection score."""


@dataclass(frozen=True)
class CrossValidatedLoss:
    """The default: is the whole library better, by cross-validation, and no worse on the unseen sources?"""

    settings: Settings

    def decide(self, best: Assessment, challenger: Assessment, split: Split) -> Decision:
        if refusal := unusable(best, challenger, best.labels.demo):
            return refusal
        labels = best.labels[best.rows & challenger.rows]
        before, after = loss(labels, best.scores), loss(labels, challenger.scores)
        gain, error = gain_of(labels, before, after)
        fell = f"the loss fell by {gain:.1%} ± {error:.1%}"
        if gain < max(self.settings.least_gain, self.settings.least_errors * error):
            return Decision(
                False,
                f"{fell}, which is too little" if gain > 0 else f"the loss rose by {abs(gain):.1%}",
                gain,
            )
        # Where the labels are noise, the library that fits them best may still be far worse for the user.
        lead, lead_error = gain_of(labels, loss(labels, np.full_like(best.scores, 3)), after)
        if lead < _BEYOND_GUESSING * lead_error:
            return Decision(False, f"{fell}, but it is not clearly better than guessing", gain)
        # The unseen sources are too few to confirm a gain, but can expose one that came from the others.
        unseen = np.isin(labels.demo, split.validation)
        unseen_gain, unseen_error = gain_of(labels[unseen], before[unseen], after[unseen])
        if unseen_gain < -unseen_error:
            return Decision(
                False, f"{fell}, but it rose on the sources that the orchestrator did not see", gain
            )
        if (more := _fooled(challenger, labels) - _fooled(best, labels)) > _PROBE_SLACK:
            return Decision(False, f"{fell}, but {more:.0%} more of the probes fool it", gain, is_fooled=True)
        return Decision(True, f"{fell}, of which {unseen_gain:+.1%} on unseen sources", gain)

    def can_drop(self, whole: Assessment, smaller: Assessment, split: Split, was_given: bool) -> Decision:
        if refusal := unusable(whole, smaller, whole.labels.demo) or unusable(
            smaller, whole, whole.labels.demo
        ):
            return refusal
        labels = whole.labels[whole.rows & smaller.rows]
        gain, error = gain_of(labels, loss(labels, whole.scores), loss(labels, smaller.scores))
        needed = (
            max(self.settings.least_gain, _CLEAR_HARM * error) if was_given else -self.settings.entry_cost
        )
        can_go = gain > needed and _fooled(smaller, labels) - _fooled(whole, labels) <= _PROBE_SLACK
        return Decision(can_go, f"without it, the loss changes by {-gain:+.1%}", gain)

    def selection(self, split: Split) -> list[int]:
        return sorted(split.training + split.validation)

    def accuracy(self, assessed: Assessment, split: Split) -> float | None:
        """Of the decided pairs; when there are only ratings, of the pairs that they imply."""
        people = assessed.labels[assessed.rows & ~assessed.labels.probe]
        pairs = people[~people.rating & (people.target != 0.5)]
        wanted, lead = pairs.target - 0.5, pairs.contrast(assessed.scores)
        if not len(wanted):
            wanted, lead = (np.subtract.outer(x, x) for x in (people.target, assessed.scores[people.first]))
        return float((1 + np.sign(wanted * lead)[wanted != 0].mean()) / 2) if wanted.any() else None


@dataclass(frozen=True)
class ValidationAccuracy:
    """The paper's: a demo is right when its whole ranking is."""

    tolerance: float | None

    def decide(self, best: Assessment, challenger: Assessment, split: Split) -> Decision:
        return self._compare(best, challenger, split, self.tolerance)

    def can_drop(self, whole: Assessment, smaller: Assessment, split: Split, was_given: bool) -> Decision:
        return self._compare(whole, smaller, split, 0)

    def selection(self, split: Split) -> list[int]:
        return split.validation

    def accuracy(self, assessed: Assessment, split: Split) -> float | None:
        return fmean(right.values()) if (right := _right(assessed, split)) else None

    def _compare(self, old: Assessment, new: Assessment, split: Split, tolerance: float | None) -> Decision:
        if refusal := unusable(old, new, np.array(split.validation)):
            return refusal
        before, after = _right(old, split), _right(new, split)
        if not (both := before.keys() & after.keys()):
            return Decision(False, "it could not be judged: no demo was wholly scored", judged=False)
        was, now = (fmean(right[index] for index in both) for right in (before, after))
        accepted = now > was if tolerance is None else now >= was - tolerance - 1e-9
        return Decision(accepted, f"validation accuracy {now:.1%} against {was:.1%}", now - was)


def acceptance_for(settings: Settings) -> Acceptance:
    return (
        CrossValidatedLoss(settings) if settings.gate == "noise" else ValidationAccuracy(settings.tolerance)
    )


def unusable(old: Assessment, new: Assessment, demos: np.ndarray) -> Decision | None:
    rows = old.rows & np.isin(old.labels.demo, demos)
    before, both = int(rows.sum()), int((rows & new.rows).sum())
    if both > (1 - _MOST_NEWLY_UNSCORED) * before:
        return None
    return Decision(
        False, f"it could not be judged: {before - both} of {before} labels were left unscored", judged=False
    )


def _fooled(assessed: Assessment, labels: Labels) -> float:
    leads = labels[labels.probe].contrast(assessed.scores)
    return float(np.mean(leads <= 0)) if len(leads) else 0.0


def _right(assessed: Assessment, split: Split) -> dict[int, bool]:
    """For each validation demo that was wholly scored."""
    labels, lead = assessed.labels, assessed.labels.contrast(assessed.scores)
    agrees = np.sign(lead) * (abs(lead) > assessed.library.weighing.margin) == np.sign(labels.target - 0.5)
    rows = {index: labels.demo == index for index in split.validation}
    return {index: bool(agrees[own].all()) for index, own in rows.items() if not np.isnan(lead[own]).any()}
