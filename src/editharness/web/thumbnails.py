"""Small copies of images, as text that a page can hold."""

import base64
import math

import numpy as np
from PIL import Image

from editharness.data import Edit
from editharness.data.encoding import encode, shrunk
from editharness.instruments.change import change_map
from editharness.instruments.pixels import closest_source

CHANGE_COLOURS = ((0, 0, 0), (70, 20, 110), (205, 55, 75), (250, 150, 30), (255, 250, 170))
_LARGEST_SIDE = 512
_SMALLEST_SIDE = 16
# What a photograph takes, in base64. It only picks the size to try first.
_CHARACTERS_A_PIXEL = 0.16
_QUALITY, _CRAMPED_QUALITY = 75, 45


def thumbnail(image: Image.Image, room: float = math.inf) -> str:
    """The largest WebP, in base64, of at most `room` characters. It is empty when none fits."""
    side = likely_side(room)
    # Where room is short, more pixels show more than exact ones do.
    quality = _QUALITY if side == _LARGEST_SIDE else _CRAMPED_QUALITY
    while side >= _SMALLEST_SIDE:
        size = shrunk(image.size, side)
        file = encode(image.resize(size, reducing_gap=2), "WEBP", quality=quality, method=2)
        if len(text := base64.b64encode(file).decode()) <= room:
            return text
        side = min(side, max(size)) * min(0.9, math.sqrt(room / len(text)))
    return ""


def likely_side(room: float) -> float:
    return min(_LARGEST_SIDE, math.sqrt(room / _CHARACTERS_A_PIXEL))


def change_image(edit: Edit) -> Image.Image:
    """The change map, from black through red to yellow. The root keeps a faint change in sight."""
    change = np.sqrt(change_map(closest_source(edit), edit.candidate))
    stops = np.array(CHANGE_COLOURS)
    channels = [np.interp(change, np.linspace(0, 1, len(stops)), levels) for levels in stops.T]
    return Image.fromarray(np.dstack(channels).astype(np.uint8))
