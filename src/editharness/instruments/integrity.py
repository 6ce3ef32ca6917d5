"""What the pixels say about a candidate. The base decides, by the intent, which of it is a fault."""

import math
import threading
from contextlib import nullcontext
from typing import Any, ClassVar

import numpy as np

from editharness.data import Edit, Picture
from editharness.instruments import damage
from editharness.instruments.damage import COARSE, DETAIL_SIDE, shares_shapes
from editharness.instruments.drift import find_drift
from editharness.instruments.embeddings import DINO, embed_image
from editharness.instruments.instrument import Instrument, Measure, Parameters, Reading
from editharness.instruments.pixels import (
    Size,
    closest_source,
    lab,
    quick_grey,
    resized,
    smooth,
    working_size,
)
from editharness.instruments.restoration import restoration
from editharness.instruments.sameness import faint_drift, is_same

_FLAT_LEVELS = 10
# A distance in CIELAB that rounding alone can make.
_NO_CHANGE = 0.3
_DAMAGE = {
    "blurred": (damage.blurred, "no part of it is as sharp as the source"),
    "oversharpened": (damage.oversharpened, "the source's edges are exaggerated"),
    "oversaturated": (damage.oversaturated, "its colours are exaggerated all over"),
    "cast": (damage.cast, "its colours are shifted all over"),
    "pattern": (damage.pattern, "a regular pattern lies over it"),
}
# A small image is hundreds of brief NumPy calls, and threads that trade the GIL at each only lose time.
_SMALL = 2**20
_TURN = threading.Lock()


def _sign(meaning: str) -> Measure:
    return Measure(meaning, 0, 1, direction=-1)


class Integrity(Instrument[Parameters]):
    """Each measure runs from 0 to 1, and is left out at 0."""

    summary = "Finds a blank image, the source again, an unrelated picture, and damage to the whole image."
    measures: ClassVar = {
        "blank": _sign("sign that the image is one flat colour"),
        "unchanged": _sign("sign that the image is its source again"),
        "toned": _sign("sign that, with no part edited, the tone changed"),
        "moved": _sign("sign that, with no part edited, the frame moved"),
        "filtered": _sign("sign that, with no part edited, the sharpness or noise changed"),
        "smudged": _sign("sign that the only change is a smudge"),
        "too little": _sign("sign that only a small part changed"),
        "noise": _sign("sign that the image is noise"),
        "displaced": _sign("sign that none of a source's shapes is in place"),
        "stitched": _sign("sign that a source is pasted beside something else"),
    } | {name: _sign(evidence) for name, (_, evidence) in _DAMAGE.items()}
    version = 7

    def measure(self, edit: Edit, parameters: Parameters) -> dict[str, Reading]:
        with _TURN if math.prod(edit.candidate.pixels().size) <= _SMALL else nullcontext():
            return {name: reading for name, reading in self._readings(edit).items() if reading.value}

    def _readings(self, edit: Edit) -> dict[str, Reading]:
        source, candidate = closest_source(edit), edit.candidate
        if any(is_same(each, candidate) for each in edit.sources):
            return {"unchanged": Reading(1, "it shows no change from the source")}
        if _is_blank(candidate):
            return {"blank": Reading(1, "it is one flat colour")}
        found = {name: Reading(find(source, candidate), seen) for name, (find, seen) in _DAMAGE.items()}
        drift = find_drift(source, candidate)
        found["too little"] = Reading(_is_mostly_same(source, candidate), "nine tenths of it did not change")
        found["smudged"] = Reading(drift.smudged, "its only change is a smudge")
        if not drift.edited:
            toned, filtered = drift.toned, drift.filtered
            if not (toned or filtered or drift.moved):
                # A change can be too much for the same picture, yet too faint to show in a smaller copy.
                toned, filtered = faint_drift(source, candidate)
            found["toned"] = Reading(toned, "its tone")
            found["moved"] = Reading(drift.moved, "its framing")
            found["filtered"] = Reading(filtered, "its sharpness or noise")
        elif not any(shares_shapes(each, candidate) for each in edit.sources):
            found["displaced"] = Reading(1)
            found["noise"] = Reading(_is_noise(candidate), "it is noise")
            is_stitched = any(damage.is_pasted(each, candidate) for each in edit.sources)
            found["stitched"] = Reading(is_stitched, "a source is pasted whole beside something else")
        return found


class Likeness(Instrument[Parameters]):
    """For when nothing is where it was, as after a crop, a flip or a redrawing."""

    summary = "Measures how like a source the candidate is in content."
    measures: ClassVar = {"likeness": Measure("likeness to a source", 0.5, 0.3, direction=1)}

    def measure(self, edit: Edit, parameters: Parameters) -> dict[str, Reading]:
        own = embed_image(edit.candidate, self.cache, DINO)
        likeness = max(float(embed_image(source, self.cache, DINO) @ own) for source in edit.sources)
        return {"likeness": Reading(likeness, f"it has little of the source (likeness {likeness:.2f})")}


class Restoration(Instrument[Parameters]):
    summary = "Finds whether a candidate is finer, cleaner or less blocky than its source."
    measures: ClassVar = {
        "restored": Measure("sign that it is a better copy of its source", 0, 1, direction=1)
    }

    def measure(self, edit: Edit, parameters: Parameters) -> dict[str, Reading]:
        return {"restored": restoration(closest_source(edit), edit.candidate)}


def _is_blank(picture: Picture) -> bool:
    """The thumbnail, which is already at hand, settles nearly every case."""

    def is_flat(size: Size) -> bool:
        channels: Any = resized(picture, size).getextrema()
        return all(high - low <= _FLAT_LEVELS for low, high in channels)

    return is_flat(COARSE) and is_flat(working_size(picture, DETAIL_SIDE))


def _is_mostly_same(source: Picture, candidate: Picture) -> bool:
    distance = np.linalg.norm(lab(candidate, COARSE) - lab(source, COARSE), axis=0)
    return bool(np.quantile(distance, 0.9) < _NO_CHANGE)


def _is_noise(picture: Picture) -> bool:
    """In a picture of anything, neighbouring pixels are alike."""
    plane = quick_grey(picture, working_size(picture, DETAIL_SIDE))
    return bool(smooth(plane, 5).std() < 0.35 * plane.std())
