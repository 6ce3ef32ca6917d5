"""Whether a candidate is only its source again: re-encoded, resized or nudged.

No threshold on the mean difference can tell: compression changes more than a small real edit does.
So the two are aligned, and an edit is whatever compression and resampling do not explain.
"""

import numpy as np
from PIL import Image, ImageChops

from editharness.data import Picture
from editharness.instruments.alignment import find_movement, overlap
from editharness.instruments.pixels import (
    Plane,
    Size,
    detail,
    highest,
    lowest,
    resized,
    shared,
    slope,
    smooth,
    working_size,
)

_NUDGE_PIXELS = 8
_NUDGE_SHARE = 0.015
# A shift, in pixels of a thumbnail, that is none.
_STILL = 0.04
# All in levels of 255.
_PLAIN_CHANGE = 16
_ROUNDING = 0.35
_TONE_CHANGE = 1.1
_WIDE_CHANGE = 6
_SPOT_CHANGE = 6
_SPOT_CEILING = 64
# The share of its detail that an image keeps through compression and resampling.
_DETAIL_KEPT = (0.75, 1.15)
_GRAIN = 1.25


def is_same(source: Picture, candidate: Picture) -> bool:
    if source.digest == candidate.digest:
        return True
    if _plainly_differs(source, candidate):
        return False
    before, after = _aligned(source.pixels(), candidate.pixels())
    if _tone_differs(before, after) or _detail_differs(before, after):
        return False
    return not any(map(_spot_differs, before.split(), after.split()))


def faint_drift(source: Picture, candidate: Picture) -> tuple[bool, bool]:
    """Whether the tone differs, and whether the detail does. Neither counts when some spot was edited."""
    before, after = _aligned(source.pixels(), candidate.pixels())
    if any(map(_spot_differs, before.split(), after.split())):
        return False, False
    return _tone_differs(before, after), _detail_differs(before, after)


def _nudge(size: Size) -> float:
    """The longest shift, in pixels, that is no edit."""
    return max(_NUDGE_PIXELS, _NUDGE_SHARE * max(size))


def _plainly_differs(source: Picture, candidate: Picture) -> bool:
    """The quick way out for ordinary edits: a thumbnail has a colour that no nudge could bring there."""
    full = source.pixels().size
    size = working_size(source, 64)
    reach = int(np.ceil(_nudge(full) * max(size) / max(full)))
    before, after = _thumbnail(source, size), _thumbnail(candidate, size)
    change, steepness = np.abs(after - before), slope(before[0])
    outlines = steepness > 2
    if outlines.any() and np.median(change[0][outlines] / steepness[outlines]) < _STILL:
        # Most outlines stayed where they were, so there was no nudge to allow for.
        return bool(change[0].max() > _PLAIN_CHANGE / 2 or change.max() > _PLAIN_CHANGE)
    above, below = after - highest(before, 2 * reach + 1), lowest(before, 2 * reach + 1) - after
    inside = slice(reach + 2, -reach - 2)
    beyond = np.maximum(above, below)[:, inside, inside]
    return bool((beyond > _PLAIN_CHANGE).any())


@shared
def _thumbnail(picture: Picture, size: Size) -> Plane:
    """Smoothed, because a thin line is darker when it falls on one pixel than on two."""
    return smooth(np.asarray(resized(picture, size).convert("YCbCr"), np.float32).transpose(2, 0, 1), 3)


def _aligned(source: Image.Image, candidate: Image.Image) -> tuple[Image.Image, Image.Image]:
    """Both in YCbCr at the smaller size, with any nudge undone."""
    size = min(source.width, candidate.width), min(source.height, candidate.height)
    before, after = (image.resize(size, Image.Resampling.LANCZOS) for image in (source, candidate))
    movement = find_movement(before.convert("L"), after.convert("L"))
    # Undoing it costs a border, and a tiny image must have something left.
    if 0.25 < np.abs(movement * (size * 2)).max() < min(_nudge(size) + 0.5, min(size) / 4, min(size) / 2 - 4):
        before, after = overlap(before, after, movement)
    return before.convert("YCbCr"), after.convert("YCbCr")


def _tone_differs(before: Image.Image, after: Image.Image) -> bool:
    """Compression errs both ways. An edit of colour or tone follows the colours, or covers a wide area."""
    old, new = (np.asarray(image.reduce(16), np.float32) for image in (before, after))
    # Compression bleaches thin lines of pure colour, so blocks that hold them prove nothing.
    fine_colour = ImageChops.difference(before, before.reduce(2).resize(before.size)).reduce(16)
    difference = (new - old) * (np.asarray(fine_colour)[..., 1:].max(axis=2, keepdims=True) < 3)
    colours, change = old.reshape(-1, 3), difference.reshape(-1, 3)
    terms = np.column_stack([colours, np.ones(len(colours))])
    systematic = terms @ np.linalg.lstsq(terms, change)[0]
    wide = smooth(difference.transpose(2, 0, 1), 2)
    # Where fine detail came through untouched there was no compression, and a fainter change counts.
    disturbed = np.abs(detail(_light(after) - _light(before)))
    allowed = min(_TONE_CHANGE, _ROUNDING + float(disturbed.mean()))
    return bool(np.sqrt((systematic**2).mean(axis=0)).max() > allowed or abs(wide).max() > _WIDE_CHANGE)


def _detail_differs(before: Image.Image, after: Image.Image) -> bool:
    """Blur, sharpening and grain are edits. Halving the size first passes over what resampling loses."""

    def gain(reduction: int, width: int) -> float:
        old, new = _light(before, reduction), _light(after, reduction)
        return float((np.abs(detail(new, width)).mean() + 1) / (np.abs(detail(old, width)).mean() + 1))

    return not _DETAIL_KEPT[0] < gain(2, 5) < _DETAIL_KEPT[1] or gain(1, 3) > _GRAIN


def _light(image: Image.Image, reduction: int = 1) -> Plane:
    return np.asarray(image.getchannel("Y").reduce(reduction), np.float32)


def _spot_differs(before: Image.Image, after: Image.Image) -> bool:
    """Whether some few pixels changed far more than others do among as much contrast."""
    old, new = np.asarray(before, np.float32), np.asarray(after, np.float32)
    # The ceiling keeps a stray pixel or two from counting as an edit.
    change = np.abs(smooth(np.clip(new - old, -_SPOT_CEILING, _SPOT_CEILING), 5))
    if change.max() <= _SPOT_CHANGE:
        return False
    contrast = highest(old, 9) - lowest(old, 9) + 24
    usual = np.quantile((change / contrast)[::3, ::3], 0.99)
    return bool((change > _SPOT_CHANGE + 2.5 * usual * contrast).any())
