"""Damage to a whole picture, each kind as a severity from 0 to 1."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from editharness.data import Picture
from editharness.instruments.colour import chroma
from editharness.instruments.pixels import (
    Plane,
    Size,
    detail,
    highest,
    lab,
    quick_grey,
    ramp,
    resized,
    shared,
    tile_means,
    working_size,
)

DETAIL_SIDE = 256
COARSE = (64, 64)
# Chroma in CIELAB below which a pixel has no hue to speak of.
_GREY = 3
_SMALLEST_PATCH, _PATCH = 48, 96
_LARGEST_FOR_PATTERNS = 2048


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


def _textures(source: Picture, candidate: Picture) -> tuple[_Texture, _Texture]:
    size = working_size(source, DETAIL_SIDE)
    return _texture(source, size), _texture(candidate, size)


def blurred(source: Picture, candidate: Picture) -> float:
    before, after = _textures(source, candidate)
    return ramp(after.crispness / before.crispness, 0.5, 0.3)


def oversharpened(source: Picture, candidate: Picture) -> float:
    """How many times over the source's own detail appears in a typical tile, beyond a gain in contrast."""
    before, after = _textures(source, candidate)
    gain = np.median((tile_means(before.fine * after.fine) + 0.1) / (before.energy + 0.1))
    return ramp(float(gain) / max(1, (after.contrast + 1) / (before.contrast + 1)), 1.7, 2.4)


def oversaturated(source: Picture, candidate: Picture) -> float:
    """The source's own hues, made far stronger or driven to the limit. A new colour is not this fault."""
    before, after = lab(source, COARSE), lab(candidate, COARSE)
    old, new = chroma(before), chroma(after)
    coloured = old > _GREY
    if coloured.mean() < 0.1:
        return _garish(candidate) if shares_shapes(source, candidate) else 0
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
    channels = np.array(resized(picture, COARSE).split(), np.int16)
    low, high = channels.min(axis=0), channels.max(axis=0)
    at_limit: NDArray[np.bool_] = ((low < 4) | (high > 251)) & (high - low > 60)
    return at_limit


def cast(source: Picture, candidate: Picture) -> float:
    """One shift of colour that leaves next to nothing as it was. A new background leaves the subject."""
    before, after = lab(source, COARSE), lab(candidate, COARSE)
    midtones = (before[0] > 15) & (before[0] < 97)
    if midtones.mean() < 0.1 or not shares_shapes(source, candidate):
        return 0
    shifts = (after[1:] - before[1:])[:, midtones]
    typical = np.median(shifts, axis=1)
    size = float(np.linalg.norm(typical))
    spared = float((np.linalg.norm(shifts, axis=0) < min(size / 4, 3)).mean())
    return ramp(size, 3, 12) * ramp(spared, 0.04, 0.02)


def pattern(source: Picture, candidate: Picture) -> float:
    """A grid or stripes: waves that nearly every part of the candidate has, and the source does not."""
    size = working_size(candidate, _LARGEST_FOR_PATTERNS)
    if min(size) < 3 * _SMALLEST_PATCH or not shares_shapes(source, candidate):
        return 0
    new = _waves(candidate, size) - 2 * highest(_waves(source, size), 3)
    # A new brick wall or striped shirt is in only some of the patches.
    everywhere = np.sort(new, axis=0)[2].clip(0)
    return ramp(float(np.linalg.norm(everywhere[everywhere > 0.3])), 0.8, 3)


@shared
def _waves(picture: Picture, size: Size) -> Plane:
    """In nine patches, by how many levels each wave stands out from those of about its length."""
    light = np.asarray(picture.pixels().convert("L").resize(size, Image.Resampling.BILINEAR), np.float32)
    side = min(_PATCH, min(size) // 6 * 2)
    tops, lefts = (np.linspace(0, length - side, 3).astype(int) for length in light.shape)
    patches = np.array([light[y : y + side, x : x + side] for y in tops for x in lefts])
    window = cv2.createHanningWindow((side, side), cv2.CV_32F)
    patches = (patches - patches.mean(axis=(1, 2), keepdims=True)) * window
    waves = np.abs(np.fft.fftshift(np.fft.rfft2(patches), axes=1)) * 2 / window.sum()
    waves[:, side // 2 - 2 : side // 2 + 3, :3] = 0
    return np.stack([(wave - cv2.medianBlur(wave, 5)).clip(0) for wave in waves])


def is_pasted(source: Picture, candidate: Picture) -> bool:
    """Whether a strip along one edge of the candidate is the whole source, squeezed or at its own shape."""
    wanted, whole = detail(quick_grey(source, (24, 24)), 7), quick_grey(candidate, (120, 120))
    (width, height), (full_width, full_height) = source.pixels().size, candidate.pixels().size
    shape = width / height * full_height / full_width
    for plane, target, natural in ((whole, wanted, shape), (whole.T, wanted.T, 1 / shape)):
        for length in (round(120 * share) for share in (1 / 2, 1 / 3, natural) if 0.2 < share < 0.8):
            for strip in (plane[:, :length], plane[:, -length:]):
                found = detail(np.asarray(cv2.resize(strip, (24, 24), interpolation=cv2.INTER_AREA)), 7)
                if (found * target).sum() > 0.85 * np.linalg.norm(found) * np.linalg.norm(target) + 1:
                    return True
    return False


def shares_shapes(source: Picture, candidate: Picture) -> bool:
    """Whether the whole, or a few tiles, have the source's pattern of light and dark in the same place."""
    (before, old), (after, new) = _shapes(source, COARSE), _shapes(candidate, COARSE)
    both = tile_means(before * after)
    whole = abs(both.mean()) / np.sqrt(old.mean() * new.mean() + 1)
    return bool(whole > 0.3 or (both / np.sqrt(old * new + 1) > 0.92).sum() >= 3)


@shared
def _shapes(picture: Picture, size: Size) -> tuple[Plane, Plane]:
    """The pattern, and its strength in each tile."""
    shapes = detail(np.asarray(resized(picture, size).convert("L"), np.float32), 5)
    return shapes, tile_means(shapes**2)
