"""The photographs that scikit-image ships, and lettering to put on an image."""

from importlib.resources import files
from typing import TypeAlias

import numpy as np
from PIL import Image, ImageDraw, ImageFont

Box: TypeAlias = tuple[float, float, float, float]

PHOTOGRAPHS = ("astronaut.png", "coffee.png", "chelsea.png", "rocket.jpg", "motorcycle_left.png")


def photograph(file: str) -> Image.Image:
    """Read from the package itself, because `skimage.data` downloads what it does not find."""
    with files("skimage").joinpath("data", file).open("rb") as stream:
        # Through an array, to drop the colour profile: an edit made from the pixels would not carry it.
        return Image.fromarray(np.asarray(Image.open(stream).convert("RGB")))


def write(image: Image.Image, words: str, box: Box, *, board: bool = True) -> Image.Image:
    """Words that fit a box: dark on a board, or else white with an outline."""
    left, top, right, bottom = box
    size = max(1, 0.6 * (bottom - top))
    size *= min(1, 0.9 * (right - left) / max(1, ImageFont.load_default(size).getlength(words)))
    written = image.copy()
    draw = ImageDraw.Draw(written)
    if board:
        draw.rounded_rectangle(box, size / 4, fill=(245, 240, 225), outline=(60, 45, 30), width=3)
    draw.text(
        ((left + right) / 2, (top + bottom) / 2),
        words,
        font=ImageFont.load_default(max(1, size)),
        anchor="mm",
        fill=(30, 25, 20) if board else "white",
        stroke_width=0 if board else size / 12,
        stroke_fill="black",
    )
    return written
