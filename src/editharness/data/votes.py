"""Several raters' scores of one task: what they come to together, and how well they agree."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean, pvariance, variance
from typing import TypeAlias

from editharness.data.tasks import Demo
from editharness.errors import BadInput

# One rater's score for each candidate; None for one that they skipped.
Scores: TypeAlias = Sequence[float | None]


@dataclass(frozen=True)
class Agreement:
    """How far raters agree, on the tasks that have more than one."""

    tasks: int
    same: float
    """The share of pairs of raters who gave the same verdict on a pair, or the same rating to a lone edit."""
    alpha: float | None
    """Krippendorff's: 1 is perfect and 0 is chance. None when every verdict is the same."""

    def __str__(self) -> str:
        alpha = "" if self.alpha is None else f" (Krippendorff's alpha {self.alpha:.2f})"
        return f"Raters agree with each other {self.same:.1%} of the time on {self.tasks:,} tasks{alpha}."


def combine(votes: Sequence[Scores], *, verdicts: bool) -> list[float]:
    """The mean of ratings. Of `verdicts`, each pair goes by its votes, and a candidate scores its wins."""
    given = [[score for score in scores if score is not None] for scores in zip(*votes, strict=True)]
    if not all(given):
        raise BadInput(f"candidate {given.index([]) + 1} has no score, though others do")
    if len(votes) == 1 or not verdicts:
        # Rounded, so that equal means stay a tie whatever the order of the sum.
        return [round(fmean(scores), 12) if scores[1:] else scores[0] for scores in given]
    wins = [0.0] * len(given)
    for left, right in combinations(range(len(given)), 2):
        count = Counter(_signs(votes, left, right))
        tied = count[0] > max(count[1], count[-1]) or count[1] == count[-1]
        share = 0.5 if tied else float(count[1] > count[-1])
        wins[left] += share
        wins[right] += 1 - share
    return wins


def agreement(demos: Iterable[Demo]) -> Agreement | None:
    """On which of two candidates is better; if no task has two, on the ratings. None without raters."""
    rated = [demo for demo in demos if len(demo.votes) > 1]
    by_task: list[list[Sequence[float]]] = [
        [s for pair in combinations(range(len(d.candidates)), 2) if (s := _signs(d.votes, *pair))[1:]]
        for d in rated
    ]
    if any(by_task):
        units = [unit for task in by_task for unit in task]
        same = _same(units)
        # Which candidate is called the first is arbitrary, so chance treats both alike.
        total = sum(map(len, units))
        ties = sum(unit.count(0) for unit in units)
        chance = (ties * (ties - 1) + (total - ties) * ((total - ties) / 2 - 1)) / (total * (total - 1))
        return Agreement(sum(map(bool, by_task)), same, 1 - (1 - same) / (1 - chance) if chance < 1 else None)
    units = [[vote[0] or 0 for vote in demo.votes] for demo in rated if len(demo.candidates) == 1]
    if not units:
        return None
    pooled = [rating for unit in units for rating in unit]
    within = fmean([variance(unit) for unit in units], [len(unit) for unit in units])
    return Agreement(len(units), _same(units), 1 - within / variance(pooled) if pvariance(pooled) else None)


def _signs(votes: Sequence[Scores], left: int, right: int) -> list[int]:
    pairs = ((vote[left], vote[right]) for vote in votes)
    return [(a > b) - (a < b) for a, b in pairs if a is not None and b is not None]


def _same(units: Sequence[Sequence[float]]) -> float:
    agreeing = (sum(n * (n - 1) for n in Counter(unit).values()) / (len(unit) - 1) for unit in units)
    return sum(agreeing) / sum(map(len, units))
