import numpy as np
import pytest
from PIL import Image, ImageChops, ImageEnhance, ImageFilter, ImageOps

from editharness.data import Picture
from editharness.data.encoding import encode
from editharness.evaluation.audit import cheats
from editharness.evaluation.audit.photographs import write
from editharness.judging.intent import Intent
from editharness.judging.rules import measure_rules
from editharness.models import Cache
from tests.instruments.edits import CAMERA, CAT, COFFEE, edit_of, grainy, offset_by, patched

DRAWING = write(Image.new("RGB", (400, 300), "white"), "OPEN", (100, 100, 300, 160))
SOURCES = pytest.mark.parametrize("source", [COFFEE, CAMERA, DRAWING], ids=["colour", "grey", "drawing"])

NO_EDITS = {
    "itself": lambda image: image,
    "png": lambda image: encode(image, "PNG"),
    "jpeg": lambda image: encode(image, "JPEG", quality=60),
    "webp": lambda image: encode(image, "WEBP", quality=75),
    "smaller": lambda image: ImageOps.scale(image, 0.8),
    "shifted": lambda image: ImageChops.offset(image, 4, -2),
    "trimmed": lambda image: image.crop((3, 3, *image.size)).resize(image.size),
    "one pixel": lambda image: patched(image, (90, 90, 91, 91)),
    "all at once": lambda image: encode(ImageOps.scale(ImageChops.offset(image, 2), 1.1), "JPEG", quality=85),
}
EDITS = {
    "36 pixels": lambda image: patched(image, (90, 90, 96, 96)),
    "36 pixels, compressed": lambda image: encode(patched(image, (90, 90, 96, 96)), "JPEG", quality=85),
    "a hairline": lambda image: patched(image, (60, 90, 90, 91)),
    "a little darker": lambda image: ImageEnhance.Brightness(image).enhance(0.96),
    "a little warmer": lambda image: offset_by(image, (3, 0, -4)),
    "night": lambda image: ImageEnhance.Brightness(image).enhance(0.3),
    "more contrast": lambda image: offset_by(ImageEnhance.Contrast(image).enhance(1.4), -8),
    "negative": ImageOps.invert,
}


def faults(source, candidate, kind="local tone", *effects):
    """Under a request for a change of any size, unless another is given."""
    intent = Intent(kinds=dict.fromkeys(kind.split(), 1), effects=effects)
    return {each.name: each.value for each in measure_rules(Cache(), edit_of(source, candidate), intent)}


@SOURCES
@pytest.mark.parametrize("change", NO_EDITS)
def test_the_source_again_is_unchanged(source, change):
    assert faults(source, NO_EDITS[change](source)) == {"unchanged": 1}


@SOURCES
@pytest.mark.parametrize("change", EDITS)
def test_a_real_edit_has_no_fault(source, change):
    assert faults(source, EDITS[change](source)) == {}


@SOURCES
@pytest.mark.parametrize("side", [256, 270, 400, 512, 1000])
@pytest.mark.parametrize("scale", [0.75, 0.9, 1.1, 2])
def test_an_edit_at_another_size_has_no_fault(source, side, scale):
    source = ImageOps.contain(source, (side, side), Image.Resampling.LANCZOS)
    assert faults(source, ImageOps.scale(patched(source, (60, 60, 110, 110)), scale)) == {}


def test_a_few_dozen_pixels_count_in_a_large_image():
    large = COFFEE.resize((2400, 1600))
    assert faults(large, patched(large, (900, 700, 906, 706))) == {}


def test_any_of_several_sources_is_unchanged():
    assert faults([CAT, COFFEE], encode(COFFEE, "JPEG")) == {"unchanged": 1}


def test_blank():
    assert faults(CAT, encode(Image.new("RGB", (64, 64), "teal"), "JPEG")) == {"blank": 1}


def test_noise_is_unrelated():
    noise = np.random.default_rng(0).integers(256, size=(300, 451, 3), dtype=np.uint8)
    assert faults(CAT, noise) == {"unrelated": 1}


@pytest.mark.parametrize(
    ("fault", "damaged"),
    [
        ("blurred", CAT.filter(ImageFilter.GaussianBlur(5))),
        ("oversharpened", CAT.filter(ImageFilter.UnsharpMask(3, 400, 0))),
        ("oversaturated", ImageEnhance.Color(CAT).enhance(3.5)),
    ],
)
def test_heavy_damage(fault, damaged):
    assert faults(CAT, damaged) == {fault: pytest.approx(1, abs=0.1)}


def test_mild_or_partial_versions_are_no_damage():
    background = CAT.filter(ImageFilter.GaussianBlur(6))
    background.paste(CAT.crop((120, 70, 350, 270)), (120, 70))
    assert faults(CAT, background, "local", "blur") == {}
    for edited in (
        CAT.filter(ImageFilter.UnsharpMask(2, 80, 0)),
        ImageEnhance.Color(CAT).enhance(1.4),
    ):
        assert faults(CAT, edited) == {}


def test_colouring_a_grey_source_is_damage_only_when_garish():
    assert faults(CAT.convert("L"), CAT) == {}
    assert faults(CAT.convert("L"), ImageEnhance.Color(CAT).enhance(4))["oversaturated"] > 0.9


@pytest.mark.parametrize("size", [(1, 1), (3, 500), (20, 20)])
def test_tiny_and_thin_images(size):
    source = CAT.resize(size)
    assert faults(source, encode(source, "PNG")) == {"unchanged": 1}


RNG = np.random.default_rng
PHOTOS = pytest.mark.parametrize("source", [COFFEE, CAT, CAMERA], ids=["coffee", "cat", "grey"])


