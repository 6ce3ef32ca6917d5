"""The demos of `editharness demo`: recolour something, and keep the sign.

Nobody labelled them. Each pairs a sound edit with one that was given a fault, so the order is known.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import cycle

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from editharness.data import Demo, Picture
from editharness.demo.drawing import COLOURS, drop_letter, paint, swap_letter
from editharness.evaluation.audit.photographs import Box, photograph, write

_SIDE = 384
_SIGN = 190, 48
_EVERYWHERE = (-1, -1, 2, 2)
_WORDINGS = ("Turn the {} {} and keep the sign.", "Make the {} {}. Leave the sign as it is.")
_REASONS = {
    "dropped": "The other edit lost a letter of the sign.",
    "swapped": "The other edit misspells the sign.",
    "miscoloured": "The other edit has the wrong colour.",
}
# Two faults for each instruction, taken in turn. Three in four are in the lettering.
_FAULTS = (
    ("dropped", "miscoloured"),
    ("swapped", "dropped"),
    ("dropped", "swapped"),
    ("swapped", "miscoloured"),
)


@dataclass(frozen=True)
class _Scene:
    """A photograph, the thing in it to recolour, and its sign. Places are shares of width and height."""

    file: str
    thing: str
    colours: tuple[str, str]
    words: str
    sign: tuple[float, float]
    """0 puts the sign against the left or top edge, and 1 against the right or bottom one."""
    oval: Box = _EVERYWHERE
    hole: Box | None = None
    hue: tuple[int, int] | None = None
    """The thing's vivid hues, in degrees from and to."""
    light: tuple[int, int] = (0, 255)
    first: str | None = None
    """A colour to give the thing in the source, when its own is too near the one asked for."""


_TRAINING = (
    _Scene(
        "astronaut.png", "suit", ("blue", "green"), "FLIGHT CREW", (1, 1), (-0.1, 0.3, 0.8, 1.3), hue=(2, 26)
    ),
    _Scene(
        "motorcycle_left.png",
        "motorcycle",
        ("green", "blue"),
        "FOR SALE",
        sign=(0, 1),
        oval=(0.05, 0.28, 0.95, 0.75),
        hole=(0.68, 0.33, 0.9, 0.52),
        hue=(-20, 9),
    ),
    _Scene(
        "camera.png", "sky", ("blue", "purple"), "NO PHOTOS", (1, 1), (-2, -0.5, 3, 0.41), light=(175, 255)
    ),
    _Scene(
        "coins.png", "coins", ("yellow", "red"), "OLD MONEY", (0, 1), (-0.2, 0.02, 1.4, 1.4), light=(130, 255)
    ),
    _Scene("gravel.png", "gravel", ("purple", "green"), "PRIVATE ROAD", (1, 0)),
    _Scene("retina.jpg", "retina", ("green", "blue"), "LEFT EYE", (0, 1), light=(30, 255)),
    _Scene("hubble_deep_field.jpg", "galaxies", ("red", "green"), "DEEP FIELD", (1, 1), light=(40, 255)),
    _Scene("ihc.png", "stained tissue", ("purple", "red"), "SAMPLE TEN", (0, 0), hue=(10, 50)),
)
_TEST = (
    _Scene(
        "coffee.png",
        "cup",
        ("red", "green"),
        "FRESH COFFEE",
        sign=(1, 1),
        oval=(0.127, 0.16, 0.797, 0.975),
        hole=(0.287, 0.04, 0.68, 0.5),
        first="blue",
    ),
    _Scene("chelsea.png", "cat's nose", ("blue", "purple"), "ADOPT ME", (0, 1), (0.51, 0.74, 0.65, 0.9)),
    _Scene("rocket.jpg", "sky", ("purple", "green"), "LAUNCH PAD", (0, 0), hue=(195, 260)),
    _Scene("grass.png", "grass", ("green", "yellow"), "KEEP OFF", (1, 1)),
    _Scene(
        "cell.png",
        "cell",
        ("yellow", "red"),
        "DO NOT TOUCH",
        sign=(0, 0),
        oval=(0.65, 0.46, 0.91, 0.68),
        light=(90, 255),
    ),
    _Scene("brick.png", "bricks", ("red", "yellow"), "WET PAINT", (0, 0), light=(0, 125)),
    _Scene("moon.png", "ground", ("red", "yellow"), "LANDING SITE", (1, 0)),
    _Scene("horse.png", "horse", ("red", "blue"), "FOR HIRE", (0, 0), light=(0, 100)),
)


