"""Parts of a picture: named ones, and those where an edit differs from its source."""

from typing import TypeAlias

import numpy as np

from editharness.data import Edit, Picture
from editharness.instruments.change import VISIBLE, change_map
from editharness.instruments.pixels import Plane, closest_source, connected, highest

Box: TypeAlias = tuple[float, float, float, float]
"""Left, top, right and bottom, as shares of the width and height."""
WHOLE: Box = (0, 0, 1, 1)

# The least that a close-up shows, as a share of each side, so that the judge can tell what it is of.
_NARROWEST = 0.3
# Past this share of the area a close-up shows nothing more, and would cost the judge two new images.
_WIDEST = 0.6
# A part of the change belongs to the main change when it is this large beside the largest.
_MAIN = 0.5


def box_of(region: str, edit: Edit) -> Box:
    if region in ("changed", "main change"):
        change = change_map(closest_source(edit), edit.candidate)
        change = np.where(change > VISIBLE, change, 0)
        if not change.any():
            return WHOLE
        return _around(_main_part(change) if region == "main change" else change)
    if region == "centre":
        return 0.25, 0.25, 0.75, 0.75
    words = region.split()
    return (
        0.5 * ("right" in words),
        0.5 * ("bottom" in words),
        1 - 0.5 * ("left" in words),
        1 - 0.5 * ("top" in words),
    )


def cut(picture: Picture, box: Box) -> Picture:
    """That part of a picture, at its full resolution."""
    if box == WHOLE:
        return picture
    left, top, right, bottom = (np.tile(picture.pixels().size, 2) * box).tolist()
    part = picture.pixels().crop((int(left), int(top), int(np.ceil(right)), int(np.ceil(bottom))))
    return Picture(part, f"part of {picture.name}")


def _main_part(change: Plane) -> Plane:
    """Without the specks and stray marks that would stretch a close-up."""
    labels = connected(highest(change, 5) > 0)
    amounts = np.bincount(labels.ravel(), np.sqrt(change).ravel())
    return np.where(amounts[labels] >= _MAIN * amounts.max(), change, 0)


def _around(change: Plane) -> Box:
    (left, right), (top, bottom) = _span((change**2).sum(axis=0)), _span((change**2).sum(axis=1))
    return WHOLE if (right - left) * (bottom - top) > _WIDEST else (left, top, right, bottom)


def _span(amounts: np.ndarray) -> tuple[float, float]:
    """Where nearly all of the change lies along one axis, with a border."""
    start, end = np.searchsorted(amounts.cumsum() / amounts.sum(), [0.02, 0.98]) / len(amounts)
    half = max((end - start) * 0.65, _NARROWEST / 2)
    return max(0.0, float((start + end) / 2 - half)), min(1.0, float((start + end) / 2 + half))
