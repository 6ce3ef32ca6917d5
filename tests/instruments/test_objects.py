from functools import partial

import pytest
from PIL import Image

from editharness.instruments import Instruments
from editharness.models import Cache
from tests.instruments.edits import CAT, COFFEE, edit_of

pytestmark = pytest.mark.model


def scene(*halves):
    image = Image.new("RGB", (448, 150), "white")
    for index, half in enumerate(halves):
        image.paste(half.resize((224, 150)), (224 * index, 0))
    return image


CUP, CUP_AND_CAT = scene(COFFEE), scene(COFFEE, CAT)


@pytest.fixture(scope="module")
def read():
    return partial(Instruments(Cache()).read, "objects")


def test_an_object_added_as_asked(read):
    found = read({}, edit_of(CUP, CUP_AND_CAT, "Add a kitten next to the cup."))
    assert found["requested"].value == 1
    assert found["requested"].evidence == "cat: 0 before, 1 after"
    assert "cat" not in found["stray"].evidence


def test_an_object_removed_as_asked_or_not(read):
    assert read({}, edit_of(CUP_AND_CAT, CUP, "Remove the cat."))["requested"].value == 1
    wrong = read({}, edit_of(CUP_AND_CAT, CUP, "Remove the cup."))
    assert wrong["requested"].value == pytest.approx(0, abs=0.2)
    assert wrong["kept"].value < 1
    assert "cat" in wrong["kept"].evidence


def test_an_object_that_nobody_asked_for(read):
    found = read({}, edit_of(CUP, CUP_AND_CAT, "Make it brighter."))
    assert "cat" in found["stray"].evidence
    assert "count" not in found
    assert "requested" not in found


def test_the_parameter_counts_a_family(read):
    assert read({"count": "animal"}, edit_of(CUP_AND_CAT, CUP))["count"].value == pytest.approx(-1, abs=0.2)
