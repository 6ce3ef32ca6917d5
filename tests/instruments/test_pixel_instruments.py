import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageChops, ImageEnhance, ImageFilter

from editharness.data import Picture
from editharness.data.encoding import encode
from editharness.errors import BadInput
from editharness.instruments.change import change_map
from editharness.instruments.colour import colour_asked_for
from tests.instruments.edits import CAMERA, CAT, COFFEE, grainy, offset_by, patched, readings, values

NAMES = ("change", "colour", "sharpness", "structure")
CORNER = (10, 10, 110, 110)


def test_change_says_where_and_how_much():
    found = readings("change", CAT, patched(CAT, CORNER))
    assert found["area"].value == pytest.approx(100 * 100 / (451 * 300), abs=0.015)
    assert "top left" in found["area"].evidence
    assert found["regions"].value == found["spill"].value == 0


def test_change_tells_one_region_from_many():
    found = values("change", CAT, patched(CAT, *[(x, 200, x + 40, 240) for x in (20, 120, 220, 320)]))
    assert found["regions"] == 2
    assert found["spill"] == pytest.approx(0.75, abs=0.05)


def test_change_tells_subtle_from_bold():
    strengths = [values("change", CAT, offset_by(CAT, step))["strength"] for step in (15, 40, 80)]
    assert strengths[0] < strengths[1] < strengths[2]


@pytest.mark.parametrize(
    "copy", [encode(COFFEE, "JPEG", quality=60), COFFEE.resize((900, 900))], ids=["jpeg", "size"]
)
def test_compression_and_size_are_no_change(copy):
    assert values("change", COFFEE, copy)["area"] < 0.005


def test_the_change_map_has_the_shape_of_the_source():
    change = change_map(Picture(CAT), Picture(patched(CAT, CORNER).resize((300, 300))))
    height, width = change.shape
    assert width / height == pytest.approx(451 / 300, abs=0.02)
    assert change[height // 5, width // 8] == change.max() == 1
    assert change[height // 2 :].max() < 0.05


@pytest.mark.parametrize("name", NAMES)
def test_the_closest_of_several_sources_is_used(name):
    edited = patched(CAT, CORNER)
    assert values(name, [CAMERA, CAT, COFFEE], edited) == values(name, CAT, edited)


def test_colour_and_tone_have_the_right_sign():
    assert values("colour", CAT, ImageEnhance.Color(CAT).enhance(0.5))["saturation"] < -5
    assert values("colour", CAT, offset_by(CAT, 30))["brightness"] > 5
    assert values("colour", CAT, offset_by(CAT, (-15, 0, 15)))["warmth"] < -5


def test_colour_that_ignores_outlines_bleeds():
    light, *colours = COFFEE.convert("YCbCr").split()
    displaced = Image.merge("YCbCr", [light, *(ImageChops.offset(plane, 30) for plane in colours)])
    assert (
        values("colour", COFFEE, displaced)["bleeding"] > 1.5 * values("colour", COFFEE, COFFEE)["bleeding"]
    )


def test_the_target_colour_comes_from_the_instruction_or_the_parameter():
    blue = patched(CAT, CORNER)
    assert values("colour", CAT, blue, "Paint the corner blue.")["target"] > 0.9
    wrong = readings("colour", CAT, blue, "Paint the corner blue.", target="green")["target"]
    assert wrong.value < 0.1
    assert "more of it is blue" in wrong.evidence
    assert values("colour", CAT, CAT, "Paint the corner blue.")["target"] == 0
    assert "target" not in values("colour", CAT, blue, "Add a hat.")
    with pytest.raises(BadInput, match="target"):
        values("colour", CAT, blue, target="plaid")


@pytest.mark.parametrize(
    ("instruction", "colour"),
    [
        ("Turn the red cup blue.", "blue"),
        ("Make the cup red and keep the sign green", "red"),
        ("Keep the sign green, and make the cup red", "red"),
        ("Change the car from black to gray", "grey"),
        ("Change the color to pink", "pink"),
        ("Add a yellow ball beside the blue box", "yellow"),
        ("Remove all yellow letters", None),
        ("Colourise a black and white photo", None),
        ("Make him look bored", None),
    ],
)
def test_the_colour_asked_for(instruction, colour):
    assert colour_asked_for(instruction) == colour


def test_sharpness_tells_blur_from_noise():
    blurred = values("sharpness", CAMERA, CAMERA.filter(ImageFilter.GaussianBlur(3)))
    assert blurred["detail"] < -1
    assert blurred["blur"] > 0.9
    assert blurred["noise"] == 0
    noisy = values("sharpness", CAMERA, grainy(CAMERA, 12))
    assert noisy["noise"] > 1
    assert noisy["blur"] == 0


def test_structure_survives_a_change_of_colour_but_not_of_shape():
    assert values("structure", COFFEE, COFFEE.convert("L"))["similarity"] > 0.99
    erased = readings("structure", COFFEE, patched(COFFEE, (300, 200, 600, 400), colour=(120, 60, 30)))
    assert erased["similarity"].value < 0.9
    assert erased["lost"].value > max(0.2, erased["added"].value)


@st.composite
def images(draw):
    size = draw(st.tuples(*[st.sampled_from([1, 2, 17, 300])] * 2))
    top = draw(st.sampled_from([1, 256]))
    return np.random.default_rng(draw(st.integers(0, 3))).integers(top, size=(*size, 3), dtype=np.uint8)


@given(st.sampled_from(NAMES), images(), images())
def test_any_two_images_give_finite_readings(name, source, candidate):
    found = values(name, Image.fromarray(source), Image.fromarray(candidate), "Make it red.")
    assert found
    assert all(map(math.isfinite, found.values()))
