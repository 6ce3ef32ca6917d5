"""How far scores are from people's labels."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from editharness.judging.labels import Labels
from editharness.judging.terms import Floats


def loss(labels: Labels, scores: Floats) -> Floats:
    """Each label's Brier loss, which is continuous, and bounded so that one wrong label cannot decide.

    The scores are read at their best overall confidence, so that only being bolder or meeker is no gain.
    Guessing has a total of 1. Probes do not count.
    """
    weight = np.where(labels.probe, 0, labels.weight)
    design = np.column_stack([labels.contrast(logit(0.01 + 0.98 * (scores - 1) / 4)), labels.rating])
    slope_and_intercept = logistic(
        design, labels.target, weight, np.array([1.0, 0]), np.array([3.0, 10]), np.array([0, -np.inf])
    )
    rated = labels.target[labels.rating]
    guess = np.where(labels.rating, rated.mean() if len(rated) else 0, 0.5)
    errors = labels.target - expit(design @ slope_and_intercept)
    return np.asarray(weight * errors**2 / (weight @ (labels.target - guess) ** 2 + 1e-12))


def gain_of(labels: Labels, before: Floats, after: Floats) -> tuple[float, float]:
    """The fall from one loss to another, and its standard error across sources."""
    by_source = np.bincount(np.unique(labels.source, return_inverse=True)[1], before - after)
    error = by_source.std(ddof=1) * np.sqrt(len(by_source)) if len(by_source) > 1 else np.inf
    return float(by_source.sum()), float(error)


def logistic(
    design: Floats,
    target: Floats,
    weight: Floats,
    mean: Floats,
    deviation: Floats,
    least: Floats,
    price: Floats | float = 0.0,
) -> Floats:
    """The likeliest coefficients under a normal prior. Each is at least `least`, and pays `price` a unit."""
    scaled, offset, prices = design * deviation, design @ mean, price * deviation

    def objective(steps: Floats) -> tuple[float, Floats]:
        margin = scaled @ steps + offset
        value = weight @ (np.logaddexp(0, margin) - target * margin) + steps @ (steps / 2 + prices)
        return float(value), (weight * (expit(margin) - target)) @ scaled + steps + prices

    bounds = [(low, None) for low in (least - mean) / deviation]
    steps = minimize(objective, np.zeros(len(mean)), jac=True, method="L-BFGS-B", bounds=bounds).x
    return np.asarray(np.maximum(mean + deviation * steps, least))
