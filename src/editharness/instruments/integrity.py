"""Candidates that are no edit at all, and damage to the whole image. The base reads it for every one."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from editharness.data import Edit, Picture
from editharness.instruments.colour import chroma
from editharness.instruments.embeddings import DINO, embed_image
from editharness.instruments.instrument import Instrument, Measure, Parameters, Reading
from editharness.instruments.pixels import (
    Plane,
    closest_source,
    detail,
    grey,
    grey_pair,
    lab,
    ramp,
    resized,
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

    def measure(self, edit: Edit, parameters: Parameters) -> dict[str, Reading]:
        return dict.fromkeys(self.measures, Reading(0)) | {
            name: reading for name, reading in self._faults(edit).items() if reading.value
        }

    def _faults(self, edit: Edit) -> dict[str, Reading]:
        if any(is_same(source, edit.candidate) for source in edit.sources):
            return {"unchanged": Reading(1, "it shows no change from the source")}
        if _is_blank(edit.candidate):
            return {"blank": Reading(1, "it is one flat colour")}
        before, after = grey_pair(edit, _DETAIL_SIDE)
        return {
            "unrelated": self._unrelated(edit),
            "blurred": Reading(_blurred(before, after), "no part of it is as sharp as the source"),
            "oversharpened": Reading(_oversharpened(before, after), "the source's edges are exaggerated"),
            "oversaturated": Reading(_oversaturated(edit), "its colours are exaggerated all over"),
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
    channels: Any = resized(picture, working_size(picture, _DETAIL_SIDE)).getextrema()
    return all(high - low <= _FLAT_LEVELS for low, high in channels)


def _shares_shapes(source: Picture, candidate: Picture) -> bool:
    """Whether the whole, or a few tiles, have the source's pattern of light and dark in the same place."""
    before, after = (detail(grey(picture, _COARSE), 5) for picture in (source, candidate))
    both, old, new = tile_means(before * after), tile_means(before**2), tile_means(after**2)
    whole = abs(both.mean()) / np.sqrt(old.mean() * new.mean() + 1)
    return bool(whole > 0.3 or (both / np.sqrt(old * new + 1) > 0.92).sum() >= 3)


def _is_noise(picture: Picture) -> bool:
    """In a picture of anything, neighbouring pixels are alike."""
    plane = grey(picture, working_size(picture, _DETAIL_SIDE))
    return bool(smooth(plane, 5).std() < 0.35 * plane.std())


def _blurred(before: Plane, after: Plane) -> float:
    """By the crispest edges, so that a blurred background does not count, nor does lower contrast."""

    def crispness(plane: Plane) -> float:
        return float((_peak(detail(plane)) + 0.1) / (_peak(detail(plane, 15)) + 1))

    return ramp(crispness(after) / crispness(before), 0.5, 0.3)


def _peak(plane: Plane) -> float:
    """The size that one pixel in 200 exceeds."""
    sizes = np.sort(np.abs(plane[::2, ::2]), axis=None)
    return float(sizes[round(0.995 * (len(sizes) - 1))])


def _oversharpened(before: Plane, after: Plane) -> float:
    """How many times over the source's own detail appears in a typical tile, beyond a gain in contrast."""
    old, new = detail(before, 5), detail(after, 5)
    gain = np.median((tile_means(old * new) + 0.1) / (tile_means(old**2) + 0.1))
    contrast = (tile_means(after).std() + 1) / (tile_means(before).std() + 1)
    return ramp(float(gain / max(1, contrast)), 1.7, 2.4)


def _oversaturated(edit: Edit) -> float:
    """The source's own hues, made far stronger or driven to the limit. A new colour is not this fault."""
    source = closest_source(edit)
    before, after = lab(source, _COARSE), lab(edit.candidate, _COARSE)
    old, new = chroma(before), chroma(after)
    coloured = old > _GREY
    if coloured.mean() < 0.1:
        return _garish(edit.candidate) if _shares_shapes(source, edit.candidate) else 0
    same_hue = (before[1:] * after[1:]).sum(axis=0) > 0.85 * old * new
    # More contrast or more light brings more colour with it, which is no fault.
    light = max(1, (after[0].std() + 1) / (before[0].std() + 1))
    gain = float(np.quantile(np.where(same_hue, new / (old + 1), 0)[coloured], 0.4) / light)
    clipped = same_hue & (new > old) & _at_limit(edit.candidate) & ~_at_limit(source)
    return max(
        ramp(gain, 1.9, 2.6), ramp(float(clipped[coloured].mean()), 0.35, 0.6) * ramp(gain, 1.05, 1.25)
    )


def _garish(picture: Picture) -> float:
    """For a grey source, with no colours to compare. Few colours in a photograph are at the limit."""
    return ramp(float(_at_limit(picture).mean()), 0.25, 0.55)


def _at_limit(picture: Picture) -> NDArray[np.bool_]:
    """The pixels whose colour could not be any purer."""
    colours = np.asarray(resized(picture, _COARSE), np.int16)
    low, high = colours.min(axis=2), colours.max(axis=2)
    at_limit: NDArray[np.bool_] = ((low < 4) | (high > 251)) & (high - low > 60)
    return at_limit
