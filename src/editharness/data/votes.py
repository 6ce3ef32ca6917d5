"""Several raters' scores of one task: what they come to together, and how well they agree."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean, variance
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
        return [round(fmean(scores), 12) if len(scores) > 1 else scores[0] for scores in given]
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
    if verdicts := list(filter(None, map(_verdicts_by_pair, rated))):
        return _on_verdicts(verdicts)
    ratings = [[vote[0] or 0 for vote in demo.votes] for demo in rated if len(demo.candidates) == 1]
    return _on_ratings(ratings) if ratings else None


def _verdicts_by_pair(demo: Demo) -> list[list[int]]:
    """For each pair that several raters compared, the verdict of each."""
    verdicts = (_signs(demo.votes, *pair) for pair in combinations(range(len(demo.candidates)), 2))
    return [signs for signs in verdicts if len(signs) > 1]


def _on_verdicts(by_task: Sequence[list[list[int]]]) -> Agreement:
    pairs = [signs for task in by_task for signs in task]
    total, ties = sum(map(len, pairs)), sum(signs.count(0) for signs in pairs)
    # Which candidate is called the first is arbitrary, so chance treats both alike.
    decided = total - ties
    chance = (ties * (ties - 1) + decided * (decided / 2 - 1)) / (total * (total - 1))
    same = _same(pairs)
    return Agreement(len(by_task), same, 1 - (1 - same) / (1 - chance) if chance < 1 else None)


def _on_ratings(by_task: Sequence[list[float]]) -> Agreement:
    overall = variance(rating for ratings in by_task for rating in ratings)
    within = fmean(map(variance, by_task), list(map(len, by_task)))
    return Agreement(len(by_task), _same(by_task), 1 - within / overall if overall else None)


def _signs(votes: Sequence[Scores], left: int, right: int) -> list[int]:
    pairs = ((vote[left], vote[right]) for vote in votes)
    return [(a > b) - (a < b) for a, b in pairs if a is not None and b is not None]


def _same(units: Sequence[Sequence[float]]) -> float:
    agreeing = (sum(n * (n - 1) for n in Counter(unit).values()) / (len(unit) - 1) for unit in units)
    return sum(agreeing) / sum(map(len, units))
