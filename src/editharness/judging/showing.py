"""How images are named and shown to a model, whole or in part."""

from collections.abc import Mapping, Sequence
from typing import Literal, TypeAlias, get_args

import numpy as np

from editharness.data import Edit, Picture
from editharness.instruments.change import VISIBLE, change_map
from editharness.instruments.pixels import closest_source
from editharness.models import Part
from editharness.templates import render

Region: TypeAlias = Literal[
    "whole", "changed", "centre", "left", "right", "top", "bottom",
    "top left", "top right", "bottom left", "bottom right",
]  # fmt: skip
REGIONS: tuple[str, ...] = get_args(Region)
_Box: TypeAlias = tuple[float, float, float, float]

# The least that a close-up shows, as a share of each side, so that the judge can tell what it is of.
_NARROWEST = 0.3
# Past this share of the area a close-up shows nothing more, and would cost the judge two new images.
_WIDEST = 0.6


def name_images(sources: Sequence[Picture], candidates: Sequence[Picture]) -> dict[str, Picture]:
    """`original` and `edited`, numbered when there are several."""
    return {
        name if len(pictures) == 1 else f"{name} {number}": picture
        for name, pictures in (("original", sources), ("edited", candidates))
        for number, picture in enumerate(pictures, 1)
    }


def show(images: Mapping[str, Picture]) -> tuple[Part, ...]:
    """Each image under its name. Prompts start with this, since it is what they share."""
    parts: list[Part] = []
    for name, picture in images.items():
        kind, _, number = name.partition(" ")
        label = f"{kind.title()} image {number}".strip()
        parts += [f"\n{label}:" if parts else f"{label}:", picture]
    return tuple(parts)


def present(images: Mapping[str, Picture], instruction: str) -> tuple[Part, ...]:
    """The instruction comes last: between the images, it makes a small judge prefer the untouched source."""
    return (*show(images), f"\n{render(__package__, 'instruction', instruction=instruction)} ")


def crop(images: Mapping[str, Picture], region: str, edit: Edit) -> dict[str, Picture]:
    """The same region of each image, at its full resolution. `changed` is where `edit` differs."""
    box = _changed_box(edit) if region == "changed" else _named_box(region)
    if box == (0, 0, 1, 1):
        return dict(images)
    cropped = {}
    for name, picture in images.items():
        size = np.tile(picture.pixels().size, 2)
        left, top, right, bottom = (size * box).tolist()
        part = picture.pixels().crop((int(left), int(top), int(np.ceil(right)), int(np.ceil(bottom))))
        cropped[name] = Picture(part, f"{picture.name} ({region})")
    return cropped


def _named_box(region: str) -> _Box:
    if region == "centre":
        return 0.25, 0.25, 0.75, 0.75
    words = region.split()
    return (
        0.5 * ("right" in words),
        0.5 * ("bottom" in words),
        1 - 0.5 * ("left" in words),
        1 - 0.5 * ("top" in words),
    )


def _changed_box(edit: Edit) -> _Box:
    change = change_map(closest_source(edit), edit.candidate)
    change = np.where(change > VISIBLE, change, 0) ** 2
    if not change.any():
        return 0, 0, 1, 1
    (left, right), (top, bottom) = _span(change.sum(axis=0)), _span(change.sum(axis=1))
    return (0, 0, 1, 1) if (right - left) * (bottom - top) > _WIDEST else (left, top, right, bottom)


def _span(amounts: np.ndarray) -> tuple[float, float]:
    """Where nearly all of the change lies along one axis, with a border."""
    start, end = np.searchsorted(amounts.cumsum() / amounts.sum(), [0.02, 0.98]) / len(amounts)
    half = max((end - start) * 0.65, _NARROWEST / 2)
    return max(0.0, float((start + end) / 2 - half)), min(1.0, float((start + end) / 2 + half))
