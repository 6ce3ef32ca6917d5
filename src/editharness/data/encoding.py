"""Images on their way out: smaller, and as a file's bytes."""

import io

from PIL import Image


def encode(image: Image.Image, format: str, **options: object) -> bytes:
    image.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def shrunk(size: tuple[int, int], side: float, least: int = 1) -> tuple[int, int]:
    """The same shape with no side longer than `side`, nor shorter than `least`."""
    scale = min(1, side / max(size))
    return max(least, round(size[0] * scale)), max(least, round(size[1] * scale))
