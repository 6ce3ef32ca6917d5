"""How each finding that a library can produce enters the score, before and after fitting."""

from dataclasses import dataclass, replace
from typing import TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from editharness.instruments import Instruments
from editharness.judging.base import BASE, CLEAN, DONE, FAULTS, FLOORS, KEPT, PRAISE
from editharness.judging.direct import closed_outputs, questions_of
from editharness.judging.verdicts import VERDICT
from editharness.library import Entry, Library, Skill

Key: TypeAlias = tuple[str, str]
"""A finding's entry and name."""
Values = TypeVar("Values", float, NDArray[np.float64])

ENTRY_WEIGHT = 1.0
"""The default weight of an entry, shared by those of its findings whose better side is known."""
_BASE_WEIGHTS = {DONE: 1.0, KEPT: 0.25, CLEAN: 0.25}
_FAULT_WEIGHT = -4.0
_PRAISE_WEIGHT = -6.0
_CHANCE_SPREAD = 1.5
_SURE_YES = 0.25


@dataclass(frozen=True)
class Term:
    """A finding adds `weight × standard(value)` to the sum that becomes the score."""

    weight: float
    centre: float = 0.0
    spread: float = 1.0
    chance: bool = False
    """The value is a probability of yes, and `centre` and `spread` are those of its `signal`."""
    fault: bool = False
    """The value is a severity that is 0 for most candidates, so its centre and spread are never fitted."""

    def signal(self, value: Values) -> Values:
        """Log-odds, but for a sure yes, which counts for less so that it cannot buy back a sure no."""
        return np.log(2 * value) - _SURE_YES * np.log(2 - 2 * value) if self.chance else value

    def standard(self, value: Values) -> Values:
        """Distance from the centre in spreads, compressed past two so that no outlier decides alone."""
        compressed: Values = 2 * np.arcsinh((self.signal(value) - self.centre) / self.spread / 2)
        return compressed


def default_terms(library: Library, instruments: Instruments) -> dict[Key, Term]:
    terms: dict[Key, Term] = {}
    if library.base:
        terms |= {(BASE, name): _criterion(weight) for name, weight in _BASE_WEIGHTS.items()}
        terms |= {(BASE, name): Term(_FAULT_WEIGHT, fault=True) for name in FAULTS if name not in FLOORS}
        terms[BASE, PRAISE] = Term(_PRAISE_WEIGHT, fault=True)
    if library.mode != "direct":
        return terms | {(VERDICT, "score"): Term(2 * ENTRY_WEIGHT, centre=3)}
    for entry in library.entries:
        directed = _directions(entry, instruments)
        share = ENTRY_WEIGHT / max(1, sum(bool(term.weight) for term in directed.values()))
        terms |= {(entry.name, name): replace(t, weight=t.weight * share) for name, t in directed.items()}
    return terms


def terms_of(library: Library, instruments: Instruments) -> dict[Key, Term]:
    """The defaults, overridden by whatever the library states."""
    terms = default_terms(library, instruments)
    for (entry, name), term in terms.items():
        if stated := library.weighing.weights.get(entry, {}).get(name):
            terms[entry, name] = replace(term, **stated.model_dump(exclude_none=True))
    return terms


def _directions(entry: Entry, instruments: Instruments) -> dict[str, Term]:
    if isinstance(entry, Skill):
        return dict.fromkeys(questions_of(entry), _criterion(1))
    if entry.instrument:
        measures = instruments[entry.instrument].measures
        return {name: Term(m.direction, m.centre, m.spread) for name, m in measures.items()}
    if entry.runs == "inline":
        return dict.fromkeys(closed_outputs(entry), _criterion(1))
    if closed_outputs(entry):
        return {output.name: _criterion(output.direction) for output in entry.outputs}
    scales = {"boolean": (0.5, 0.5), "integer": (0.0, 3.0), "number": (0.0, 1.0)}
    return {o.name: Term(o.direction, *scales[o.type]) for o in entry.outputs if o.type in scales}


def _criterion(weight: float) -> Term:
    return Term(weight, spread=_CHANCE_SPREAD, chance=True)
