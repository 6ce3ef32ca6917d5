"""Every outside score that the demos carry and the library does not weigh yet, as a tool."""

from collections.abc import Sequence
from dataclasses import dataclass

from editharness.data import Demo
from editharness.data.outside import PREFIX, outside_scores
from editharness.evolution.analysis import Analysis
from editharness.evolution.proposers.admission import Admission
from editharness.instruments.outside import OUTSIDE
from editharness.judging.outside import outside_names
from editharness.library import Tool
from editharness.library.entries import slug


@dataclass(frozen=True)
class UnusedOutsideScores:
    demos: Sequence[Demo]

    def propose(self, analysis: Analysis, admission: Admission) -> None:
        carried = list(map(outside_scores, self.demos))
        used = set(outside_names(analysis.library.entries).values())
        for name in sorted({name for scores in carried for name in scores} - used):
            tool = outside_tool(name)
            # The demos that lack it would be unscored for all that is proposed beside it.
            lacking = [d for d, own in zip(self.demos, carried, strict=True) if None in own.get(name, [None])]
            if lacking:
                count = f"{len(lacking)} of the {len(self.demos)} demos"
                admission.drop(
                    tool, f"{count} lack a number in {PREFIX}{name}. The first: {lacking[0].label}"
                )
            elif fault := admission.write(tool, may_replace=False):
                admission.drop(tool, fault)


def outside_tool(name: str) -> Tool:
    return Tool.compose(
        name=slug(PREFIX + name),
        description=f"Weighs the outside score {name}, which each task must carry.",
        runs="instrument",
        instrument=OUTSIDE,
        always=True,
        parameters={"name": name},
    )
