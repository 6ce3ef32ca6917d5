"""What each `--min-score` would keep, how good that is by people's labels, and which one to use."""

import math
from collections.abc import Sequence
from statistics import median_high

import numpy as np
from pydantic import BaseModel

from editharness.data import Demo, source_groups
from editharness.evaluation.intervals import Estimate, at_least_binomial, share
from editharness.judging.judgement import Judgement

# Each threshold that is looked at is another chance for luck, so there are few.
_SHARES_DROPPED = np.arange(1, 10) / 10


class Threshold(BaseModel):
    min_score: float
    kept: int
    sources: int
    """Of the kept edits."""
    precision: Estimate
    """The share of the kept edits that are good."""
    recall: float
    """The share of the good edits that are kept."""
    mean_rating: float | None


class Thresholds(BaseModel):
    edits: int
    """With a label that says whether they are good. One that is unscored is never kept."""
    good: float | None
    """The lowest rating of a good edit. None when a good edit is the best of its task."""
    rows: list[Threshold]
    wanted_precision: float | None
    recommended: Threshold | None
    """The lowest whose whole interval reaches the wanted precision."""
    advice: str


def thresholds(
    demos: Sequence[Demo],
    judgements: Sequence[Judgement],
    precision: float | None = None,
    good: float | None = None,
) -> Thresholds | None:
    """None when nothing is scored, or the labels do not tell good edits from others."""
    labels, groups = good_edits(demos, good), source_groups(demos)
    is_good = np.array(list(labels.values()))
    sources = np.array([groups[demo] for demo, _ in labels])
    ratings = np.array([demos[demo].scores[place] for demo, place in labels])
    scores = np.array(
        [judgements[d].scores[place] if judgements[d].scores else None for d, place in labels], float
    )
    if np.isnan(scores).all():
        return None
    good = _lowest_good_rating(demos) if good is None else good

    rows: list[Threshold] = []
    deciles = (float(f"{score:.3g}") for score in np.nanquantile(scores, _SHARES_DROPPED))
    for min_score in sorted({math.floor(np.nanmin(scores)), *deciles}):
        kept = scores >= min_score
        estimate = share(is_good[kept], sources[kept].tolist()) if kept.any() else None
        keeps_the_same = rows and rows[-1].kept == kept.sum()
        if estimate and not keeps_the_same:
            # Edits of one source may all be good for one reason, so only sources add certainty.
            count = len(set(sources[kept]))
            rows.append(
                Threshold(
                    min_score=min_score,
                    kept=estimate.n,
                    sources=count,
                    precision=at_least_binomial(estimate, count),
                    recall=is_good[kept].sum() / is_good.sum(),
                    mean_rating=None if good is None else ratings[kept].mean(),
                )
            )
    recommended = next((row for row in rows if precision and row.precision.low >= precision), None)
    return Thresholds(
        edits=len(labels),
        good=good,
        rows=rows,
        wanted_precision=precision,
        recommended=recommended,
        advice=_advice(rows, recommended, precision, len(labels)) if precision else "",
    )


def good_edits(demos: Sequence[Demo], good: float | None = None) -> dict[tuple[int, int], bool]:
    """Whether each edit is good, by its demo and its place there. Empty unless some are and some are not.

    With `good`, every label is read as a rating. Otherwise the commoner kind of demo is used.
    """
    lowest = _lowest_good_rating(demos) if good is None else good
    labels: dict[tuple[int, int], bool] = {}
    for index, demo in enumerate(demos):
        if lowest is None and len(set(demo.scores)) > 1:
            bar = max(demo.scores)
        elif lowest is not None and (good is not None or len(demo.scores) == 1):
            bar = lowest
        else:
            continue
        labels |= {(index, place): score >= bar for place, score in enumerate(demo.scores)}
    return labels if len(set(labels.values())) > 1 else {}


def _lowest_good_rating(demos: Sequence[Demo]) -> float | None:
    """The median, unless that is the lowest rating of all. None when most demos are rankings."""
    ratings = [demo.scores[0] for demo in demos if len(demo.scores) == 1]
    if 2 * len(ratings) <= len(demos) or len(levels := sorted(set(ratings))) < 2:
        return None
    return max(median_high(ratings), levels[1])


def _advice(rows: Sequence[Threshold], recommended: Threshold | None, wanted: float, edits: int) -> str:
    def outcome(row: Threshold) -> str:
        return (
            f"--min-score {row.min_score:g} keeps {row.kept / edits:.0%}, of which {row.precision} are good"
        )

    goal = f"a precision of {100 * wanted:g}%"
    if recommended:
        return f"Recommended for {goal}: {outcome(recommended)}."
    # Some small set at the top often looks good by luck, so a guess must clearly beat keeping everything.
    everything = rows[0]
    clear = [row for row in rows if row is everything or row.precision.low > everything.precision.value]
    if likely := next((row for row in clear if row.precision.value >= wanted), None):
        return (
            f"There are too few labels to promise {goal}. As a guess, {outcome(likely)}. "
            f"That rests on {likely.sources:,} sources: label more."
        )
    surest = max(rows, key=lambda row: row.precision.low)
    return f"No threshold is shown to reach {goal} on these labels. At the surest, {outcome(surest)}."
