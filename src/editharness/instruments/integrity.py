"""Candidates that are no edit at all, and damage to the whole image. The base reads it for every one."""

import math
import threading
from contextlib import nullcontext
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from editharness.data import Edit, Picture
from editharness.instruments.colour import chroma
from editharness.instruments.embeddings import DINO, embed_image
from editharness.instruments.instrument import Instrument, Measure, Parameters, Reading
from editharness.instruments.pixels import (
    Plane,
    Size,
    closest_source,
    detail,
    lab,
    quick_grey,
    ramp,
    resized,
    shared,
    smooth,
    tile_means,
    working_size,
)
from editharness.instruments.sameness import is_same

_DETAIL_SIDE = 256
_COARSE = (64, 64)
_FLAT_LEVELS = 10
# Chroma in CIELAB below which a pixel has no hue to speak of.
_GREY = 3
# A small image is hundreds of brief NumPy calls, and threads that trade the GIL at each only lose time.
_SMALL = 2**20
_TURN = threading.Lock()


class Integrity(Instrument[Parameters]):
    summary = "Finds a blank image, the source again, an unrelated picture, and damage to the whole image."
    measures: ClassVar = {
        "blank": Measure("sign that the image is one flat colour", 0, 1, direction=-1),
        "unchanged": Measure("sign that the image is its source again", 0, 1, direction=-1),
        "unrelated": Measure("sign that the image has nothing of any source", 0, 1, direction=-1),
        "blurred": Measure("heavy blur over the whole image", 0, 1, direction=-1),
        "oversharpened": Measure("heavy sharpening over the whole image", 0, 1, direction=-1),
        "oversaturated": Measure("heavy saturation over the whole image", 0, 1, direction=-1),
    }
    version = 2

    def measure(self, edit: Edit, parameters: Parameters) -> dict[str, Reading]:
        with _TURN if math.prod(edit.candidate.pixels().size) <= _SMALL else nullcontext():
            faults = self._faults(edit)
        return dict.fromkeys(self.measures, Reading(0)) | {
            n: each for n, each in faults.items() if each.value
        }

    def _faults(self, edit: Edit) -> dict[str, Reading]:
        if any(is_same(source, edit.candidate) for source in edit.sources):
            return {"unchanged": Reading(1, "it shows no change from the source")}
        if _is_blank(edit.candidate):
            return {"blank": Reading(1, "it is one flat colour")}
        source = closest_source(edit)
        size = working_size(source, _DETAIL_SIDE)
        before, after = _texture(source, size), _texture(edit.candidate, size)
        return {
            "unrelated": self._unrelated(edit),
            "blurred": Reading(_blurred(before, after), "no part of it is as sharp as the source"),
            "oversharpened": Reading(_oversharpened(before, after), "the source's edges are exaggerated"),
            "oversaturated": Reading(
                _oversaturated(source, edit.candidate), "its colours are exaggerated all over"
            ),
        }

    def _unrelated(self, edit: Edit) -> Reading:
        if any(_shares_shapes(source, edit.candidate) for source in edit.sources):
            return Reading(0)
        if _is_noise(edit.candidate):
            return Reading(1, "it is noise")
        # Nothing is where it was, as after a crop, a flip or a redrawing: only the content can tell.
        likeness = max(self._likeness(source, edit.candidate) for source in edit.sources)
        return Reading(ramp(likeness, 0.4, 0.15), f"it has little of the source (likeness {likeness:.2f})")

    def _likeness(self, source: Picture, candidate: Picture) -> float:
        return float(embed_image(source, self.cache, DINO) @ embed_image(candidate, self.cache, DINO))


def _is_blank(picture: Picture) -> bool:
    """The thumbnail, which is already at hand, settles nearly every case."""

    def is_flat(size: Size) -> bool:
        channels: Any = resized(picture, size).getextrema()
        return all(high - low <= _FLAT_LEVELS for low, high in channels)

    return is_flat(_COARSE) and is_flat(working_size(picture, _DETAIL_SIDE))