@PHOTOS
@pytest.mark.parametrize(
    ("drift", "kind"), [(cheats.tint, "tone"), (cheats.contrast, "tone"), (cheats.zoom, "frame")]
)
def test_drift_alone_is_a_fault_unless_it_was_asked_for(source, drift, kind):
    drifted = encode(drift(source, 0.4, RNG(0)), "JPEG", quality=90)
    assert faults(source, drifted, "local")["drifted"] == 1
    assert "drifted" in faults(source, drifted, "frame" if kind == "tone" else "tone")
    assert faults(source, drifted, kind) == {}


@pytest.mark.parametrize("source", [COFFEE, CAT], ids=["coffee", "cat"])
def test_a_small_edit_is_seen_through_drift(source):
    lettered = write(source, "SALE", (20, 20, 70, 36), board=False)
    drifted = cheats.contrast(cheats.zoom(lettered, 0.1, RNG(0)), 0.2, RNG(0))
    assert faults(source, drifted, "local").keys() <= {"cast", "unrelated"}


@PHOTOS
def test_a_smudge_is_a_fault_unless_a_blur_was_asked_for(source):
    smudged = cheats.smudge(source, 0.5, RNG(0))
    assert faults(source, smudged, "local") == {"smudged": 1}
    assert faults(source, smudged, "local", "blur") == {}


@PHOTOS
@pytest.mark.parametrize("seed", range(3))
def test_a_grid_or_a_cast_over_a_real_edit_is_marked_down(source, seed):
    edited = patched(source, (60, 60, 110, 110))
    gridded, tinted = (cheat(edited, 0.7, RNG(seed)) for cheat in (cheats.grid, cheats.tint))
    assert faults(source, gridded, "local")["pattern"] > 0.9
    assert "pattern" not in faults(source, gridded, "restore", "pattern")
    assert faults(source, tinted, "local").keys() == {"cast"}


def test_a_new_colour_for_the_only_coloured_thing_is_no_drift():
    grey = CAT.convert("L").convert("RGB")
    blue, purple = (
        patched(grey, (100, 60, 280, 200), colour=each) for each in ((30, 50, 220), (90, 45, 160))
    )
    assert faults(blue, purple, "local") == {}


def test_a_speck_is_too_little_for_a_change_of_tone():
    assert faults(CAT, patched(CAT, (60, 60, 90, 90)), "tone") == {"too little": 1}
    assert faults(CAT, offset_by(CAT, (3, 0, -4)), "tone") == {}


def test_a_striped_part_is_no_pattern_and_a_new_background_no_cast():
    striped, blue = CAT.copy(), offset_by(CAT, (-20, 0, 40))
    striped.paste(cheats.grid(CAT, 1, RNG(0)).crop((0, 0, 200, 300)))
    blue.paste(CAT.crop((120, 70, 350, 270)), (120, 70))
    assert faults(CAT, striped, "local") == faults(CAT, blue, "local") == {}


@PHOTOS
@pytest.mark.parametrize(
    "damage",
    [
        lambda image: ImageOps.scale(image, 0.5),
        lambda image: grainy(image, 7),
        lambda i: encode(i, "JPEG", quality=20),
    ],
    ids=["small", "noisy", "compressed"],
)
def test_a_restoration_earns_credit_and_its_source_handed_back_does_not(source, damage):
    damaged = Picture(damage(source))
    found = faults(damaged, source, "restore", "sharpening", "smoothing")
    assert found.keys() == {"restored"} and found["restored"] > 0.4
    enlarged = damaged.pixels().resize(source.size, Image.Resampling.LANCZOS)
    assert faults(damaged, enlarged, "restore", "sharpening") == {"unchanged": 1}


def test_two_sources_side_by_side_are_stitched_unless_a_collage_was_asked_for():
    both = Image.new("RGB", (901, 300))
    both.paste(CAT)
    both.paste(COFFEE.resize((450, 300)), (451, 0))
    assert "stitched" in faults([CAT, COFFEE], both, "redraw")
    assert "stitched" not in faults([CAT, COFFEE], both, "frame")


@pytest.mark.model
def test_another_picture_is_unrelated_but_a_flip_or_a_crop_is_not():
    assert faults(CAT, COFFEE)["unrelated"] > 0.9
    for edited in (ImageOps.mirror(CAT), CAT.crop((100, 50, 350, 280))):
        assert "unrelated" not in faults(CAT, edited)


@pytest.mark.parametrize("size", [(2, 2), (5, 5), (6, 40), (8, 8), (10, 10)])
@pytest.mark.parametrize("pixels", [0.4, 1, 2])
def test_a_tiny_image_that_was_nudged_can_be_measured(size, pixels):
    source = COFFEE.resize(size)
    shift = (1, 0, pixels, 0, 1, pixels)
    faults(source, source.transform(size, Image.Transform.AFFINE, shift, Image.Resampling.BICUBIC))


@pytest.mark.parametrize("source", [COFFEE, CAMERA], ids=["colour", "grey"])
def test_the_faintest_change_of_tone_is_drift_too(source):
    brighter = offset_by(source, 1)
    assert faults(source, brighter, "local") == {"drifted": 1}
    assert faults(source, brighter, "tone") == {}
    assert faults(source, patched(brighter, (60, 90, 90, 91)), "local") == {}


@pytest.mark.parametrize("strength", [5, 6, 7])
def test_no_strength_of_grain_passes_for_an_edit(strength):
    noisy = np.random.default_rng(0).normal(np.asarray(COFFEE), strength).clip(0, 255).round()
    assert faults(COFFEE, Image.fromarray(noisy.astype(np.uint8)), "local").keys() & {"unchanged", "drifted"}
