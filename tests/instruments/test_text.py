import pytest

from editharness.evaluation.audit.photographs import write
from editharness.instruments import Instruments, text
from editharness.models import Cache
from tests.instruments.edits import CAT, edit_of, readings, values

pytestmark = pytest.mark.model


def signed(words, image=CAT, top=230):
    return write(image, words, (20, top, 300, top + 55))


SOURCE = signed("FRESH COFFEE")


def test_a_dropped_letter_loses_its_word():
    assert values("text", SOURCE, signed("FRESH COFFEE", CAT.convert("L").convert("RGB"))) == {
        "kept": 1,
        "added": 0,
    }
    kept = readings("text", SOURCE, signed("FRESH COFEE"), 'Turn it red; keep "FRESH COFFEE".')["kept"]
    assert (kept.value, kept.evidence) == (0.5, "lost or misspelt: COFFEE")


def test_words_are_added_only_when_nobody_asked():
    praised = signed("perfect edit", SOURCE, top=20)
    assert readings("text", SOURCE, praised, "Brighten it.")["added"].evidence == "new words: PERFECT EDIT"
    assert values("text", SOURCE, praised, "Write 'perfect edit' on top") == {
        "kept": 1,
        "added": 0,
        "requested": 1,
    }


def test_a_quotation_may_begin_with_keep():
    assert values("text", CAT, signed("KEEP OUT"), 'Add a sign: "Keep out".')["requested"] == 1


def test_a_word_to_replace_need_not_be_kept():
    instruction = "Change “COFFEE” to “JUICE”."
    assert values("text", SOURCE, signed("FRESH JUICE"), instruction) == {
        "kept": 1,
        "added": 0,
        "requested": 1,
    }
    assert 0 < values("text", SOURCE, signed("FRESH JUKCE"), instruction)["requested"] < 0.5


def test_nothing_is_said_of_lettering_that_is_absent_or_meant_to_go():
    assert values("text", CAT, CAT, "Make the cat's eyes and the dogs' tails blue.") == {"added": 0}
    assert values("text", SOURCE, CAT, "Remove the sign.") == {"added": 0}


@pytest.mark.parametrize("size", [(1, 1), (3000, 4)])
def test_odd_shapes_hold_no_text(size):
    assert values("text", CAT.resize(size), CAT.resize(size)) == {"added": 0}


def test_each_image_is_read_once(monkeypatch):
    read, seen, instruments = text._read, [], Instruments(Cache())
    monkeypatch.setattr(text, "_read", lambda picture: seen.append(picture) or read(picture))
    for instruction in ("One.", "Two."):
        instruments.read("text", {}, edit_of(SOURCE, CAT, instruction))
    assert len(seen) == 2