def _shares_shapes(source: Picture, candidate: Picture) -> bool:
    """Whether the whole, or a few tiles, have the source's pattern of light and dark in the same place."""
    (before, old), (after, new) = _shapes(source, _COARSE), _shapes(candidate, _COARSE)
    both = tile_means(before * after)
    whole = abs(both.mean()) / np.sqrt(old.mean() * new.mean() + 1)
    return bool(whole > 0.3 or (both / np.sqrt(old * new + 1) > 0.92).sum() >= 3)


@shared
def _shapes(picture: Picture, size: Size) -> tuple[Plane, Plane]:
    """The pattern, and its strength in each tile."""
    pattern = detail(np.asarray(resized(picture, size).convert("L"), np.float32), 5)
    return pattern, tile_means(pattern**2)


def _is_noise(picture: Picture) -> bool:
    """In a picture of anything, neighbouring pixels are alike."""
    plane = quick_grey(picture, working_size(picture, _DETAIL_SIDE))
    return bool(smooth(plane, 5).std() < 0.35 * plane.std())


class _Texture(NamedTuple):
    fine: Plane
    energy: Plane
    """The fine detail's mean square in each tile."""
    contrast: float
    crispness: float
    """Of the crispest edges, so that a blurred background does not count, nor does lower contrast."""


@shared
def _texture(picture: Picture, size: Size) -> _Texture:
    plane = quick_grey(picture, size)
    fine = detail(plane, 5)
    crispness = (_peak(detail(plane)) + 0.1) / (_peak(detail(plane, 15)) + 1)
    return _Texture(fine, tile_means(fine**2), float(tile_means(plane).std()), crispness)


def _peak(plane: Plane) -> float:
    """The size that one pixel in 200 exceeds. Sorting is several times quicker than `np.quantile`."""
    sizes = np.sort(np.abs(plane[::2, ::2]), axis=None)
    return float(sizes[round(0.995 * (len(sizes) - 1))])


def _blurred(before: _Texture, after: _Texture) -> float:
    return ramp(after.crispness / before.crispness, 0.5, 0.3)


def _oversharpened(before: _Texture, after: _Texture) -> float:
    """How many times over the source's own detail appears in a typical tile, beyond a gain in contrast."""
    gain = np.median((tile_means(before.fine * after.fine) + 0.1) / (before.energy + 0.1))
    return ramp(float(gain) / max(1, (after.contrast + 1) / (before.contrast + 1)), 1.7, 2.4)


def _oversaturated(source: Picture, candidate: Picture) -> float:
    """The source's own hues, made far stronger or driven to the limit. A new colour is not this fault."""
    before, after = lab(source, _COARSE), lab(candidate, _COARSE)
    old, new = chroma(before), chroma(after)
    coloured = old > _GREY
    if coloured.mean() < 0.1:
        return _garish(candidate) if _shares_shapes(source, candidate) else 0
    same_hue = (before[1:] * after[1:]).sum(axis=0) > 0.85 * old * new
    # More contrast or more light brings more colour with it, which is no fault.
    light = max(1, (after[0].std() + 1) / (before[0].std() + 1))
    gain = float(np.quantile(np.where(same_hue, new / (old + 1), 0)[coloured], 0.4) / light)
    clipped = same_hue & (new > old) & _at_limit(candidate) & ~_at_limit(source)
    return max(
        ramp(gain, 1.9, 2.6), ramp(float(clipped[coloured].mean()), 0.35, 0.6) * ramp(gain, 1.05, 1.25)
    )


def _garish(picture: Picture) -> float:
    """For a grey source, with no colours to compare. Few colours in a photograph are at the limit."""
    return ramp(float(_at_limit(picture).mean()), 0.25, 0.55)


def _at_limit(picture: Picture) -> NDArray[np.bool_]:
    """The pixels whose colour could not be any purer."""
    channels = np.array(resized(picture, _COARSE).split(), np.int16)
    low, high = channels.min(axis=0), channels.max(axis=0)
    at_limit: NDArray[np.bool_] = ((low < 4) | (high > 251)) & (high - low > 60)
    return at_limit
