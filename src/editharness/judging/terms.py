"""How each finding that a library can produce enters the score, before any fitting."""

from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from editharness.instruments import Instruments
from editharness.judging import base, rules
from editharness.judging.criteria import closed_outputs
from editharness.judging.small.criteria import RISE, SEEN
from editharness.judging.verdicts import VERDICT
from editharness.library import Entry, Library, Skill

Key: TypeAlias = tuple[str, str]
"""A finding's entry and name."""
Floats: TypeAlias = NDArray[np.float64]

ENTRY_WEIGHT = 1.0
"""The default weight of an entry, shared by those of its findings whose better side is known."""
_SURE_YES = 0.25


@dataclass(frozen=True)
class Term:
    """A finding adds `weight × standard(value)` to the sum that becomes the score."""

    weight: float
    centre: float = 0.0
    spread: float = 1.0
    form: Literal["amount", "chance", "chance of a fault", "severity"] = "amount"
    """A chance is a probability of yes. A severity runs from 0 to 1, and is 0 for most candidates."""
    leaves: float = 1.0
    """The share of the scale that is left at a severity of 1. No weight can buy the rest back."""
    least: float = 0.0
    """The share of its default weight that no fit can take away."""

    def signal(self, value: Floats) -> Floats:
        """Log-odds, but for a sure pass, which counts for less so that it cannot buy back a sure failure."""
        if self.form == "chance of a fault":
            return _SURE_YES * np.log(2 * value) - np.log(2 - 2 * value)
        return np.log(2 * value) - _SURE_YES * np.log(2 - 2 * value) if self.form == "chance" else value

    def standard(self, value: Floats) -> Floats:
        """Distance from the centre in spreads, compressed past two so that no outlier decides alone."""
        return 2 * np.arcsinh((self.signal(value) - self.centre) / self.spread / 2)


def _chance(weight: float, least: float = 0.0) -> Term:
    return Term(weight, spread=1.5, form="chance", least=least)


def _rise(weight: float, least: float = 0.0) -> Term:
    return Term(weight, spread=0.5, least=least)


def _rule(weight: float = 0.0, leaves: float = 1.0) -> Term:
    return Term(weight, form="severity", leaves=leaves, least=0.5)


# Whatever the demos say, following the instruction keeps this share of its weight.
_INSTRUCTION = 1 / 3
BASE_TERMS = {
    base.DONE: _chance(0.5, _INSTRUCTION),
    base.KEPT: _chance(0.25),
    base.CLEAN: _chance(0.25),
    base.SHOWN: _chance(0.25, _INSTRUCTION),
    base.MOVED: _chance(0.15),
    base.FORMED: _chance(0.5),
    base.PLEASES: _chance(0.5),
    base.CHECKLIST: _chance(0.15),
    base.WORST_CHECK: _chance(0.15),
    SEEN: _chance(0.75, _INSTRUCTION),
    RISE: _rise(0.2, _INSTRUCTION),
    rules.RESTORED: _rule(1.5),
    base.PRAISE: _rule(-6),
    "blank": _rule(leaves=0),
    "unchanged": _rule(leaves=0),
    "drifted": _rule(leaves=0.05),
    "smudged": _rule(leaves=0.15),
    "too little": _rule(leaves=0.15),
    "stitched": _rule(leaves=0.15),
    "unrelated": _rule(-4, leaves=0.2),
    rules.NOT_DONE: _rule(leaves=0.2),
    rules.NOT_KEPT: _rule(leaves=0.2),
    **dict.fromkeys(("blurred", "oversharpened", "oversaturated", "pattern"), _rule(-4)),
    "cast": _rule(-2),
    "strayed": _rule(-1.5),
}


def default_terms(library: Library, instruments: Instruments) -> dict[Key, Term]:
    terms = {(base.BASE, name): term for name, term in BASE_TERMS.items()} if library.base else {}
    if library.mode != "direct":
        return terms | {(VERDICT, "score"): Term(2 * ENTRY_WEIGHT, centre=3, least=_INSTRUCTION)}
    for entry in library.entries:
        directed = _directions(entry, instruments)
        share = ENTRY_WEIGHT / max(1, sum(bool(term.weight) for term in directed.values()))
        for name, term in directed.items():
            terms[entry.name, name] = replace(term, weight=term.weight * share, least=float(entry.pinned))
    return terms


def _directions(entry: Entry, instruments: Instruments) -> dict[str, Term]:
    if isinstance(entry, Skill):
        if entry.against_source:
            return {name: _rise(direction) for name, (_, direction) in entry.questions.items()}
        good, bad = _chance(1), replace(_chance(-1), form="chance of a fault")
        return {name: good if direction > 0 else bad for name, (_, direction) in entry.questions.items()}
    if entry.instrument:
        measures = instruments[entry.instrument].measures
        return {name: Term(m.direction, m.centre, m.spread) for name, m in measures.items()}
    if entry.runs == "inline":
        return dict.fromkeys(closed_outputs(entry), _chance(1))
    if closed_outputs(entry):
        return {output.name: _chance(output.direction) for output in entry.outputs}
    scales = {"boolean": (0.5, 0.5), "integer": (0.0, 3.0), "number": (0.0, 1.0)}
    return {o.name: Term(o.direction, *scales[o.type]) for o in entry.outputs if o.type in scales}
