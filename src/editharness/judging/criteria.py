"""Closed questions about one candidate, as the base and a library's entries put them."""

import math
from dataclasses import dataclass, field

from editharness.judging.judgement import Finding
from editharness.library import Entry, Skill, Tool, View

# A rise in log-odds tells an edit from no edit, but past this it says nothing of how good the edit is.
_LARGEST_RISE = 4.0


@dataclass(frozen=True)
class Criterion:
    entry: str
    name: str
    question: str
    rubric: str = ""
    view: View = field(default_factory=View)
    against_source: bool = False
    inverted: bool = False
    """Its finding is the probability of no."""
    describes: bool = False

    def finding(self, chance: float, source_chance: float | None, description: str) -> Finding:
        value, evidence = 1 - chance if self.inverted else chance, description if self.describes else ""
        if source_chance is not None:
            rise = (_log_odds(chance) - _log_odds(source_chance)) * (-1 if self.inverted else 1)
            value = min(max(rise, -_LARGEST_RISE), _LARGEST_RISE)
            evidence = f"yes went from {source_chance:.0%} for the source to {chance:.0%}"
        elif self.inverted:
            evidence = f"{value:.0%} no"
        question = "" if self.question == self.name else self.question
        return Finding(entry=self.entry, name=self.name, value=value, evidence=evidence, question=question)


def criteria_of(entry: Entry) -> list[Criterion]:
    """Empty for a tool that runs on an instrument, or whose reply is more than yes and no."""
    if isinstance(entry, Skill):
        return [
            Criterion(
                entry.name,
                name,
                text,
                entry.rubric,
                entry.view,
                entry.against_source,
                describes=entry.describes,
            )
            for name, (text, _) in entry.questions.items()
        ]
    return [
        Criterion(entry.name, name, text, entry.procedure, View(**entry.parameters))
        for name, text in closed_outputs(entry).items()
    ]


def closed_outputs(tool: Tool) -> dict[str, str]:
    """A tool's questions by output, when all are yes or no. Probabilities then tell more than a reply."""
    if tool.runs == "inline":
        return {"passes": "By this procedure, is the edited image good?"}
    if all(output.type == "boolean" for output in tool.outputs):
        return {
            output.name: output.description or f"{output.name.replace('_', ' ')}?" for output in tool.outputs
        }
    return {}


def _log_odds(chance: float) -> float:
    return math.log(chance / (1 - chance))
