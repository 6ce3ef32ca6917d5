"""Sharpness and noise, against the source."""

import math
from typing import ClassVar

import numpy as np

from editharness.data import Edit
from editharness.instruments.instrument import Instrument, Measure, Parameters, Reading
from editharness.instruments.pixels import detail, grey_pair, smooth

# Noise and fine detail vanish at the usual working size.
_SIDE = 384
# Mean fine detail, in levels of 255, below which an area is smooth.
_SMOOTH = 1.5


class Sharpness(Instrument[Parameters]):
    summary = "Measures fine detail, blur and noise, each against the source."
    measures: ClassVar = {
        "detail": Measure("fine detail gained over the source, in doublings", 0, 0.3),
        "blur": Measure("share of the source's detailed areas that went soft", 0.05, 0.15, direction=-1),
        "noise": Measure("noise added to smooth areas, in doublings", 0.05, 0.3, direction=-1),
    }

    def measure(self, edit: Edit, parameters: Parameters) -> dict[str, Reading]:
        before, after = (smooth(np.abs(detail(plane)), 7) for plane in grey_pair(edit, _SIDE))
        gain = _gain(before.mean(), after.mean())
        # The median passes over an object that was added to a smooth area.
        smoothest = before <= np.quantile(before[::4, ::4], 0.3)
        noise = max(1, _gain(np.median(before[smoothest]), np.median(after[smoothest])))
        readings = {
            "detail": Reading(math.log2(gain), f"{gain:.2f} times the source's fine detail"),
            "noise": Reading(math.log2(noise), f"{noise:.2f} times the source's noise"),
        }
        if (detailed := before > _SMOOTH).any():
            blur = float((after[detailed] < before[detailed] / 2).mean())
            readings["blur"] = Reading(blur, f"{blur:.0%} of the detailed areas went soft")
        return readings


def _gain(before: np.float32, after: np.float32) -> float:
    """A ratio in which amounts too faint to see count for little."""
    return float((after + 0.5) / (before + 0.5))
