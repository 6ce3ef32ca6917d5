"""The base's rules. A measurement is only evidence: the intent says whether it is a fault."""

from collections.abc import Mapping, Sequence

from editharness.data import Edit
from editharness.instruments import Parameters, Reading
from editharness.instruments.embeddings import DINO, is_at_hand
from editharness.instruments.integrity import Integrity, Likeness, Restoration
from editharness.instruments.pixels import ramp
from editharness.instruments.registry import read_cached
from editharness.judging.base import BASE, DONE, KEPT, SHOWN
from editharness.judging.intent import Effect, Intent
from editharness.judging.judgement import Finding
from editharness.judging.small.criteria import SEEN
from editharness.library.kinds import Kind
from editharness.models import Cache

FLOORS = ("blank", "unchanged")
RESTORED, NOT_DONE, NOT_KEPT = "restored", "not carried out", "rest changed"
# For each measure, the requests that make it no fault.
_EXCUSES: dict[str, tuple[Kind | Effect, ...]] = {
    "blank": ("blank",),
    "unchanged": ("none",),
    "smudged": ("blur", "smoothing", "redraw"),
    "stitched": ("frame",),
    # A crop that is shown at the source's size is softer, too.
    "blurred": ("blur", "smoothing", "frame"),
    "oversharpened": ("sharpening",),
    "oversaturated": ("saturation",),
    "cast": ("tone", "redraw"),
    "pattern": ("pattern", "redraw"),
}
_DRIFTS: dict[str, tuple[Kind | Effect, ...]] = {
    "toned": ("tone", "restore", "transparency", "none"),
    "moved": ("frame", "none"),
    "filtered": ("restore", "blur", "pattern", "none"),
}
# The likeness to the source at which a picture starts to be unrelated, and at which it is.
_RELATED, _RELATED_WHEN_REDRAWN = (0.4, 0.15), (0.08, 0.03)
# Below this likeness a redrawing loses a little, so that a stranger of the right style still loses to it.
_STRAYING = 0.4
# A requirement starts to count as failed when its yes is this unlikely, and has failed at the second.
_FAILING, _FAILED = 0.02, 0.005


def check_pixels(cache: Cache, edit: Edit) -> dict[str, Reading]:
    return read_cached(Integrity(cache), Parameters(), edit)


def measure_rules(cache: Cache, edit: Edit, intent: Intent) -> list[Finding]:
    """The faults that the candidate's pixels have under this intent, and credit for a restoration."""
    readings = check_pixels(cache, edit)
    found = {
        name: readings[name] for name in _EXCUSES if name in readings and not intent.asks_for(*_EXCUSES[name])
    }

    drifts = [name for name in _DRIFTS if name in readings]
    if drifts and not any(intent.asks_for(*_DRIFTS[name]) for name in drifts):
        changed = " and ".join(readings[name].evidence for name in drifts)
        found["drifted"] = Reading(1, f"it is the source, with a slight change of {changed}")

    if "too little" in readings and intent.main_kinds == ["tone"]:
        found["too little"] = readings["too little"]

    if "noise" in readings:
        found["unrelated"] = readings["noise"]
    elif "displaced" in readings and is_at_hand(DINO, "The check for an unrelated picture"):
        likeness = read_cached(Likeness(cache), Parameters(), edit)["likeness"]
        limits = _RELATED_WHEN_REDRAWN if intent.asks_for("redraw", "frame") else _RELATED
        found["unrelated"] = Reading(ramp(likeness.value, *limits), likeness.evidence)
        if intent.asks_for("redraw", "frame"):
            found["strayed"] = Reading(ramp(likeness.value, _STRAYING, 0), likeness.evidence)

    if intent.asks_for("sharpening", "smoothing") and not readings.keys() & {"blank", "displaced", "pattern"}:
        found |= read_cached(Restoration(cache), Parameters(), edit)
        if found[RESTORED].value:
            found.pop("unchanged", None)
    return [
        Finding(entry=BASE, name=n, value=r.value, evidence=r.evidence) for n, r in found.items() if r.value
    ]


def failed_requirements(
    findings: Sequence[Finding], intent: Intent, capable: bool, switches: Mapping[str, bool]
) -> list[Finding]:
    """A sure no to either requirement is a fault. It is off for a small judge, which is sure and wrong."""
    chances = {finding.name: finding.value for finding in findings if finding.entry == BASE}
    is_seen = ramp(chances.get(SHOWN, chances.get(SEEN, 0)), 0.3, 0.6)
    severities = {
        NOT_DONE: ramp(chances[DONE], _FAILING, _FAILED) * (1 - is_seen),
        NOT_KEPT: 0 if intent.asks_for("redraw") else ramp(chances[KEPT], _FAILING, _FAILED),
    }
    return [
        Finding(entry=BASE, name=name, value=severity, evidence="the judge is sure of it")
        for name, severity in severities.items()
        if severity and switches.get(name, capable)
    ]
