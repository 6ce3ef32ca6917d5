"""Two editors side by side: how often one wins, by how much, and what that comes to in words."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from math import isnan
from statistics import fmean

import numpy as np
from pydantic import BaseModel, ConfigDict

from editharness.data import Task
from editharness.evaluation.editors import find_contests
from editharness.evaluation.intervals import Estimate, Floats, bootstrap, ratio
from editharness.evaluation.means import mean_of, pooled
from editharness.judging import Judgement

# In points on the scale of 1 to 5.
SMALL_GAP = 0.1
FEWEST_SOURCES = 5
# With more editors than this, each is compared with the best alone.
MOST_IN_ALL_PAIRS = 6


class HeadToHead(BaseModel):
    """`first` is the editor that the gap favours."""

    model_config = ConfigDict(frozen=True)

    first: str
    second: str
    shared_tasks: int
    win_rate: Estimate | None
    """Of `first`, on the shared tasks. A tie counts half."""
    gap: Estimate
    paired: bool
    """The gap is taken task by task. Otherwise it lies between the means over each editor's own tasks."""
    verdict: str


@dataclass(frozen=True)
class _Attempt:
    """One editor's scored edits of one task."""

    source: int
    levels: list[float]
    scores: list[float]


def compare_editors(
    tasks: Sequence[Task], judgements: Sequence[Judgement], best_first: Sequence[str]
) -> list[HeadToHead]:
    """`best_first` names the editors that have a scored edit."""
    attempts = _attempts(tasks, judgements)
    pairs: Iterable[tuple[str, str]] = combinations(best_first, 2)
    if len(best_first) > MOST_IN_ALL_PAIRS:
        pairs = product(best_first[:1], best_first[1:])
    comparisons = []
    for first, second in pairs:
        comparison = _compare(first, second, attempts)
        comparisons.append(comparison if comparison.gap.value >= 0 else _compare(second, first, attempts))
    return comparisons


def _attempts(tasks: Sequence[Task], judgements: Sequence[Judgement]) -> dict[str, dict[int, _Attempt]]:
    """By editor, and then by task."""
    attempts: dict[str, dict[int, _Attempt]] = defaultdict(dict)
    for number, contest in enumerate(find_contests(tasks, judgements)):
        for name, level, score in zip(contest.editors, contest.levels, contest.scores, strict=True):
            if not isnan(score):
                attempt = attempts[name].setdefault(number, _Attempt(contest.source, [], []))
                attempt.levels.append(level)
                attempt.scores.append(score)
    return attempts


def _compare(first: str, second: str, attempts: dict[str, dict[int, _Attempt]]) -> HeadToHead:
    ours, theirs = attempts[first], attempts[second]
    shared = [(attempt, theirs[number]) for number, attempt in ours.items() if number in theirs]
    paired = 2 * len(shared) >= min(len(ours), len(theirs))
    if paired:
        sources = [attempt.source for attempt, _ in shared]
        gap = mean_of([fmean(a.scores) - fmean(b.scores) for a, b in shared], sources, "score difference")
        source_count = len(set(sources))
    else:
        gap = _gap_of_means(list(ours.values()), list(theirs.values()))
        source_count = min(len({attempt.source for attempt in side.values()}) for side in (ours, theirs))
    assert gap
    win_rate = _win_rate(shared)
    verdict = _verdict(first, second, gap, win_rate if paired else None, source_count)
    if not paired:
        verdict += " They did mostly different tasks, and one set may be harder."
    return HeadToHead(
        first=first,
        second=second,
        shared_tasks=len(shared),
        win_rate=win_rate,
        gap=gap,
        paired=paired,
        verdict=verdict,
    )


def _win_rate(shared: Sequence[tuple[_Attempt, _Attempt]]) -> Estimate | None:
    if not shared:
        return None
    wins = [sum(0.5 if x == y else float(x > y) for x, y in product(a.levels, b.levels)) for a, b in shared]
    meetings = [len(a.levels) * len(b.levels) for a, b in shared]
    return ratio(wins, meetings, pooled([attempt.source for attempt, _ in shared]), "share")


def _gap_of_means(ours: Sequence[_Attempt], theirs: Sequence[_Attempt]) -> Estimate | None:
    """Both sides are resampled together, since they may share sources."""
    units = pooled([attempt.source for attempt in (*ours, *theirs)])
    sums, counts = np.zeros((2, max(units) + 1, 2))
    for index, (unit, attempt) in enumerate(zip(units, (*ours, *theirs), strict=True)):
        side = int(index >= len(ours))
        sums[unit, side] += sum(attempt.scores)
        counts[unit, side] += len(attempt.scores)

    def gap(weights: Floats) -> Floats:
        with np.errstate(invalid="ignore"):  # A resample may miss one editor altogether.
            means = weights @ sums / (weights @ counts)
        return np.asarray(means[:, 0] - means[:, 1])

    return bootstrap(gap, range(len(sums)), round(counts.sum()), "score difference")


def _verdict(first: str, second: str, gap: Estimate, win_rate: Estimate | None, sources: int) -> str:
    if sources < FEWEST_SOURCES:
        return f"There are too few sources to compare {first} with {second}, which takes {FEWEST_SOURCES}."
    if gap.low <= 0:
        if gap.low > -SMALL_GAP and gap.high < SMALL_GAP:
            return f"{first} and {second} score about the same."
        return f"There is no clear difference between {first} and {second}; more sources may show one."
    if win_rate and win_rate.high < 0.5:
        return f"{first} scores higher on average, but {second} wins more often."
    if gap.value < SMALL_GAP:
        return f"{first} is ahead of {second}, but the gap is small: {gap.value:.2f} points."
    return f"{first} is better than {second}, by {gap.value:.2f} points."
