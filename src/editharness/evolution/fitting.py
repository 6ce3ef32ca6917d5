"""Fitting weights to labels, and scoring each source with weights that were fitted without it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from editharness.evolution.labels import Floats, Labels, Mask
from editharness.instruments import Learner
from editharness.judging.base import BASE, CRITERIA
from editharness.judging.terms import Key, Term

FOLDS = 10
# Before any demo, a weight is expected at this share of its default, give or take `_DOUBT` for its entry.
_TRUST = 0.5
_DOUBT = 1.0
_DOUBT_WITHOUT_DIRECTION = 0.7
# The base's criteria keep at least this share of their default weight, and its faults this share.
_LEAST_CRITERION = 0.05
_LEAST_FAULT = 0.25


@dataclass(frozen=True)
class Table:
    """The findings of every candidate under one library."""

    terms: Mapping[Key, Term]
    values: Floats
    """Candidates × terms. NaN where a finding is absent."""
    scored: Mask
    ceilings: Floats
    learners: Mapping[Key, tuple[Learner, Floats]] = field(default_factory=dict)
    """For a finding that is learned from the labels: its instrument, and each candidate's embedding."""


@dataclass(frozen=True)
class Fit:
    terms: dict[Key, Term]
    vectors: dict[Key, Floats]
    sums: Floats
    """Each candidate's weighted sum, by weights and vectors that never saw its source."""
    predicted: Floats
    """The same for each row of the labels: the expected target."""


def fit(table: Table, labels: Labels) -> Fit:
    """`labels` may name only scored candidates."""
    folds = np.unique(labels.source, return_inverse=True)[1] % FOLDS
    fold_of = np.full(len(table.values), -1)
    fold_of[labels.first], fold_of[labels.second[~labels.rating]] = folds, folds[~labels.rating]

    @cache
    def vector(key: Key, *unseen: int) -> Floats:
        return _learn(*table.learners[key], labels[~labels.probe & ~np.isin(folds, unseen)])

    def values(*unseen: int) -> Floats:
        """A learned finding never comes from a vector that saw the candidate's source, or a held-out one."""
        filled = table.values.copy()
        for key, (_, embeddings) in table.learners.items():
            for fold in np.unique(folds):
                own = fold_of == fold
                filled[own, list(table.terms).index(key)] = embeddings[own] @ vector(
                    key, *sorted({fold, *unseen})
                )
        return filled

    people = labels[~labels.probe]
    everything = values()
    labelled = people.candidates
    terms = [
        _scaled(term, column[labelled])
        for term, column in zip(table.terms.values(), everything.T, strict=True)
    ]
    standard = _standard(terms, everything)
    model = _Model(list(table.terms), terms, people.contrast(standard)[~people.rating])
    # A ceiling multiplies the score, which for low scores is a shift of the sum by its logarithm.
    shift = labels.contrast(np.log(np.maximum(table.ceilings, 0.02)))

    weights = model.solve(_design(labels, standard), labels, shift)
    sums, margins = np.zeros(len(standard)), np.zeros(len(folds))
    for fold in np.unique(folds):
        seen = folds != fold
        inner = _standard(terms, values(fold)) if table.learners else standard
        design = _design(labels, inner)
        without = model.solve(design[seen], labels[seen], shift[seen])
        sums[fold_of == fold] = inner[fold_of == fold] @ without[:-1]
        margins[~seen] = design[~seen] @ without + shift[~seen]
    fitted = {
        k: replace(t, weight=float(w)) for k, t, w in zip(table.terms, terms, weights[:-1], strict=True)
    }
    return Fit(fitted, {key: vector(key) for key in table.learners}, sums, _tempered(margins, labels))


def logistic(design: Floats, target: Floats, weight: Floats, shift: Floats, prior: Floats) -> Floats:
    """The likeliest weights. `prior` has a row for each: its mean, deviation, least and greatest value."""
    mean, deviation, least, greatest = prior.T
    scaled, offset = design * deviation, design @ mean + shift

    def loss(steps: Floats) -> tuple[float, Floats]:
        margin = scaled @ steps + offset
        value = weight @ (np.logaddexp(0, margin) - target * margin) + steps @ steps / 2
        return value, (weight * (expit(margin) - target)) @ scaled + steps

    bounds = np.column_stack([least - mean, greatest - mean]) / deviation[:, None]
    steps = minimize(loss, np.zeros(len(mean)), jac=True, method="L-BFGS-B", bounds=bounds).x
    return np.asarray(mean + deviation * steps)


class _Model:
    """Logistic regression that shrinks each entry towards the plain average of its findings."""

    def __init__(self, keys: list[Key], terms: list[Term], differences: Floats) -> None:
        rows = []
        for (entry, name), term, column in zip(keys, terms, differences.T, strict=True):
            # Candidates of one task may differ far less than sources do, and it is they that are compared.
            moved = column[column != 0]
            within = float(np.clip(np.sqrt(np.mean(moved**2) / 2), 0.25, 1.5)) if len(moved) else 1.0
            siblings = sum(key[0] == entry and not t.fault for key, t in zip(keys, terms, strict=True))
            doubt = (_DOUBT if term.weight else _DOUBT_WITHOUT_DIRECTION) / np.sqrt(max(siblings, 1)) / within
            least = _LEAST_CRITERION * term.weight if entry == BASE and name in CRITERIA else 0
            if term.fault:
                rows.append((term.weight, abs(term.weight) / 2, -np.inf, _LEAST_FAULT * term.weight))
            else:
                bounds = least if term.weight > 0 else -np.inf, 0 if term.weight < 0 else np.inf
                rows.append((_TRUST * term.weight / within, doubt, *bounds))
        self._prior = np.array([*rows, (0, 10, -np.inf, np.inf)])

    def solve(self, design: Floats, labels: Labels, shift: Floats) -> Floats:
        return logistic(design, labels.target, labels.weight, shift, self._prior)


def _tempered(margins: Floats, labels: Labels) -> Floats:
    """Predictions at their best overall confidence, so that only being bolder or meeker is no gain."""
    design, people = np.column_stack([margins, labels.rating]), np.where(labels.probe, 0, labels.weight)
    prior = np.array([(1, 3, 0, np.inf), (0, 10, -np.inf, np.inf)])
    return np.asarray(expit(design @ logistic(design, labels.target, people, np.zeros(len(margins)), prior)))


def _design(labels: Labels, standard: Floats) -> Floats:
    """The last column is the intercept, which only ratings have."""
    return np.column_stack([labels.contrast(standard), labels.rating])


def _scaled(term: Term, values: Floats) -> Term:
    signal = term.signal(values[~np.isnan(values)])
    if term.fault or len(signal) < 2:
        return term
    # The floor keeps a finding that hardly varied in the demos from ruling when it does vary.
    return replace(term, centre=float(signal.mean()), spread=max(float(signal.std()), term.spread / 10))


def _standard(terms: list[Term], values: Floats) -> Floats:
    columns = [np.nan_to_num(term.standard(column)) for term, column in zip(terms, values.T, strict=True)]
    return np.array(columns).reshape(len(terms), len(values)).T


def _learn(learner: Learner, embeddings: Floats, labels: Labels) -> Floats:
    differences, lead = labels.contrast(embeddings), labels.target - 0.5
    if (rating := labels.rating).any():
        # A rating is compared with the average rated candidate.
        differences[rating] -= differences[rating].mean(axis=0)
        lead[rating] -= lead[rating].mean()
    return learner.learn(differences * np.sign(lead)[:, None], labels.weight * np.abs(2 * lead))
