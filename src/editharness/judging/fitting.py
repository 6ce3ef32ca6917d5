"""Fitting a score model to labels, and scoring each source with a model that was fitted without it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import TypeAlias

import numpy as np

from editharness.instruments import Learner
from editharness.judging.base import BASE
from editharness.judging.labels import Labels, Mask
from editharness.judging.loss import gain_of, loss
from editharness.judging.regression import calibrated, contradicted_rules, regressed
from editharness.judging.score_model import ScoreModel
from editharness.judging.terms import Floats, Key, Term
from editharness.library import Weighing

Learners: TypeAlias = Mapping[Key, tuple[Learner, Floats]]
"""For each finding that is learned from the labels: its instrument, and each candidate's embedding."""

FOLDS = 10
# In standard errors: by how much fitted weights must beat the defaults, on unseen sources, to replace them.
_CONVINCING = 0.5


@dataclass(frozen=True)
class Fit:
    model: ScoreModel
    vectors: dict[Key, Floats]
    scores: Floats
    """Each labelled candidate's score from a model that never saw its source, and NaN for the others."""
    values: Floats
    """The findings, with those that were learned."""

    def weighing(self, labels: Labels) -> Weighing:
        """As a library stores it. Of the base, only the findings that this judge gives are listed."""
        given = [not np.isnan(column).all() for column in self.values.T]
        used = {
            key for key, is_given in zip(self.model.terms, given, strict=True) if is_given or key[0] != BASE
        }
        margin = _tie_margin(self.scores, labels[~labels.probe & ~labels.rating])
        return self.model.weighing(used).model_copy(update={"margin": margin})


def fit(
    start: ScoreModel, values: Floats, labels: Labels, proposed: Collection[str], learners: Learners
) -> Fit:
    """`labels` may name only scored candidates."""
    folds = np.unique(labels.source, return_inverse=True)[1] % FOLDS
    fold_of = np.full(len(values), -1)
    fold_of[labels.first], fold_of[labels.second[~labels.rating]] = folds, folds[~labels.rating]

    @cache
    def vector(key: Key, *unseen: int) -> Floats:
        return _learn(*learners[key], labels[~labels.probe & ~np.isin(folds, unseen)])

    def with_learned(*unseen: int) -> Floats:
        """A learned finding never comes from a vector that saw the candidate's source, or a held-out one."""
        filled = values.copy()
        for key, (_, embeddings) in learners.items():
            for fold in np.unique(folds):
                own = fold_of == fold
                filled[own, list(start.terms).index(key)] = embeddings[own] @ vector(
                    key, *sorted({fold, *unseen})
                )
        return filled

    everything = with_learned()
    scaled = _standardised(start, everything[labels[~labels.probe].candidates])

    def train(known: Floats, rows: Mask) -> tuple[ScoreModel, ScoreModel]:
        """With the default weights, and with fitted ones."""
        own = labels[rows]
        rules = dict.fromkeys(contradicted_rules(start, known, own), False) | dict(start.rules)
        fitted = regressed(replace(scaled, rules=rules), known, own, proposed)
        return calibrated(replace(start, rules=rules), known, own), calibrated(fitted, known, own, start)

    scores = np.full((2, len(values)), np.nan)
    for fold in np.unique(folds):
        known, unseen = with_learned(fold), fold_of == fold
        # With one source there is nothing else to learn from.
        models = train(known, folds != fold) if (folds != fold).any() else (start, start)
        scores[:, unseen] = [model.predict(known[unseen]) for model in models]
    gain, error = gain_of(labels, loss(labels, scores[0]), loss(labels, scores[1]))
    # A proposal has no proven default, so there the burden is on the plain average.
    columns = zip(start.terms, everything.T, strict=True)
    has_proposals = any(
        key[0] in proposed and len(np.unique(each[~np.isnan(each)])) > 1 for key, each in columns
    )
    is_better = gain > (-_CONVINCING if has_proposals else _CONVINCING) * error
    model = train(everything, np.ones(len(folds), bool))[is_better]
    return Fit(model, {key: vector(key).round(5) for key in learners}, scores[int(is_better)], everything)


def _standardised(model: ScoreModel, values: Floats) -> ScoreModel:
    """Centred on the demos, so that a finding's absence is neither a gain nor a loss."""
    columns = zip(model.terms.items(), values.T, strict=True)
    return replace(
        model,
        terms={key: term if key[0] == BASE else _centred(term, column) for (key, term), column in columns},
    )


def _centred(term: Term, values: Floats) -> Term:
    signal = term.signal(values[~np.isnan(values)])
    if len(signal) < 2:
        return term
    if term.form != "amount" or term.least:
        return replace(term, centre=float(signal.mean()))
    # The floor keeps a finding that hardly varied in the demos from ruling when it does vary.
    return replace(term, centre=float(signal.mean()), spread=max(float(signal.std()), term.spread / 4))


def _tie_margin(scores: Floats, pairs: Labels) -> float:
    """The least margin that gets the most pairs right, counting ties as a third outcome."""
    lead = pairs.contrast(scores)
    order = np.argsort(np.abs(lead))
    # Calling a pair a tie wins it when people tied, and loses it when its order was right.
    won = (pairs.target == 0.5).astype(int) - (lead * (pairs.target - 0.5) > 0)
    totals = np.cumsum(won[order])
    fitted = 1.001 * np.abs(lead)[order][totals.argmax()] if len(totals) and totals.max() > 1 else 0
    return max(round(float(fitted), 4), Weighing().margin)


def _learn(learner: Learner, embeddings: Floats, labels: Labels) -> Floats:
    differences, lead = labels.contrast(embeddings), labels.target - 0.5
    if (rating := labels.rating).any():
        # A rating is compared with the average rated candidate.
        differences[rating] -= differences[rating].mean(axis=0)
        lead[rating] -= lead[rating].mean()
    return learner.learn(differences * np.sign(lead)[:, None], labels.weight * np.abs(2 * lead))
