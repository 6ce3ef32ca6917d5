from pathlib import Path

import pytest
from PIL import ImageOps

from editharness.errors import BadInput
from editharness.instruments import Instruments, instrument_names, registry
from editharness.judging import Harness
from editharness.library import Library, Tool
from editharness.models import Cache
from tests.fakes import FakeModel, marked, photo


def harness_with(instrument, **parameters):
    tool = Tool.compose(
        name="tool",
        description="A tool.",
        runs="instrument",
        instrument=instrument,
        parameters=parameters,
        always=True,
    )
    return Harness(Library(entries=(tool,)), judge=FakeModel(yes=lambda _: 0.5), cache=False)


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """The example, as pip would leave a package that holds it."""
    record = tmp_path / "borders-1.0.dist-info"
    record.mkdir()
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: borders\nVersion: 1.0\n")
    (record / "entry_points.txt").write_text("[editharness.instruments]\nborder = border_instrument:Border\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples")
    registry._entry_points.cache_clear()
    yield
    registry._entry_points.cache_clear()


@pytest.mark.usefixtures("installed")
@pytest.mark.parametrize(("colour", "ranking"), [("white", [[0], [1]]), ("black", [[1], [0]])])
def test_another_package_adds_an_instrument(colour, ranking):
    framed = [ImageOps.expand(ImageOps.crop(marked(photo(), 0.5), 3), 3, fill) for fill in ("white", "black")]
    judgement = harness_with("border", colour=colour).score("Frame it.", photo(), framed)
    assert "border" in instrument_names()
    assert judgement.ranking == ranking
    assert f"100% of the border is {colour}" in [
        finding.evidence for finding in judgement.findings[ranking[0][0]]
    ]


def test_an_instrument_that_is_not_installed_is_named():
    with pytest.raises(BadInput, match="no instrument is named 'border'"):
        harness_with("border")


@pytest.mark.parametrize("name", ["change", "colour", "sharpness", "structure", "objects", "text"])
def test_a_tool_added_by_hand_needs_no_parameters_and_has_an_effect(name):
    instruments = Instruments(Cache())
    instruments.check(name, {})
    assert any(measure.direction for measure in instruments[name].measures.values())
