"""How well judgements agree with people, and whether one set agrees better than another."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from pydantic import BaseModel, ConfigDict

from editharness.data import Demo, source_groups
from editharness.errors import BadInput
from editharness.evaluation.intervals import (
    Estimate,
    Floats,
    bootstrap,
    centred_ranks,
    paired_difference,
    ratio,
    share,
    spearman,
)
from editharness.judging.judgement import Judgement

Metric: TypeAlias = Literal["pair_accuracy", "rank_correlation"]

TIE_RULES = {
    "pair_accuracy": "pairs that people decided; a predicted tie counts half",
    "three_way_accuracy": "all pairs; a tie is right only where people tied",
    "ranking_accuracy": "every pair of the task is right, ties included",
    "rank_correlation": "Spearman, of scored tasks; ties share a rank",
    "rating_correlation": "Spearman across scored single candidates; ties share a rank",
}
_FEWEST_RATINGS = 3


class Evaluation(BaseModel):
    """Agreement with people. A figure that does not apply is None; what is unscored counts as wrong."""

    model_config = ConfigDict(frozen=True)

    tasks: int
    sources: int
    unscored: int
    """Tasks with at least one unscored candidate."""
    pair_accuracy: Estimate | None
    three_way_accuracy: Estimate | None
    """Given when people tied a pair."""
    ranking_accuracy: Estimate | None
    rank_correlation: Estimate | None
    """The mean within tasks; when nothing is ranked, across the tasks' single candidates."""
    rating_correlation: Estimate | None = None
    """Across single candidates, in data that has rankings too."""
    tie_rules: dict[str, str] = TIE_RULES

    @property
    def headline(self) -> Estimate | None:
        return self.pair_accuracy or self.rank_correlation or self.three_way_accuracy


class Comparison(BaseModel):
    """Two sets of judgements of the same demos. `difference` is the second's figure minus the first's."""

    model_config = ConfigDict(frozen=True)

    first: Evaluation
    second: Evaluation
    metric: Metric
    difference: Estimate | None
    p_value: float | None
    """Two-sided, paired by source. With S sources it cannot be below 2 / 2**S."""


@dataclass(frozen=True)
class Tally:
    """The pairs of one task."""

    pairs: int
    agreed: int
    decided: int
    credit: float
    """Decided pairs that are right, plus half of those predicted as ties."""
    correlation: float | None

    @property
    def all_right(self) -> bool:
        return self.agreed == self.pairs


def evaluate(demos: Sequence[Demo], judgements: Sequence[Judgement]) -> Evaluation:
    """Measure `judgements`, which are in the order of `demos`."""
    tallies = [tally(demo, judgement) for demo, judgement in zip(demos, judgements, strict=True)]
    sources = source_groups(demos)
    pairs, decided = [t.pairs for t in tallies], [t.decided for t in tallies]
    correlated = [t.correlation is not None for t in tallies]
    within = ratio([t.correlation or 0 for t in tallies], correlated, sources, "correlation")
    across = _rating_correlation(demos, judgements, sources)
    three_way = ratio([t.agreed for t in tallies], pairs, sources, "share") if pairs != decided else None
    ranked = [index for index, count in enumerate(pairs) if count]
    return Evaluation(
        tasks=len(demos),
        sources=len(set(sources)),
        unscored=sum(map(is_unscored, judgements)),
        pair_accuracy=ratio([t.credit for t in tallies], decided, sources, "share"),
        three_way_accuracy=three_way,
        ranking_accuracy=share([tallies[i].all_right for i in ranked], [sources[i] for i in ranked]),
        rank_correlation=within if any(decided) else across,
        rating_correlation=across if any(decided) else None,
    )


def compare(demos: Sequence[Demo], first: Sequence[Judgement], second: Sequence[Judgement]) -> Comparison:
    """Test the difference in pair accuracy, or in rank correlation when there are only ratings."""
    before, after = evaluate(demos, first), evaluate(demos, second)
    metric: Metric = "pair_accuracy" if before.pair_accuracy else "rank_correlation"
    test = _compare_pairs if before.pair_accuracy else _compare_ratings
    difference, p_value = test(demos, first, second)
    return Comparison(first=before, second=after, metric=metric, difference=difference, p_value=p_value)


