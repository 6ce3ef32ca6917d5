"""Where and how much the image changed."""

import math
from typing import ClassVar

import numpy as np

from editharness.data import Edit, Picture
from editharness.instruments.instrument import Instrument, Measure, Parameters, Reading
from editharness.instruments.pixels import (
    Plane,
    closest_source,
    connected,
    highest,
    lab,
    place,
    smooth,
    working_size,
)

# Distances in CIELAB: what compression alone moves a patch by, and a change of colour outright.
_NOISE = 3
_OUTRIGHT = 60
# On the scale of `change_map`, a change that is seen at a glance.
VISIBLE = 0.07
# A region with less of the change than this is a speck, and is not counted.
_SPECK = 0.03


def change_map(source: Picture, candidate: Picture) -> Plane:
    """How much each place changed, from 0 to 1, in the source's shape at a reduced size."""
    size = working_size(source)
    distance: Plane = np.linalg.norm(smooth(lab(candidate, size) - lab(source, size), 3), axis=0)
    return np.asarray((distance - _NOISE) / (_OUTRIGHT - _NOISE), np.float32).clip(0, 1)


class Change(Instrument[Parameters]):
    summary = "Measures how much of the image changed, how strongly, and whether in one place or in many."
    measures: ClassVar = {
        "area": Measure("share of the image that changed", 0.25, 0.25),
        "strength": Measure("strength of the change", 0.5, 0.2),
        "regions": Measure("number of separate changed regions, in doublings", 0.5, 0.8),
        "spill": Measure("share of the change outside its main region", 0.1, 0.2, direction=-1),
    }
    version = 2

    def measure(self, edit: Edit, parameters: Parameters) -> dict[str, Reading]:
        change = change_map(closest_source(edit), edit.candidate)
        changed = change > VISIBLE
        # Weighted by itself, so that a small bold edit is strong however much was left alone.
        strength = float((change**2).sum() / (change.sum() + 1))
        readings = {"strength": Reading(strength, f"the change has {strength:.0%} of full strength")}
        if not changed.any():
            return readings | {"area": Reading(0, "nothing visibly changed")}

        # Parts that nearly touch, such as the letters of a word, are one region.
        labels = connected(highest(change, 5) > VISIBLE)
        amounts = np.bincount(labels[changed], change[changed])
        shares = amounts / amounts.sum()
        where = place(np.argwhere(labels == shares.argmax()).mean(axis=0), change.shape)
        area, count, spill = float(changed.mean()), max(1, int((shares > _SPECK).sum())), 1 - shares.max()
        extent = "all over" if area > 0.6 else f"mostly at the {where}"
        return readings | {
            "area": Reading(area, f"{area:.1%} of the image changed, {extent}"),
            "regions": Reading(math.log2(count), f"changed regions: {count}"),
            "spill": Reading(spill, f"{spill:.0%} of the change is outside its main region, at the {where}"),
        }
