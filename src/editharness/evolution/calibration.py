"""From a fit to what a library stores: readable weights, the anchor of the scale, and the tie margin."""

import numpy as np

from editharness.evolution.fitting import Fit, Table, logistic
from editharness.evolution.labels import Floats, Labels
from editharness.judging.weighing import score_of, under_ceiling
from editharness.library import FittedWith, Library, Tool, Weighing, Weight


def calibrate(
    library: Library, table: Table, fit: Fit, labels: Labels, judge: FittedWith | None
) -> tuple[Library, Floats]:
    """The fitted library, and each candidate's score by weights that never saw its source."""
    people = labels[~labels.probe]
    anchor, scale = _scale(fit.sums, people)
    scores = under_ceiling(score_of(fit.sums, anchor, scale), table.ceilings)
    weights: dict[str, dict[str, Weight]] = {}
    for (entry, name), term in fit.terms.items():
        rounded = {part: _short(getattr(term, part)) for part in Weight.model_fields}
        weights.setdefault(entry, {})[name] = Weight(**rounded)
    for (entry, _), vector in fit.vectors.items():
        tool = library.get(entry)
        assert isinstance(tool, Tool)
        library = library.with_entry(tool.model_copy(update={"vector": tuple(map(_short, vector))}))
    weighing = Weighing(
        fitted_with=judge,
        anchor=_short(anchor),
        scale=_short(scale),
        margin=_short(_tie_margin(scores, people[~people.rating])),
        weights=weights,
    )
    return library.replace(weighing=weighing), scores


def _scale(sums: Floats, people: Labels) -> tuple[float, float]:
    """Ratings anchor the scale themselves. Pairs fix only the order, so a typical candidate scores 3."""
    ratings = people[people.rating]
    if len(ratings.target) >= 6:
        design = np.column_stack([sums[ratings.first], np.ones(len(ratings.first))])
        prior = np.array([(1, 2, 0.1, 10), (0, 10, -np.inf, np.inf)])
        slope, intercept = logistic(design, ratings.target, ratings.weight, np.zeros(len(design)), prior)
        return -intercept / slope, 1 / slope
    own = sums[people.candidates]
    return float(np.median(own)), max(float(own.std()), 1.0)


def _tie_margin(scores: Floats, pairs: Labels) -> float:
    """The least margin that gets the most pairs right, counting ties as a third outcome."""
    lead = pairs.contrast(scores)
    order = np.argsort(np.abs(lead))
    # Calling a pair a tie wins it when people tied, and loses it when its order was right.
    won = (pairs.target == 0.5).astype(int) - (lead * (pairs.target - 0.5) > 0)
    totals = np.cumsum(won[order])
    fitted = 1.001 * np.abs(lead)[order][totals.argmax()] if len(totals) and totals.max() > 1 else 0
    return max(float(fitted), Weighing().margin)


def _short(number: float) -> float:
    return float(f"{number:.4g}") + 0.0
