"""How images are named and shown to a model, whole or in part."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from PIL import Image

from editharness.data import Edit, Picture
from editharness.instruments.regions import box_of, cut
from editharness.library import View
from editharness.models import Part
from editharness.support.templates import render

_SQUARES = 12
_GREYS = np.array([150, 190])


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
    """The same region of each image. A region of change is where `edit` differs from its source."""
    box = box_of(region, edit)
    return {name: cut(picture, box) for name, picture in images.items()}


def show_view(view: View, edit: Edit, candidate: Picture) -> tuple[Part, ...]:
    """`candidate` is the edit's own, or its source when a question is asked of that for comparison."""
    images = crop(name_images(edit.sources if view.images == "both" else (), [candidate]), view.region, edit)
    return tuple(images.values()) if view.images == "alone" else present(images, edit.instruction)


def reveal_transparency(edit: Edit) -> Edit:
    """On white, a cut-out looks like its source and a white logo like nothing."""
    return replace(edit, sources=tuple(map(_on_squares, edit.sources)), candidate=_on_squares(edit.candidate))


def _on_squares(picture: Picture) -> Picture:
    """Over the grey checkerboard by which image editors show transparency."""
    if not (opacity := picture.opacity):
        return picture
    rows, columns = (np.arange(length) * _SQUARES // max(opacity.size) for length in opacity.size[::-1])
    darker = (255 - _GREYS[(rows[:, None] + columns) % 2]) * (255 - np.asarray(opacity)) // 255
    shown = (np.asarray(picture.pixels()) - darker[..., None]).clip(0).astype(np.uint8)
    return Picture(Image.fromarray(shown), picture.name)
