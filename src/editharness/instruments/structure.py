"""How much of the source's shapes and outlines is kept, whatever happened to its colours."""

from typing import ClassVar

import numpy as np

from editharness.data import Edit
from editharness.instruments.instrument import Instrument, Measure, Parameters, Reading
from editharness.instruments.pixels import Plane, grey_pair, highest, place, slope, smooth, tile_means

_WINDOW = 7
# SSIM's constant for its contrast and structure terms.
_STEADY = (0.03 * 255) ** 2
# Levels of 255 a pixel, from which a slope is an outline.
_OUTLINE = 8


class Structure(Instrument[Parameters]):
    summary = "Measures how well the source's shapes and outlines are kept, whatever their colours."
    measures: ClassVar = {
        "similarity": Measure("structural similarity to the source", 0.85, 0.15, direction=1),
        "lost": Measure("share of the source's outlines that are gone", 0.05, 0.1),
        "added": Measure("share of the candidate's outlines that are new", 0.05, 0.1),
    }

    def measure(self, edit: Edit, parameters: Parameters) -> dict[str, Reading]:
        before, after = grey_pair(edit)
        local = _similarity(before, after)
        similarity, tiles = float(local.mean()), tile_means(local)
        worst = place(np.argwhere(tiles == tiles.min())[0] + 0.5, tiles.shape)
        old, new = slope(before), slope(after)
        lost, added = _unmatched(old, new), _unmatched(new, old)
        return {
            "similarity": Reading(similarity, f"similarity {similarity:.2f}, lowest at the {worst}"),
            "lost": Reading(lost, f"{lost:.0%} of the outlines are gone"),
            "added": Reading(added, f"{added:.0%} of the outlines are new"),
        }


def _similarity(before: Plane, after: Plane) -> Plane:
    """SSIM at each pixel, without its term for brightness."""
    old, new = smooth(before, _WINDOW), smooth(after, _WINDOW)
    covariance = smooth(before * after, _WINDOW) - old * new
    variances = smooth(before**2 + after**2, _WINDOW) - old**2 - new**2
    return np.asarray((2 * covariance + _STEADY) / (variances + _STEADY), np.float32)


def _unmatched(slopes: Plane, others: Plane) -> float:
    """The share of outlines that have none half as strong within a pixel in the other image."""
    outlines = slopes > _OUTLINE
    missing = outlines & (highest(others, 3) < slopes / 2)
    return float(missing.sum() / max(1, outlines.sum()))
