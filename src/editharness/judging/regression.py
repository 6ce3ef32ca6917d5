"""One fit of a score model on one set of labels: its rules, its weights, and its scale."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
from scipy.special import logit

from editharness.judging.base import BASE, PRAISE
from editharness.judging.labels import Labels
from editharness.judging.loss import logistic
from editharness.judging.rules import FLOORS, RESTORED
from editharness.judging.score_model import ScoreModel
from editharness.judging.terms import Floats

# In log-odds for each typical difference in a finding: how far a weight may stray from where it starts.
_DOUBT = 0.25
_DOUBT_WHEN_PROPOSED = 0.5
# And this share of where it starts, so that a strong signal leaves the fit more room.
_DOUBT_OF_WEIGHT = 0.5
# What a proposed finding must explain before it gets any weight, in standard errors.
_PRICE, _PRICE_WITHOUT_DIRECTION = 0.3, 1.0
_FEWEST_CONTRADICTIONS = 3
_FEWEST_RATINGS = 6
# How far a model may be stretched to fill the scale. Further, and it would only magnify noise.
_LEAST_SCALE = 0.25


def contradicted_rules(model: ScoreModel, values: Floats, labels: Labels) -> list[str]:
    """The rules whose victims people prefer, or rate highly, on several sources and more often than not."""
    people = labels[~labels.probe]
    verdict = people.target - 0.5
    if (rating := people.rating).any():
        verdict[rating] = people.target[rating] - min(0.5, np.median(people.target[rating]))
    contradicted = []
    for ((entry, name), term), column in zip(model.terms.items(), values.T, strict=True):
        if (
            entry == BASE
            and term.form == "severity"
            and name not in (*FLOORS, RESTORED, PRAISE)
            and (column > 0.25).any()
        ):
            struck = people.contrast((column > 0.25).astype(float))
            by_source = np.bincount(people.source, np.sign(struck * verdict))
            if (by_source > 0).sum() >= max(_FEWEST_CONTRADICTIONS, (by_source < 0).sum()):
                contradicted.append(name)
    return contradicted


def regressed(model: ScoreModel, values: Floats, labels: Labels, proposed: Collection[str]) -> ScoreModel:
    """Logistic regression in which each weight keeps its direction, and is shrunk towards where it starts."""
    defaults = np.array([term.weight for term in model.terms.values()])
    is_new = np.array([entry in proposed for entry, _ in model.terms], bool) | (defaults == 0)
    findings = labels.contrast(model.standard(values))
    # A ceiling, not the weights, decides the comparisons that it enters.
    ceilings = model.ceilings(values).prod(axis=1)
    weight = labels.weight * ceilings[labels.first] * np.where(labels.rating, 1, ceilings[labels.second])
    if (rating := labels.rating).any():
        findings[rating] -= findings[rating].mean(axis=0)

    def solve(design: Floats, mean: Floats, deviation: Floats, least: Floats, price: Floats) -> Floats:
        """With an intercept, which only ratings have."""
        extended = (
            np.append(x, end) for x, end in ((mean, 0), (deviation, 10), (least, -np.inf), (price, 0))
        )
        return logistic(np.column_stack([design, rating]), labels.target, weight, *extended)[:-1]

    # How far the demos bear out the starting weights as a whole.
    starting = np.where(is_new, 0, defaults)
    [trust] = solve(
        (findings @ starting)[:, None], np.array([0.5]), np.ones(1), np.array([0.05]), np.zeros(1)
    )

    # A finding with no better side enters twice, once for each direction.
    is_rule = np.array([term.form == "severity" for term in model.terms.values()], bool)
    free = np.flatnonzero(findings.any(axis=0) & ~is_rule)
    unsigned = free[defaults[free] == 0]
    columns = np.r_[free, unsigned]
    signs = np.r_[np.where(defaults[free] < 0, -1, 1), -np.ones(len(unsigned))]
    design = findings[:, columns] * signs
    # Candidates of one task may differ far less than sources do, and it is they that are compared.
    people = design[~labels.probe]
    typical = np.sqrt((people**2).sum(axis=0) / np.maximum((people != 0).sum(axis=0), 1)).clip(0.25, 2)
    expected = trust * np.abs(starting[columns])
    deviation = (
        np.where(is_new[columns], _DOUBT_WHEN_PROPOSED, _DOUBT) / typical + _DOUBT_OF_WEIGHT * expected
    )
    noise = np.sqrt(np.where(labels.probe, 0, weight) @ design**2) / 2
    price = noise * is_new[columns] * np.where(defaults[columns] == 0, _PRICE_WITHOUT_DIRECTION, _PRICE)
    amounts = solve(design, expected, deviation, np.zeros(len(columns)), price)

    weights = trust * starting
    weights[free] = np.bincount(columns, amounts * signs, len(weights))[free]
    terms = {
        key: replace(term, weight=w)
        for (key, term), w in zip(model.terms.items(), weights.tolist(), strict=True)
    }
    return replace(model, terms=terms, scale=1.0)


def calibrated(
    model: ScoreModel, values: Floats, labels: Labels, defaults: ScoreModel | None = None
) -> ScoreModel:
    """On the usual scale, anchored on the demos, and with the weights that `defaults` guarantees."""
    people = labels[~labels.probe]
    stretch = ScoreModel.scale / _anchor_and_scale(model, values, people)[1]
    # Where the scores spread further than usual, a fault must weigh more to count for as much.
    spread = float(model.shares(values[people.candidates]).sum(axis=1).std()) * stretch / ScoreModel.scale
    terms = {}
    for key, term in model.terms.items():
        weight, default = stretch * term.weight, (defaults or model).terms[key]
        if term.form == "severity":
            weight = default.weight * max(1, spread)
        elif abs(weight) < default.least * abs(default.weight):
            weight = default.weight * default.least
        terms[key] = replace(
            term, weight=_short(weight), centre=_short(term.centre), spread=_short(term.spread)
        )
    stretched = replace(model, terms=terms, scale=ScoreModel.scale)
    return replace(stretched, anchor=_short(_anchor_and_scale(stretched, values, people)[0]))


def _anchor_and_scale(model: ScoreModel, values: Floats, people: Labels) -> tuple[float, float]:
    """Scores spread as the ratings do. Pairs fix only the order, so a typical candidate scores 3."""
    ratings = people[people.rating]
    is_rated = len(ratings.target) >= _FEWEST_RATINGS
    own = values[ratings.first if is_rated else people.candidates]
    is_open = model.ceilings(own).prod(axis=1) > 0.5
    if not is_open.any():
        return model.anchor, model.scale
    sums = model.shares(own[is_open]).sum(axis=1)
    if not is_rated:
        return float(np.median(sums)), max(float(sums.std()), model.scale / 2)
    wanted = logit(0.05 + 0.9 * ratings.target[is_open])
    scale = max(float(sums.std() / (wanted.std() + 0.1)), _LEAST_SCALE * model.scale)
    return float(sums.mean() - model.scale * wanted.mean()), scale


def _short(number: float) -> float:
    """Rounded as a library stores it, so that what is gated is what ships."""
    return float(f"{number:.4g}") + 0.0
