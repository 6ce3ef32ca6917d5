"""Candidates that only pretend to be an edit: the source with an editor's drift, or with a smudge."""

from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image

from editharness.data import Picture
from editharness.instruments.alignment import SIDES, Movement, find_movement, match_tone, overlap
from editharness.instruments.pixels import (
    Plane,
    connected,
    detail,
    highest,
    ramp,
    resized,
    smooth,
    working_size,
)

_ROUGH_SIDE, _SIDE = 112, 384
# Shares of a side by which an edge moved.
_STILL, _FARTHEST = 0.002, 0.1
# The rest are in levels of 255. A mean change of tone past the second is no longer drift.
_SAME_TONE, _STRONGEST_TONE = 1.5, 45
# A stronger change of tone wipes out detail by clipping, and a patch of so new a colour was put there.
_CLIPPING_TONE, _NEW_COLOUR = 15, 40
_MOST_NOISE, _CHANGED, _EDIT, _PLAIN_EDIT = 8, 7, 8, 16
# Shares of the change of tone, of the contrast nearby, and of the source's detail.
_ERROR_OF_TONE = 0.2
_ERROR_AT_EDGES = 0.1
_DETAIL_LEFT = 0.8
_BLURS = (2, 4, 8, 14)


@dataclass(frozen=True)
class Drift:
    """What a candidate did to the whole picture, and what it did besides."""

    toned: bool = False
    moved: bool = False
    filtered: bool = False
    """It is sharper, softer, grainier or cleaner."""
    edited: bool = True
    """Some part changed in a way that those do not explain."""
    smudged: float = 0.0
    """From 0 to 1: all that changed was to wipe the detail from some part."""


def find_drift(source: Picture, candidate: Picture) -> Drift:
    """A small copy settles most real edits, at a tenth of the cost."""
    rough = _Compared(source, candidate, _ROUGH_SIDE, SIDES[:2])
    if rough.tone > _STRONGEST_TONE or (
        rough.excess.max() > _PLAIN_EDIT and rough.detail_left > _DETAIL_LEFT
    ):
        return Drift()
    fine = _Compared(source, candidate, _SIDE, SIDES[:3])
    return Drift(
        toned=fine.tone > _SAME_TONE,
        moved=fine.moved,
        filtered=not 0.85 < fine.detail_gain < 1.15,
        edited=fine.is_selective or bool(fine.excess.max() > _EDIT + _ERROR_OF_TONE * fine.tone),
        smudged=_smudged(fine) if fine.detail_left < _DETAIL_LEFT and fine.tone < _CLIPPING_TONE else 0,
    )


class _Compared:
    """A source and a candidate at one size, with the drift between them undone."""

    def __init__(self, source: Picture, candidate: Picture, side: int, sides: tuple[int, ...]) -> None:
        size = working_size(source, side)
        before, after = resized(source, size), resized(candidate, size)
        greys = before.convert("L"), after.convert("L")
        movement = find_movement(*greys, sides)
        self.moved = _is_real(movement, *greys)
        if self.moved:
            before, after = overlap(before, after, movement)
        old, new = np.asarray(before, np.float32), np.asarray(after, np.float32)
        # Slightly blurred, so that the errors of resampling are small beside a real change.
        self.old, self.new = _blur(match_tone(old, new), 0.8), _blur(new, 0.8)
        retoned = _largest(self.old - _blur(old, 0.8))
        self.tone = float(retoned.mean())
        usual, strongest = np.quantile(retoned[::2, ::2], [0.5, 0.99])
        self.is_selective = bool(usual < _SAME_TONE and strongest > _PLAIN_EDIT)
        """A curve also explains a new colour for the one red thing, but that leaves the rest as it was."""
        self.old_detail, self.new_detail = _detail(old), _detail(new)
        self.detail_gain = float(np.median(self.new_detail + 0.3) / np.median(self.old_detail + 0.3))

        difference = _largest(_blur(self.new - self.old, 1))
        noise = min(3 * float(np.median(difference[::4, ::4])), _MOST_NOISE)
        contrast = _largest(
            np.asarray(cv2.morphologyEx(self.old, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8)))
        )
        self.excess = difference - noise - _ERROR_AT_EDGES * contrast
        """How far each place changed, beyond what the drift explains."""
        self.changed = smooth(_largest(self.new - self.old), 7) > _CHANGED + noise

    @property
    def detail_left(self) -> float:
        """Where it changed, as a share of the source's."""
        if not 0 < self.changed.mean() < 0.5:
            return 1
        before, after = self.old_detail[self.changed].mean(), self.new_detail[self.changed].mean()
        return float(after / (before + 0.1) / min(self.detail_gain, 1))


def _is_real(movement: Movement, before: Image.Image, after: Image.Image) -> bool:
    """A large edit can pass for a movement, but undoing that one brings the outlines no closer."""
    if not _STILL < np.abs(movement).max() < _FARTHEST or min(before.size) < 0.3 * max(before.size):
        return False
    return _distance(*overlap(before, after, movement)) < 0.9 * _distance(before, after)


def _distance(before: Image.Image, after: Image.Image) -> float:
    """Between outlines, which a change of tone leaves alone."""
    old, new = (detail(np.asarray(image, np.float32), 5) for image in (before, after))
    return float(np.abs(old / (old.std() + 0.1) - new / (new.std() + 0.1)).mean())


def _smudged(pair: _Compared) -> float:
    """Either a blur of the source, or a flat patch. A removal fills its gap with the texture around it."""
    old, new, changed = pair.old, pair.new, pair.changed
    # A blur as wide as the patch would wipe a small thing out altogether, and that is a removal.
    widths = [width for width in _BLURS if (3 * width) ** 2 < changed.sum()]
    misses = [_largest((new - _blur(old, width))[changed]).mean() for width in widths]
    unexplained = min(misses, default=np.inf) / _largest((new - old)[changed]).mean()

    # All that cannot be reached from the border without crossing the change.
    untouched = connected(np.pad(highest(changed.astype(np.float32), 9), 1) == 0)
    patch = untouched[1:-1, 1:-1] != untouched[0, 0]
    around = (highest(patch.astype(np.float32), 21) > 0) & ~patch
    inside, outside = (
        np.median(pair.new_detail[changed]),
        np.median(pair.new_detail[around]) if around.any() else 0,
    )
    is_flat = ramp(float((inside + 0.3) / (outside + 0.3)), 0.45, 0.33) * ramp(pair.detail_left, 0.5, 0.4)
    has_old_colour = np.abs((new - old)[patch].mean(axis=0)).max() < _NEW_COLOUR * changed.sum() / patch.sum()
    return max(ramp(unexplained, 0.55, 0.45), is_flat * has_old_colour)


def _detail(colours: Plane) -> Plane:
    return smooth(np.abs(detail(np.asarray(cv2.cvtColor(colours, cv2.COLOR_RGB2GRAY)))), 3)


def _largest(differences: Plane) -> Plane:
    """Of the three channels, which come last."""
    red, green, blue = np.moveaxis(np.abs(differences), -1, 0)
    return np.asarray(np.maximum(np.maximum(red, green), blue))


def _blur(colours: Plane, width: float) -> Plane:
    return np.asarray(cv2.GaussianBlur(colours, (0, 0), width))
