"""Which instruments would explain the training labels that a library misses."""

from dataclasses import dataclass

import numpy as np

from editharness.evolution.assessment import Assessor
from editharness.evolution.bench import Bench
from editharness.evolution.drafts import instrument_tool
from editharness.evolution.fitting import fit
from editharness.evolution.significance import loss
from editharness.evolution.splits import Split
from editharness.instruments import instrument_names
from editharness.library import Library


@dataclass(frozen=True)
class Lead:
    """An instrument that is not in the library, with what it shows on the training part."""

    instrument: str
    gain: float
    """How far it would lower the loss, cross-validated within the training part."""
    observations: list[str]


def survey(bench: Bench, assessor: Assessor, library: Library, split: Split) -> list[Lead]:
    """Every unused instrument with its default parameters, the most promising first."""
    if library.mode != "direct":
        return []
    incumbent = assessor.assess(library)
    leads = []
    for name in sorted(set(instrument_names()) - {tool.instrument for tool in library.tools}):
        instrument = bench.observer.instruments[name]
        if any(field.is_required() for field in instrument.parameters.model_fields.values()):
            continue
        tool = instrument_tool("being-surveyed", bench.observer.instruments, name, {})
        tried = assessor.assess(library.with_entry(tool))
        labels = assessor.labels[incumbent.rows & tried.rows & np.isin(assessor.labels.demo, split.training)]
        if not len(labels.target):
            continue
        before, after = fit(incumbent.table, labels), fit(tried.table, labels)
        gain = (loss(labels, before.predicted) - loss(labels, after.predicted)).sum()
        weights = {measure: after.terms[tool.name, measure].weight for measure in instrument.measures}
        strongest = max(map(abs, weights.values()))
        observations = [
            f"Better edits have a {('lower', 'higher')[weight > 0]} {instrument.measures[measure].meaning}."
            for measure, weight in weights.items()
            if abs(weight) >= max(strongest / 2, 0.3)
        ]
        leads.append(Lead(name, float(gain), observations))
    return sorted(leads, key=lambda lead: -lead.gain)
