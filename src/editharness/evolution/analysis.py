"""What the orchestrator is shown: judgements of the training part, right and wrong, and nothing else."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from editharness.data import Demo, Edit
from editharness.evaluation.metrics import is_unscored
from editharness.evolution.records import Trial
from editharness.evolution.survey import Lead
from editharness.judging import Finding, Judgement, Step
from editharness.library import Library

_WRONG_SHOWN, _RIGHT_SHOWN = 4, 2
_FINDINGS_SHOWN = 3


@dataclass(frozen=True)
class Side:
    """One candidate of a case."""

    edit: Edit
    score: float
    findings: list[Finding]
    steps: list[Step]


@dataclass(frozen=True)
class Case:
    """Two candidates that people ranked, or for ratings one that they rated."""

    demo: Demo
    better: Side | None
    worse: Side | None
    error: float
    """How far the judgement is from the label, in points. At or above 0 it is wrong."""
    tie: bool = False

    @property
    def sides(self) -> dict[str, Side]:
        names = ("First", "Second") if self.tie else ("Good", "Bad")
        return {name: side for name, side in zip(names, (self.better, self.worse), strict=True) if side}

    @property
    def telling(self) -> list[str]:
        """The names of the findings that most set the two apart."""
        effects: dict[str, float] = {}
        for sign, side in zip((1, -1), self.sides.values(), strict=False):
            for finding in side.findings:
                effects[finding.name] = effects.get(finding.name, 0) + sign * finding.effect
        return sorted(effects, key=lambda name: -abs(effects[name]))[:_FINDINGS_SHOWN]


@dataclass(frozen=True)
class Analysis:
    library: Library
    training: Sequence[Demo]
    wrong: list[Case]
    right: list[Case]
    leads: list[Lead]
    history: Sequence[Trial]


def analyse(
    library: Library,
    training: Sequence[Demo],
    judgements: Sequence[Judgement],
    leads: list[Lead],
    history: Sequence[Trial],
    rng: np.random.Generator,
) -> Analysis:
    """Take one cluster of errors, so that a round's proposals aim at one kind of mistake."""
    cases = worst_cases(training, judgements)
    wrong, right = [case for case in cases if case.error >= 0], [case for case in cases if case.error < 0]
    if wrong:
        # Drawn evenly, so a large cluster comes up more often and a small one still has its turn.
        words = _words(wrong[rng.integers(len(wrong))])
        for found in (wrong, right):
            found.sort(key=lambda case: -len(words & _words(case)) / len(words | _words(case)))
    return Analysis(library, training, wrong[:_WRONG_SHOWN], right[:_RIGHT_SHOWN], leads, history)


def worst_cases(demos: Sequence[Demo], judgements: Sequence[Judgement]) -> list[Case]:
    """Each scored demo's worst pair, the most wrong first. A failure is no mistake to learn from."""
    ratings = [demo.scores[0] for demo in demos if len(demo.scores) == 1]
    scale = min(ratings, default=0), max(ratings, default=0)
    cases = [_worst(d, j, scale) for d, j in zip(demos, judgements, strict=True) if not is_unscored(j)]
    return sorted(cases, key=lambda case: -case.error)


def _worst(demo: Demo, judgement: Judgement, scale: tuple[float, float]) -> Case:
    def side(index: int) -> Side:
        steps = judgement.reasoning[index] if judgement.reasoning else []
        return Side(demo.edits[index], judgement.scores[index] or 0, judgement.findings[index], steps)

    scores = np.array(judgement.scores, float)
    if len(scores) == 1:
        surplus = float(scores[0] - np.interp(demo.scores[0], scale, (1, 5)))
        return Case(
            demo, side(0) if surplus < 0 else None, None if surplus < 0 else side(0), abs(surplus) - 1
        )
    if len(set(demo.scores)) == 1:
        apart = float(np.ptp(scores)) if len(judgement.ranking) > 1 else -1.0
        return Case(demo, side(int(scores.argmax())), side(int(scores.argmin())), apart, tie=True)
    errors = np.where(np.greater.outer(demo.scores, demo.scores), -np.subtract.outer(scores, scores), -np.inf)
    better, worse = np.unravel_index(errors.argmax(), errors.shape)
    return Case(demo, side(int(better)), side(int(worse)), float(errors.max()))


def _words(case: Case) -> set[str]:
    return set(f"{case.demo.instruction} {case.demo.reason}".lower().split())
