"""Edits whose quality is known by construction."""

from typing import TypeAlias

import numpy as np
from PIL import Image

Rgb: TypeAlias = tuple[int, int, int]

COLOURS: dict[str, Rgb] = {
    "red": (205, 25, 30),
    "yellow": (230, 205, 40),
    "green": (35, 160, 60),
    "blue": (35, 85, 205),
    "purple": (135, 50, 185),
}


def paint(
    image: Image.Image, mask: Image.Image, colour: Rgb, *, cover: float = 1, tone: float = 1
) -> Image.Image:
    """Recolour what the mask covers, keeping its light and shade."""
    light = np.asarray(image.convert("L"), np.float32) + 8
    shade = tone * (light / np.average(light, weights=np.asarray(mask))) ** 0.7
    # Capped before any channel clips, which would change the hue.
    painted = Image.fromarray((shade.clip(0, 255 / max(colour))[..., None] * colour).astype(np.uint8))
    return Image.composite(painted, image, mask.point(lambda level: round(level * cover)))


def drop_letter(words: str, rng: np.random.Generator) -> str:
    at = _inner_letter(words, rng)
    return words[:at] + words[at + 1 :]


def swap_letter(words: str, rng: np.random.Generator) -> str:
    at = _inner_letter(words, rng)
    return words[:at] + str(rng.choice([other for other in "BKMRXZ" if other != words[at]])) + words[at + 1 :]


def _inner_letter(words: str, rng: np.random.Generator) -> int:
    return int(rng.choice([at for at in range(1, len(words) - 1) if words[at].isalpha()]))
