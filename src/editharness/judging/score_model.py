"""From findings to a score. Fitting, gating, pruning and scoring all go through this one model."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from editharness.instruments import Instruments
from editharness.judging.base import BASE
from editharness.judging.judgement import Finding
from editharness.judging.terms import Floats, Key, Term, default_terms
from editharness.library import Library, Weighing, Weight

if TYPE_CHECKING:
    from editharness.judging.fitting import Fit, Learners
    from editharness.judging.labels import Labels


@dataclass(frozen=True)
class ScoreModel:
    """`values` has a row for each candidate and a column for each term, with NaN for an absent finding."""

    terms: Mapping[Key, Term]
    anchor: float = Weighing().anchor
    scale: float = Weighing().scale
    rules: Mapping[str, bool] = field(default_factory=dict)
    """A rule of the base that is False here has no effect."""
    is_bare_verdict: bool = False
    """As in the paper: with no base and no weights, the judge's verdict is the score."""

    @classmethod
    def of(cls, library: Library, instruments: Instruments) -> Self:
        """The default terms, overridden by whatever the library states."""
        weighing, terms = library.weighing, default_terms(library, instruments)
        for (entry, name), term in terms.items():
            if stated := weighing.weights.get(entry, {}).get(name):
                terms[entry, name] = replace(term, **stated.model_dump(exclude_none=True))
        is_bare = library.mode != "direct" and not library.base and not weighing.weights
        return cls(terms, weighing.anchor, weighing.scale, weighing.rules, is_bare)

    def fit(
        self,
        values: Floats,
        labels: "Labels",
        proposed: Collection[str] = (),
        learners: "Learners | None" = None,
    ) -> "Fit":
        """Fit to `labels`, starting from these weights. The `proposed` entries start from none."""
        from editharness.judging.fitting import fit  # SciPy's optimisers are slow to import.

        return fit(self, values, labels, proposed, learners or {})

    def predict(self, values: Floats) -> Floats:
        """Scores from 1 to 5."""
        if self.is_bare_verdict:
            return values[:, 0]
        uncapped = self._uncapped(self.shares(values).sum(axis=1))
        return np.asarray(1 + (uncapped - 1) * self.ceilings(values).prod(axis=1))

    def explain(self, findings: Sequence[Finding]) -> tuple[float, list[Finding]]:
        """One candidate's score, and its findings with their effects on it."""
        values = self.values([findings])
        score = float(self.predict(values)[0])
        if self.is_bare_verdict:
            effects = np.array([score - 3])
        else:
            shares = self.shares(values)[0]
            neutral, uncapped = self._uncapped(np.array([0, shares.sum()]))
            effects = shares * (uncapped - neutral) / (shares.sum() or 1)
            effects += np.diff((uncapped - 1) * self.ceilings(values)[0].cumprod(), prepend=uncapped - 1)
        by_key = dict(zip(self.terms, effects.tolist(), strict=True))
        return score, [f.model_copy(update={"effect": by_key.get((f.entry, f.name), 0.0)}) for f in findings]

    def values(self, candidates: Sequence[Sequence[Finding]]) -> Floats:
        found = [{(each.entry, each.name): each.value for each in findings} for findings in candidates]
        return np.array([[own.get(key, np.nan) for key in self.terms] for own in found], float)

    def standard(self, values: Floats) -> Floats:
        """Each finding in spreads from its centre. One that is absent, or switched off, is 0."""
        standard = np.zeros_like(values)
        present = ~np.isnan(values).all(axis=0) & self._are_on
        for column, term in enumerate(self.terms.values()):
            if present[column]:
                standard[:, column] = term.standard(values[:, column])
        return np.where(np.isnan(standard), 0, standard)

    def shares(self, values: Floats) -> Floats:
        """What each finding adds to the sum."""
        return self.standard(values) * [term.weight for term in self.terms.values()]

    def ceilings(self, values: Floats) -> Floats:
        """The share of the scale that each finding leaves open."""
        taken = np.array([1 - term.leaves for term in self.terms.values()]) * self._are_on
        return np.asarray(1 - np.where(np.isnan(values), 0, values) * taken)

    def weighing(self, used: Collection[Key]) -> Weighing:
        """As a library stores it, with weights for the `used` findings."""
        weights: dict[str, dict[str, Weight]] = {}
        for (entry, name), term in self.terms.items():
            if (entry, name) in used:
                weights.setdefault(entry, {})[name] = Weight(
                    weight=term.weight, centre=term.centre, spread=term.spread
                )
        return Weighing(anchor=self.anchor, scale=self.scale, weights=weights, rules=dict(self.rules))

    @property
    def _are_on(self) -> NDArray[np.bool_]:
        return np.array([entry != BASE or self.rules.get(name, True) for entry, name in self.terms], bool)

    def _uncapped(self, sums: Floats) -> Floats:
        return np.asarray(3 + 2 * np.tanh((sums - self.anchor) / self.scale / 2))
