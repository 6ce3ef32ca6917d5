"""Every instrument that the library does not use yet, as a tool. The fit decides which of them count."""

from dataclasses import dataclass
from typing import Any

from editharness.evolution.analysis import Analysis
from editharness.evolution.proposers.admission import Admission
from editharness.instruments import Instruments, instrument_names
from editharness.library import Output, Tool
from editharness.library.entries import slug


@dataclass(frozen=True)
class UnusedInstruments:
    instruments: Instruments

    def propose(self, analysis: Analysis, admission: Admission) -> None:
        entries = [*analysis.library.entries, *(proposal.entry for proposal in admission.proposed.proposals)]
        used = {entry.instrument for entry in entries if isinstance(entry, Tool)}
        for name in instrument_names():
            fields = self.instruments[name].parameters.model_fields
            if name not in used and not any(field.is_required() for field in fields.values()):
                defaults = {key: field.default for key, field in fields.items() if field.default}
                tool = instrument_tool(self.instruments, name, defaults)
                if fault := admission.write(tool, may_replace=False):
                    admission.drop(tool, fault)


def instrument_tool(instruments: Instruments, name: str, parameters: dict[str, Any]) -> Tool:
    """In the instrument's own words, since a model's account of a measurement can mislead."""
    # An instrument costs less than routing it would, and is silent where it has nothing to say.
    return Tool.compose(
        name=slug(name),
        description=instruments[name].summary,
        runs="instrument",
        instrument=name,
        always=True,
        outputs=[
            Output(name=measure, type="number", description=each.meaning, direction=each.direction)
            for measure, each in instruments[name].measures.items()
        ],
        parameters=parameters,
    )
