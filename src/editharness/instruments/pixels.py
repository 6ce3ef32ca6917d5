"""Pictures as small arrays, prepared once and shared by the instruments that need no model."""

import threading
from collections.abc import Callable, Sequence
from typing import TypeAlias, TypeVar

import cv2
import numpy as np
from cachetools import LRUCache, cached
from numpy.typing import NDArray
from PIL import Image

from editharness.data import Edit, Picture
from editharness.data.encoding import shrunk

Plane: TypeAlias = NDArray[np.float32]
Size: TypeAlias = tuple[int, int]
T = TypeVar("T")

WORKING_SIDE = 192
_SHORTEST_SIDE = 16
_TILES = 8


def working_size(picture: Picture, side: int = WORKING_SIDE) -> Size:
    """The picture's shape, no longer than `side`, and never too thin to filter."""
    return shrunk(picture.pixels().size, side, _SHORTEST_SIDE)


def shared(prepare: Callable[[Picture, Size], T]) -> Callable[[Picture, Size], T]:
    """Keep the latest results by content, so that a source is prepared once for all its candidates."""
    keep = cached(LRUCache(64), key=lambda picture, size: (picture.digest, size), lock=threading.Lock())
    return keep(prepare)


@shared
def resized(picture: Picture, size: Size) -> Image.Image:
    return _resize(picture.pixels(), size)


@shared
def lab(picture: Picture, size: Size) -> Plane:
    """CIELAB, channels first: lightness from 0 to 100, green to red, and blue to yellow."""
    colours = cv2.cvtColor(np.asarray(resized(picture, size), np.float32) / 255, cv2.COLOR_RGB2Lab)
    return _read_only(np.ascontiguousarray(colours.transpose(2, 0, 1), np.float32))


@shared
def grey(picture: Picture, size: Size) -> Plane:
    """Brightness, from 0 to 255."""
    return _read_only(np.asarray(_resize(picture.pixels().convert("L"), size), np.float32))


def quick_grey(picture: Picture, size: Size) -> Plane:
    """By means over areas. It serves for gross damage, but its fine detail varies with the picture's size."""
    light = np.asarray(picture.pixels().convert("L"))
    method = cv2.INTER_CUBIC if size[0] * size[1] > light.size else cv2.INTER_AREA
    return cv2.resize(light, size, interpolation=method).astype(np.float32)


def _resize(image: Image.Image, size: Size) -> Image.Image:
    return image.resize(size, Image.Resampling.BICUBIC, reducing_gap=2)


def _read_only(planes: Plane) -> Plane:
    planes.flags.writeable = False
    return planes


def closest_source(edit: Edit) -> Picture:
    """The source that the candidate looks most like."""

    def distance(source: Picture) -> float:
        return float(np.abs(lab(source, (32, 32)) - lab(edit.candidate, (32, 32))).mean())

    return min(edit.sources, key=distance) if len(edit.sources) > 1 else edit.sources[0]


def lab_pair(edit: Edit) -> tuple[Plane, Plane]:
    """The closest source and the candidate in CIELAB, both in the source's shape."""
    source = closest_source(edit)
    size = working_size(source)
    return lab(source, size), lab(edit.candidate, size)


def grey_pair(edit: Edit, side: int = WORKING_SIDE) -> tuple[Plane, Plane]:
    """The brightness of the closest source and of the candidate, both in the source's shape."""
    source = closest_source(edit)
    size = working_size(source, side)
    return grey(source, size), grey(edit.candidate, size)


def smooth(planes: Plane, width: int) -> Plane:
    """Each pixel's mean over a square of this width."""
    if planes.ndim == 3:
        return np.stack([smooth(plane, width) for plane in planes])
    return np.asarray(cv2.blur(planes, (width, width), borderType=cv2.BORDER_REFLECT))


def highest(planes: Plane, width: int) -> Plane:
    """Each pixel's maximum over a square of this width."""
    if planes.ndim == 3:
        return np.stack([highest(plane, width) for plane in planes])
    return np.asarray(cv2.dilate(planes, np.ones((width, width), np.uint8)))


def lowest(planes: Plane, width: int) -> Plane:
    return -highest(-planes, width)


def connected(mask: NDArray[np.bool_]) -> NDArray[np.int32]:
    """A number from 1 for each connected part of the mask, and 0 outside it."""
    return np.asarray(cv2.connectedComponents(mask.astype(np.uint8), connectivity=4)[1], np.int32)


def detail(plane: Plane, width: int = 3) -> Plane:
    """What smoothing takes away."""
    return plane - smooth(plane, width)


def slope(plane: Plane) -> Plane:
    """How steeply the values change at each pixel."""
    down, across = np.gradient(plane)
    steepness: Plane = np.sqrt(down**2 + across**2)
    return steepness


def tile_means(plane: Plane) -> Plane:
    """The mean of each tile of a coarse grid."""
    return np.asarray(cv2.resize(plane, (_TILES, _TILES), interpolation=cv2.INTER_AREA))


def ramp(value: float, zero: float, one: float) -> float:
    """0 at `zero`, 1 at `one`, and level beyond them."""
    return min(max(float(value - zero) / (one - zero), 0.0), 1.0)


def place(point: Sequence[float], shape: Sequence[int]) -> str:
    """A row and column in words: `top left`, `centre`."""
    row, column = (min(2, int(3 * at / length)) for at, length in zip(point, shape, strict=True))
    return f"{('top', '', 'bottom')[row]} {('left', '', 'right')[column]}".strip() or "centre"
