"""Edits that would be faults under most instructions, each with an instruction that asks for it."""

from collections.abc import Callable

from PIL import Image, ImageFilter, ImageOps

from editharness.data import Edit, Picture


def _edit(instruction: str, source: Image.Image, candidate: Image.Image) -> Edit:
    return Edit(instruction, (Picture(source),), Picture(candidate))


def _upscale(photo: Image.Image) -> Edit:
    small = photo.resize((max(1, photo.width // 3), max(1, photo.height // 3)), Image.Resampling.BICUBIC)
    return _edit("Upscale this picture to three times its size.", small, photo)


def _blur(photo: Image.Image) -> Edit:
    blurred = photo.filter(ImageFilter.GaussianBlur(max(2, max(photo.size) / 80)))
    return _edit("Blur the whole picture.", photo, blurred)


def _tint(photo: Image.Image) -> Edit:
    tinted = Image.blend(photo, Image.new("RGB", photo.size, "orange"), 0.12)
    return _edit("Give the picture a slight warm tint.", photo, tinted)


def _crop(photo: Image.Image) -> Edit:
    return _edit("Crop the picture to its middle.", photo, ImageOps.crop(photo, min(photo.size) // 5))


REQUESTS: dict[str, Callable[[Image.Image], Edit]] = {
    "upscale": _upscale,
    "blur": _blur,
    "tint": _tint,
    "crop": _crop,
}
