"""From one candidate's findings to its score."""

from collections.abc import Mapping, Sequence
from functools import partial

from scipy.special import expit

from editharness.instruments.pixels import ramp
from editharness.judging.base import BASE, DONE, FLOORS, KEPT
from editharness.judging.judgement import Finding
from editharness.judging.terms import Key, Term, Values
from editharness.judging.verdicts import VERDICT
from editharness.library import Library

# A requirement starts to count as failed when its yes is this unlikely, and has failed at the second.
_FAILING, _FAILED = 0.02, 0.005
# The share of the scale that is left to a candidate that fails a requirement: it scores at most 1.8.
_LEFT_AFTER_FAILURE = 0.2


def weigh(
    library: Library, terms: Mapping[Key, Term], findings: Sequence[Finding]
) -> tuple[float, list[Finding]]:
    """The score, and the findings with their effects on it."""
    if is_bare_verdict(library):
        [verdict] = (finding for finding in findings if finding.entry == VERDICT)
        return verdict.value, [verdict.model_copy(update={"effect": verdict.value - 3})]

    score = partial(score_of, anchor=library.weighing.anchor, scale=library.weighing.scale)

    weighed = [terms.get((finding.entry, finding.name)) for finding in findings]
    shares = [t.weight * t.standard(f.value) if t else 0.0 for t, f in zip(weighed, findings, strict=True)]
    total = sum(shares)
    result = float(score(total))
    points_each = (result - score(0.0)) / total if total else 0.0
    effects = [share * points_each for share in shares]
    for index, finding in enumerate(findings):
        lowered = under_ceiling(result, ceiling(finding))
        effects[index] += lowered - result
        result = lowered
    return result, [f.model_copy(update={"effect": float(e)}) for f, e in zip(findings, effects, strict=True)]


def score_of(total: Values, anchor: float, scale: float) -> Values:
    """From the sum of weighted findings to the scale of 1 to 5."""
    score: Values = 1 + 4 * expit((total - anchor) / scale)
    return score


def under_ceiling(score: Values, ceiling: Values) -> Values:
    return 1 + (score - 1) * ceiling


def ceiling(finding: Finding) -> float:
    """The share of the scale that a finding leaves open. No weight, fitted or stated, can buy it back."""
    if finding.entry != BASE:
        return 1.0
    if finding.name in FLOORS:
        return 0.0
    if finding.name in (DONE, KEPT):
        failed = ramp(finding.value, _FAILING, _FAILED)
    else:
        failed = finding.value if finding.name == "unrelated" else 0.0
    return 1 - failed * (1 - _LEFT_AFTER_FAILURE)


def is_bare_verdict(library: Library) -> bool:
    """As in the paper: with no base and no weights, the judge's verdict is the score."""
    return library.mode != "direct" and not library.base and not library.weighing.weights
