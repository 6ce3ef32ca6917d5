import numpy as np
import pytest
from PIL import ImageOps

from editharness.data import Edit, Picture
from editharness.instruments import Instruments
from editharness.models import Cache
from tests.fakes import photo

pytestmark = pytest.mark.model
INSTRUMENTS = Instruments(Cache())


def grey_and_vivid(seed):
    source = photo(seed, 224)
    results = ImageOps.grayscale(source), ImageOps.autocontrast(source)
    return [Edit("Make it black and white.", (Picture(source),), Picture(result)) for result in results]


def test_phrases_lean_towards_the_good_set():
    sets = {"good": ["a black and white photo"], "bad": ["a colourful photo"]}
    grey, vivid = (INSTRUMENTS.read("phrases", sets, edit) for edit in grey_and_vivid(0))
    assert grey["lean"].value > vivid["lean"].value
    assert grey["instruction"].value > vivid["instruction"].value
    assert "black and white" in grey["lean"].evidence


def test_resemblance_carries_a_taste_to_another_photograph():
    learner = INSTRUMENTS["resemblance"]
    differences = np.array(
        [learner.embed(grey) - learner.embed(vivid) for grey, vivid in map(grey_and_vivid, (0, 1))]
    )
    vector = learner.learn(differences, np.ones(2))
    grey, vivid = (
        INSTRUMENTS.read("resemblance", {}, edit, vector)["resemblance"] for edit in grey_and_vivid(2)
    )
    assert grey.value > vivid.value
