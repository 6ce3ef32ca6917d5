"""Aspects, from the base's findings. They use its default weights, so they mean the same in any library."""

import math
from collections.abc import Mapping, Sequence

from editharness.judging import base, rules
from editharness.judging.judgement import Aspects, Finding
from editharness.judging.small.criteria import SEEN
from editharness.judging.terms import BASE_TERMS
from editharness.library import Weighing

_QUESTIONS = {
    "instruction": (base.DONE, base.SHOWN, SEEN, base.MOVED, base.CHECKLIST, base.WORST_CHECK),
    "kept": (base.KEPT,),
    "looks": (base.CLEAN, base.FORMED),
}
_FAULTS = {
    "instruction": (
        "blank",
        "unchanged",
        "drifted",
        "too little",
        "smudged",
        "stitched",
        "unrelated",
        rules.NOT_DONE,
    ),
    "kept": ("blank", "stitched", "unrelated", "strayed", "cast", rules.NOT_KEPT),
    "looks": ("blank", "smudged", "blurred", "oversharpened", "oversaturated", "pattern", base.PRAISE),
}


def aspects_of(findings: Sequence[Finding], weighing: Weighing) -> Aspects:
    values = {f.name: f.value for f in findings if f.entry == base.BASE and weighing.rules.get(f.name, True)}
    # A question whose weight is 0 is not asked, but for those about the other two aspects.
    stated = weighing.weights.get(base.BASE, {})
    weights = [stated[name].weight for name in _QUESTIONS["looks"] if name in stated]
    return Aspects(
        instruction=_rating("instruction", values),
        kept=_rating("kept", values),
        looks=_rating("looks", values) if any(weights) or not weights else None,
    )


def _rating(aspect: str, values: Mapping[str, float]) -> float:
    """The mean chance of a yes to its questions, less a share for each of its faults."""
    weights = {name: BASE_TERMS[name].weight for name in _QUESTIONS[aspect] if name in values}
    # Nothing is asked about a blank or unchanged image, so its faults alone decide.
    share = sum(w * values[name] for name, w in weights.items()) / sum(weights.values()) if weights else 1.0
    if aspect == "instruction":
        share += (1 - share) * values.get(rules.RESTORED, 0)
    for fault in _FAULTS[aspect]:
        term = BASE_TERMS[fault]
        left_at_worst = term.leaves * math.exp(term.weight / 2)
        share *= 1 - values.get(fault, 0) * (1 - left_at_worst)
    return 1 + 4 * share
