"""Photographs that scikit-image ships, and edits of them whose quality is known by construction."""

from importlib.resources import files
from typing import TypeAlias

import numpy as np
from PIL import Image, ImageDraw, ImageFont

Box: TypeAlias = tuple[float, float, float, float]
Rgb: TypeAlias = tuple[int, int, int]

PHOTOGRAPHS = ("astronaut.png", "coffee.png", "chelsea.png", "rocket.jpg", "motorcycle_left.png")
COLOURS: dict[str, Rgb] = {
    "red": (205, 25, 30),
    "yellow": (230, 205, 40),
    "green": (35, 160, 60),
    "blue": (35, 85, 205),
    "purple": (135, 50, 185),
}


def photograph(file: str) -> Image.Image:
    """Read from the package itself, because `skimage.data` downloads what it does not find."""
    with files("skimage").joinpath("data", file).open("rb") as stream:
        # Through an array, to drop the colour profile: an edit made from the pixels would not carry it.
        return Image.fromarray(np.asarray(Image.open(stream).convert("RGB")))


def paint(
    image: Image.Image, mask: Image.Image, colour: Rgb, *, cover: float = 1, tone: float = 1
) -> Image.Image:
    """Recolour what the mask covers, keeping its light and shade."""
    light = np.asarray(image.convert("L"), np.float32) + 8
    shade = tone * (light / np.average(light, weights=np.asarray(mask))) ** 0.7
    # Capped before any channel clips, which would change the hue.
    painted = Image.fromarray((shade.clip(0, 255 / max(colour))[..., None] * colour).astype(np.uint8))
    return Image.composite(painted, image, mask.point(lambda level: round(level * cover)))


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


def drop_letter(words: str, rng: np.random.Generator) -> str:
    at = _inner_letter(words, rng)
    return words[:at] + words[at + 1 :]


def swap_letter(words: str, rng: np.random.Generator) -> str:
    at = _inner_letter(words, rng)
    return words[:at] + str(rng.choice([other for other in "BKMRXZ" if other != words[at]])) + words[at + 1 :]


def _inner_letter(words: str, rng: np.random.Generator) -> int:
    return int(rng.choice([at for at in range(1, len(words) - 1) if words[at].isalpha()]))
