"""Colour and tone, and whether what changed took the colour that was asked for."""

import re
from typing import ClassVar, Literal, get_args

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from editharness.data import Edit
from editharness.instruments.change import VISIBLE, change_map
from editharness.instruments.instrument import Instrument, Measure, Parameters, Reading
from editharness.instruments.pixels import Plane, closest_source, lab_pair, resized, slope, smooth

ColourName = Literal[
    "red", "orange", "yellow", "green", "blue", "purple", "pink", "brown", "black", "white", "grey"
]
_NAMES: tuple[str, ...] = get_args(ColourName)
_SYNONYMS = {"gray": "grey", "silver": "grey", "gold": "yellow", "golden": "yellow", "violet": "purple"}
# The degree of hue at which each name ends.
_HUES = (("red", 15), ("orange", 42), ("yellow", 70), ("green", 170), ("blue", 255), ("purple", 300))


class ColourParameters(Parameters):
    target: Literal["from the instruction", ColourName] = "from the instruction"
    """The colour that the changed region should have."""


class Colour(Instrument[ColourParameters]):
    summary = (
        "Measures saturation, brightness and warmth against the source, colour that bleeds across "
        "outlines, and whether the changed region has the colour that was asked for."
    )
    parameters = ColourParameters
    measures: ClassVar = {
        "saturation": Measure("saturation gained over the source", 0, 8),
        "brightness": Measure("brightness gained over the source", 0, 6),
        "warmth": Measure("shift from blue towards yellow", 0, 8),
        "bleeding": Measure("share of colour edges that follow no outline", 0.12, 0.08, direction=-1),
        "target": Measure("share of the change that has the target colour", 0.5, 0.35, direction=1),
    }
    version = 2

    def measure(self, edit: Edit, parameters: ColourParameters) -> dict[str, Reading]:
        before, after = lab_pair(edit)
        brightness, _, warmth = (after - before).mean(axis=(1, 2)).tolist()
        saturation = float(chroma(after).mean() - chroma(before).mean())
        bleeding = _bleeding(after)
        readings = {
            "saturation": Reading(saturation, f"mean chroma {saturation:+.1f}"),
            "brightness": Reading(brightness, f"mean lightness {brightness:+.1f}"),
            "warmth": Reading(warmth, f"{abs(warmth):.1f} towards {'blue' if warmth < 0 else 'yellow'}"),
            "bleeding": Reading(bleeding, f"{bleeding:.0%} of the colour edges follow no outline"),
        }
        target = parameters.target if parameters.target in _NAMES else colour_asked_for(edit.instruction)
        return readings | {"target": _on_target(edit, target)} if target else readings


def chroma(colours: Plane) -> Plane:
    """How far from grey each pixel of a CIELAB image is."""
    distance: Plane = np.sqrt(colours[1] ** 2 + colours[2] ** 2)
    return distance


def colour_asked_for(instruction: str) -> str | None:
    """The colour that an instruction asks for, as against one that only points at something."""
    text = re.sub(
        r"\b(keep|keeping|leave|leaving|without|not|don't|remove|erase|delete)\b.*?([,;.]|\band\b|$)"
        r"|\bblack[ -](and|&)[ -]white\b|\b(the|from|this|that) (dark |light |bright |big |small )?\w+",
        " ",
        instruction.lower().replace("the colour ", "").replace("the color ", ""),
    )
    words = (_SYNONYMS.get(word, word) for word in re.findall(r"\w+", text))
    return next((word for word in words if word in _NAMES), None)


def _bleeding(colours: Plane) -> float:
    colours = smooth(colours, 3)
    colour_edges = slope(colours[1]) + slope(colours[2])
    unoutlined = np.exp(-slope(colours[0]))
    return float((colour_edges * unoutlined).mean() / (colour_edges.mean() + 0.02))


def _on_target(edit: Edit, target: str) -> Reading:
    change = change_map(closest_source(edit), edit.candidate)
    changed = change > VISIBLE
    if not changed.any():
        return Reading(0, f"nothing turned {target}")
    names = _name_pixels(resized(edit.candidate, (change.shape[1], change.shape[0])))
    shares = np.bincount(names[changed], change[changed], len(_NAMES)) / change[changed].sum()
    share = float(shares[_NAMES.index(target)])
    commonest = _NAMES[shares.argmax()]
    instead = "" if commonest == target else f"; more of it is {commonest}"
    return Reading(share, f"{share:.0%} of the change is {target}{instead}")


def _name_pixels(image: Image.Image) -> NDArray[np.intp]:
    """Each pixel's place in `_NAMES`. The first rule that fits names it."""
    hue, saturation, value = np.asarray(image.convert("HSV"), np.float32).transpose(2, 0, 1) / 255
    hue = hue * 360
    reddish = (hue < 15) | (hue >= 340)
    rules = [
        ("black", value < 0.18),
        ("white", (saturation < 0.15) & (value > 0.8)),
        ("grey", saturation < 0.15),
        ("pink", reddish & (saturation < 0.45) & (value > 0.7)),
        ("red", reddish),
        ("brown", (hue < 45) & (value < 0.65)),
        *((name, hue < end) for name, end in _HUES),
        ("purple", value < 0.6),
    ]
    return np.select(
        [fits for _, fits in rules], [_NAMES.index(name) for name, _ in rules], _NAMES.index("pink")
    )
