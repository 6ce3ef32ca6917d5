"""What the orchestrator is shown: judgements of the training part, right and wrong, and nothing else."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from editharness.data import Demo, Edit
from editharness.evaluation.metrics import is_unscored
from editharness.evolution.ledger import Ledger
from editharness.evolution.records import Round, Worth
from editharness.judging import Finding, Judgement, Step
from editharness.judging.intent import Intent
from editharness.library import Library

# A rated edit is judged wrongly when its place among the demos is off by this share of them.
_FAR_OFF = 0.25


@dataclass(frozen=True)
class Side:
    """One candidate of a case."""

    edit: Edit
    label: float
    score: float
    findings: list[Finding]
    steps: list[Step]


@dataclass(frozen=True)
class Case:
    """Two candidates that people ranked, or for ratings one that they rated."""

    demo: Demo
    intent: Intent | None
    sides: dict[str, Side]
    """By what people thought of each: `Preferred` and `Rejected`, two tied ones, or a rating."""
    error: float
    """How far the judgement is from the label, in points. At or above 0 it is wrong."""


@dataclass(frozen=True)
class Analysis:
    library: Library
    training: Sequence[Demo]
    wrong: list[Case]
    right: list[Case]
    worths: list[Worth]
    history: Sequence[Round]
    rng: np.random.Generator


def analyse(ledger: Ledger, history: Sequence[Round]) -> Analysis:
    """Cases come in a random order that favours the worst, so that no round repeats the last."""
    evaluator, incumbent, places = ledger.evaluator, ledger.incumbent, ledger.split.training
    rng = np.random.default_rng([evaluator.settings.seed, len(history)])
    training = [evaluator.scorer.demos[index] for index in places]
    cases = worst_cases(training, evaluator.judgements(incumbent, places))
    keys = rng.exponential(size=len(cases)) * np.arange(2, len(cases) + 2)
    cases = [cases[index] for index in np.argsort(keys)]
    wrong, right = [case for case in cases if case.error >= 0], [case for case in cases if case.error < 0]
    return Analysis(incumbent.library, training, wrong, right, incumbent.worths(places), history, rng)


def worst_cases(demos: Sequence[Demo], judgements: Sequence[Judgement]) -> list[Case]:
    """Each scored demo's worst pair, the most wrong first. A failure is no mistake to learn from."""
    scored = [(demo, each) for demo, each in zip(demos, judgements, strict=True) if not is_unscored(each)]
    cases = [_worst_pair(demo, each) for demo, each in scored if len(demo.scores) > 1]
    cases += _rated([(demo, each) for demo, each in scored if len(demo.scores) == 1])
    return sorted(cases, key=lambda case: -case.error)


def _side(demo: Demo, judgement: Judgement, index: int) -> Side:
    steps = judgement.reasoning[index] if judgement.reasoning else []
    return Side(
        demo.edits[index], demo.scores[index], judgement.scores[index] or 0, judgement.findings[index], steps
    )


def _worst_pair(demo: Demo, judgement: Judgement) -> Case:
    scores = np.array(judgement.scores, float)
    if len(set(demo.scores)) == 1:
        order = scores.argsort()
        places = {"First tied": order[-1], "Second tied": order[0]}
        error = float(np.ptp(scores)) if len(judgement.ranking) > 1 else -1.0
    else:
        errors = np.where(
            np.greater.outer(demo.scores, demo.scores), -np.subtract.outer(scores, scores), -np.inf
        )
        places = dict(
            zip(("Preferred", "Rejected"), np.unravel_index(errors.argmax(), errors.shape), strict=True)
        )
        error = float(errors.max())
    return Case(
        demo, judgement.intent, {name: _side(demo, judgement, int(at)) for name, at in places.items()}, error
    )


def _rated(rated: Sequence[tuple[Demo, Judgement]]) -> list[Case]:
    """An edit is good or bad by its rating alone, whichever way the judge erred."""
    ratings = np.array([demo.scores[0] for demo, _ in rated])
    wanted, given = (
        rankdata(x) / max(len(rated), 1) for x in (ratings, [each.scores[0] for _, each in rated])
    )
    cases = []
    for (demo, judgement), place, miss in zip(rated, wanted, np.abs(wanted - given), strict=True):
        # Many equal ratings share a middling place, even when they are the lowest or the highest.
        third = {ratings.min(): 0, ratings.max(): 2}.get(demo.scores[0], min(int(3 * place), 2))
        standing = ("Low", "Middling", "High")[third]
        scale = f"where ratings run from {ratings.min():g} to {ratings.max():g}"
        name = f"{standing}-rated ({demo.scores[0]:g}, {scale})"
        cases.append(
            Case(demo, judgement.intent, {name: _side(demo, judgement, 0)}, 4 * float(miss - _FAR_OFF))
        )
    return cases