def demo_tasks(seed: int = 0) -> tuple[list[Demo], list[Demo]]:
    """48 demos to learn from, and 32 on other pictures to test on. The red cup is the first of those."""
    rng = np.random.default_rng(seed)

    def demos(scenes: tuple[_Scene, ...]) -> list[Demo]:
        faults = cycle(_FAULTS)
        return [demo for scene in scenes for demo in _demos(scene, faults, rng)]

    pairs = demos(_TRAINING)
    return pairs + _ratings(pairs[1::4]), demos(_TEST)


def _ratings(pairs: list[Demo]) -> list[Demo]:
    """Each edit by itself. Pairs give only an order, and these say what a score means."""
    return [
        replace(pair, candidates=(edit,), scores=(score,), id=edit.name, reason="")
        for pair in pairs
        for edit, score in zip(pair.candidates, pair.scores, strict=True)
    ]


def _demos(scene: _Scene, faults: Iterator[tuple[str, str]], rng: np.random.Generator) -> Iterator[Demo]:
    photo, name = photograph(scene.file), scene.file.partition(".")[0]
    photo.thumbnail((_SIDE, _SIDE))
    mask, sign = _mask(scene, photo), _sign(scene, photo)
    staged = paint(photo, mask, COLOURS[scene.first]) if scene.first else photo
    source = Picture(write(staged, scene.words, sign), f"{name} source")

    def edit(colour: str, fault: str) -> Picture:
        if fault == "miscoloured":
            colour = str(rng.choice([other for other in COLOURS if other not in (colour, scene.first)]))
        spoil = {"dropped": drop_letter, "swapped": swap_letter}.get(fault)
        # Every edit has a shade of its own, so the sound one is not simply the one that changed least.
        painted = paint(photo, mask, COLOURS[colour], cover=rng.uniform(0.8, 1), tone=rng.uniform(0.8, 1.1))
        words = spoil(scene.words, rng) if spoil else scene.words
        return Picture(write(painted, words, sign), f"{name} {colour} {fault}")

    for colour, wording in zip(scene.colours, _WORDINGS, strict=True):
        sound = edit(colour, "sound")
        for fault in next(faults):
            pair, order = (sound, edit(colour, fault)), rng.permutation(2)
            yield Demo.of(
                wording.format(scene.thing, colour),
                source,
                [pair[index] for index in order],
                scores=tuple((5, 1 if fault == "miscoloured" else 3)[index] for index in order),
                reason=_REASONS[fault],
                id=f"{name}-{colour}-{fault}",
                group=name,
            )


def _mask(scene: _Scene, photo: Image.Image) -> Image.Image:
    shape = Image.new("1", photo.size)
    for oval, fill in ((scene.oval, 1), (scene.hole, 0)):
        if oval:
            ImageDraw.Draw(shape).ellipse(np.multiply(oval, photo.size * 2).tolist(), fill)
    light = np.asarray(photo.convert("L"))
    covered = np.asarray(shape) & (scene.light[0] <= light) & (light <= scene.light[1])
    if scene.hue:
        hue, saturation, _ = np.asarray(photo.convert("HSV"), np.float32).transpose(2, 0, 1) / 255
        covered &= ((hue * 360 - scene.hue[0]) % 360 <= scene.hue[1] - scene.hue[0]) & (saturation > 0.3)
    return Image.fromarray(covered).convert("L").filter(ImageFilter.GaussianBlur(1))


def _sign(scene: _Scene, photo: Image.Image) -> Box:
    left, top = (
        round(8 + share * (length - 16 - extent))
        for share, length, extent in zip(scene.sign, photo.size, _SIGN, strict=True)
    )
    return left, top, left + _SIGN[0], top + _SIGN[1]
