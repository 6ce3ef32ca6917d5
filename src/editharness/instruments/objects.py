"""Objects kept, added and removed."""

import re
from collections.abc import Sequence
from typing import ClassVar, Literal

import numpy as np

from editharness.data import Edit
from editharness.instruments.detector import Detection, detect
from editharness.instruments.instrument import Instrument, Measure, Parameters, Reading
from editharness.instruments.pixels import closest_source, ramp

# An object counts as lost or added only when one image shows it surely and the other not even doubtfully.
_SURE = 0.9
_SAME_PLACE = 0.3
_INSIDE = 0.8
# COCO numbers its categories family by family.
_FAMILIES = {
    "person": range(1, 2),
    "vehicle": range(2, 10),
    "animal": range(16, 26),
    "food": range(52, 62),
    "furniture": range(62, 71),
}
_OTHER_NAMES = {
    "person": "people|m[ae]n|wom[ae]n|boy|girl|child|children|kid|lady|guy",
    "airplane": "plane|aeroplane",
    "bicycle": "bike",
    "motorcycle": "motorbike",
    "dog": "puppy|puppies",
    "cat": "kitten",
    "cup": "mug",
    "couch": "sofa",
    "tv": "television",
}
_MORE = re.compile(r"\b(add|insert|put|place|another|more)\b")
_FEWER = re.compile(r"\b(remove|erase|delete|rid of|take (away|out)|fewer)\b")
# What follows these words says where, and is not the thing to add or remove.
_ELSEWHERE = re.compile(
    r"\b(to|on|onto|in|into|from|beside|behind|near|next|under|above|at|by|with|and|but)\b|[,;.]"
)


class ObjectsParameters(Parameters):
    count: Literal["from the instruction", "person", "animal", "vehicle", "food", "furniture"] = (
        "from the instruction"
    )
    """The kind of object to count."""


class Objects(Instrument[ObjectsParameters]):
    summary = (
        "Detects people, animals, vehicles and household things: whether those in the source are kept, "
        "and whether the ones to add or remove changed in number."
    )
    parameters = ObjectsParameters
    measures: ClassVar = {
        "kept": Measure("share of the other objects that are still in place", 0.9, 0.2, direction=1),
        "stray": Measure("number of new objects that nobody asked for", 0.1, 0.7, direction=-1),
        "count": Measure("change in the number of the named objects", 0, 1),
        "requested": Measure("sign that they were added or removed as asked", 0.4, 0.5, direction=1),
    }

    def measure(self, edit: Edit, parameters: ObjectsParameters) -> dict[str, Reading]:
        before, after = detect(closest_source(edit), self.cache), detect(edit.candidate, self.cache)
        instruction, family = edit.instruction.lower(), _FAMILIES.get(parameters.count)
        named = _named(instruction, before + after)

        def others(found: list[Detection]) -> list[Detection]:
            return [one for one in found if one.confidence >= _SURE and one.kind not in named]

        stray = _unmatched(others(after), before)
        readings = {"stray": Reading(len(stray), f"new objects: {', '.join(stray) or 'none'}")}
        if to_keep := others(before):
            lost = _unmatched(to_keep, after)
            readings["kept"] = Reading(1 - len(lost) / len(to_keep), f"lost: {', '.join(lost) or 'none'}")
        if counted := {one.kind for one in before + after if one.category in family} if family else named:
            readings["count"] = _count_change(counted, before, after)
        return readings | _requested(instruction, before, after)


def _named(text: str, found: Sequence[Detection]) -> set[str]:
    """The detected kinds that a text mentions: a `dining table` by `table` too."""

    def names(kind: str) -> str:
        return "|".join(filter(None, [re.escape(kind.split()[-1]), _OTHER_NAMES.get(kind)]))

    return {one.kind for one in found if re.search(rf"\b({names(one.kind)})(e?s)?\b", text)}


def _count_change(kinds: set[str], before: list[Detection], after: list[Detection]) -> Reading:
    """A doubtful object counts in part, so that the count does not jump with a small change."""
    old, new = (
        sum(ramp(one.confidence, 0.5, _SURE) for one in _distinct(found) if one.kind in kinds)
        for found in (before, after)
    )
    return Reading(new - old, f"{', '.join(sorted(kinds))}: {old:.0f} before, {new:.0f} after")


def _requested(instruction: str, before: list[Detection], after: list[Detection]) -> dict[str, Reading]:
    for verb, sign in ((_FEWER, -1), (_MORE, 1)):
        if match := verb.search(instruction):
            # The last word names the thing: a dog bowl is no dog.
            thing = _ELSEWHERE.split(instruction[match.end() :])[0].strip().rpartition(" ")[2]
            if kinds := _named(thing, before + after):
                change = _count_change(kinds, before, after)
                return {"requested": Reading(float(np.clip(sign * change.value, -1, 1)), change.evidence)}
    return {}


def _unmatched(found: list[Detection], others: list[Detection]) -> list[str]:
    """The kinds of the objects that have none of their kind in the same place among the others."""
    return [
        one.kind
        for one in found
        if not any(other.kind == one.kind and _overlap(one.box, other.box) > _SAME_PLACE for other in others)
    ]


def _distinct(found: list[Detection]) -> list[Detection]:
    """The detector often reports part of an object as another of its kind, less surely."""
    return [
        one
        for one in found
        if not any(
            other.kind == one.kind
            and other.confidence > one.confidence
            and _shared(one.box, other.box) > _INSIDE * min(_area(one.box), _area(other.box))
            for other in found
        )
    ]


def _overlap(first: list[float], second: list[float]) -> float:
    """Intersection over union."""
    shared = _shared(first, second)
    return shared / (_area(first) + _area(second) - shared + 1e-9)


def _shared(first: list[float], second: list[float]) -> float:
    return _area([*map(max, first[:2], second[:2]), *map(min, first[2:], second[2:])])


def _area(box: list[float]) -> float:
    left, top, right, bottom = box
    return max(0, right - left) * max(0, bottom - top)