def is_unscored(judgement: Judgement) -> bool:
    return not judgement.scores or None in judgement.scores


def standing(judgement: Judgement, candidates: int) -> Floats:
    """A number for each candidate that is higher for a better tier, and NaN when it is unscored."""
    levels = np.full(candidates, np.nan)
    for place, tier in enumerate(judgement.ranking):
        levels[tier] = -place
    return levels


def tally(demo: Demo, judgement: Judgement) -> Tally:
    count = len(demo.candidates)
    if len(judgement.scores) not in (0, count):
        raise BadInput(f"{demo.label} has {count} candidates, but {len(judgement.scores)} predicted scores")
    truth, levels = np.asarray(demo.scores, float), standing(judgement, count)
    left, right = np.triu_indices(count, 1)
    wanted, given = np.sign(truth[left] - truth[right]), np.sign(levels[left] - levels[right])
    decided = wanted != 0
    correlation = None
    if decided.any() and not is_unscored(judgement):
        # A judge that ties everything has no correlation, which is not the same as no figure.
        correlation = float(np.nan_to_num(spearman(truth, levels, np.ones((1, count)))[0]))
    return Tally(
        pairs=len(wanted),
        agreed=int(np.sum(wanted == given)),
        decided=int(decided.sum()),
        credit=float(np.sum(decided & (wanted == given)) + np.sum(decided & (given == 0)) / 2),
        correlation=correlation,
    )


def _ratings(
    demos: Sequence[Demo], sources: Sequence[int], *systems: Sequence[Judgement]
) -> tuple[list[int], list[Floats]]:
    """The single candidates that every system scored: their sources; people's ratings, then each system's."""
    kept = [
        index
        for index, demo in enumerate(demos)
        if len(demo.candidates) == 1 and not any(is_unscored(system[index]) for system in systems)
    ]
    kept = kept if len(kept) >= _FEWEST_RATINGS else []
    columns = [np.array([demos[i].scores[0] for i in kept], np.float64)]
    columns += [np.array([system[i].scores[0] for i in kept], np.float64) for system in systems]
    return [sources[i] for i in kept], columns


def _rating_correlation(
    demos: Sequence[Demo], judgements: Sequence[Judgement], sources: Sequence[int]
) -> Estimate | None:
    sources, (truth, scores) = _ratings(demos, sources, judgements)
    return bootstrap(lambda weights: spearman(truth, scores, weights), sources, len(sources), "correlation")


def _compare_pairs(
    demos: Sequence[Demo], first: Sequence[Judgement], second: Sequence[Judgement]
) -> tuple[Estimate | None, float | None]:
    both = [(tally(demo, a), tally(demo, b)) for demo, a, b in zip(demos, first, second, strict=True)]
    gains, decided = np.array([[b.credit - a.credit, a.decided] for a, b in both], float).reshape(-1, 2).T
    return paired_difference(gains, decided, source_groups(demos), "share difference")


def _compare_ratings(
    demos: Sequence[Demo], first: Sequence[Judgement], second: Sequence[Judgement]
) -> tuple[Estimate | None, float | None]:
    sources, (truth, a, b) = _ratings(demos, source_groups(demos), first, second)
    if not sources or not all(np.ptp(column) for column in (truth, a, b)):
        return None, None
    # A correlation is a mean over items of products of standardised ranks, so swapping flips their signs.
    truth, a, b = map(_standard_ranks, (truth, a, b))
    return paired_difference(truth * (b - a), np.ones(len(truth)), sources, "correlation difference")


def _standard_ranks(values: Floats) -> Floats:
    ranks = centred_ranks(values, np.ones((1, len(values))))[0]
    return np.asarray(ranks / ranks.std())
