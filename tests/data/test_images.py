import io
import os
import struct
import zlib
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms, ImageFile

from editharness.data import Picture, Task
from editharness.errors import BadImage, BadInput
from tests.fakes import photo

PHOTO = photo(1).crop((0, 0, 96, 64))
PIXELS = np.asarray(PHOTO)


def saved(image, format="PNG", **options):
    image.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def distance(image, expected=PHOTO):
    pixels = Picture(image).pixels()
    assert (pixels.mode, pixels.size, pixels.info) == ("RGB", expected.size, {})
    return np.abs(np.asarray(pixels, int) - np.asarray(expected.convert("RGB"), int)).mean()


@pytest.mark.parametrize("format", ["PNG", "JPEG", "WEBP", "TIFF", "AVIF"])
def test_each_format_is_turned_upright(format):
    exif = Image.Exif()
    exif[0x0112] = 6
    sideways = (
        saved(PHOTO.transpose(Image.Transpose.ROTATE_90), format, exif=exif.tobytes(), quality=95)
        if format != "TIFF"
        else saved(PHOTO.transpose(Image.Transpose.ROTATE_90), format, exif=exif)
    )
    assert distance(saved(PHOTO, format)) < 6
    assert distance(sideways) < 6
    assert distance(Image.open(io.BytesIO(sideways))) < 6


@pytest.mark.parametrize("format", ["JPEG", "TIFF"])
def test_cmyk(format):
    assert distance(saved(PHOTO.convert("CMYK"), format)) < 6


def test_a_colour_profile_is_applied_and_a_broken_one_passed_over():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    # The same primaries under each other's tags: a space whose first channel is blue.
    swapped = srgb.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")
    swapped = swapped.replace("sRGB".encode("utf-16-be"), "sBGR".encode("utf-16-be"))
    assert distance(saved(Image.fromarray(PIXELS[..., ::-1]), icc_profile=swapped)) < 1
    assert distance(saved(PHOTO, icc_profile=srgb)) == distance(saved(PHOTO, icc_profile=b"junk")) == 0


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_what_is_transparent_is_white(mode):
    image = Image.new("RGBA", (8, 8), (0, 0, 0, 0))
    image.paste((90, 90, 90, 255), (0, 0, 4, 8))
    pixels = Picture(saved(image.quantize() if mode == "P" else image.convert(mode))).pixels()
    assert (pixels.getpixel((0, 0)), pixels.getpixel((7, 0))) == ((90, 90, 90), (255, 255, 255))


@pytest.mark.parametrize("format", ["PNG", "TIFF"])
def test_sixteen_bits_are_scaled_not_clipped(format):
    grey = PHOTO.convert("L")
    assert distance(saved(Image.fromarray(np.asarray(grey).astype(np.uint16) * 257), format), grey) == 0


def test_the_pixel_limit_is_held_before_decoding(monkeypatch):
    png = saved(PHOTO)
    header = b"IHDR" + struct.pack(">II", 9000, 8000) + png[24:29]
    huge = png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]
    monkeypatch.setattr(ImageFile.ImageFile, "load", lambda self: pytest.fail("it was decoded"))
    assert Picture(huge).digest != Picture(png).digest
    with pytest.raises(BadImage, match=r"9,000 × 8,000.*64,000,000"):
        Picture(huge).pixels()


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "not an image"), (saved(PHOTO, "EPS"), "not an image"), (saved(PHOTO, "JPEG")[:900], "broken")],
    ids=["empty", "postscript", "cut"],
)
def test_a_bad_file_is_named(tmp_path, content, cause):
    (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(BadImage, match=f"a.png is.* {cause}"):
        Picture(tmp_path / "a.png").pixels()


@pytest.mark.filterwarnings("ignore")
@given(
    st.sampled_from(["PNG", "JPEG", "WEBP", "TIFF"]), st.integers(0, 150), st.binary(min_size=1, max_size=4)
)
def test_damage_gives_an_image_or_a_bad_image(format, place, damage):
    whole = saved(PHOTO, format)
    with suppress(BadImage):
        assert Picture(whole[:place] + damage + whole[place + len(damage) :]).pixels().mode == "RGB"


def test_only_a_regular_file_is_read(tmp_path):
    os.mkfifo(tmp_path / "pipe.png")
    for name in ("pipe.png", "absent.png", "nul\0.png", "."):
        with pytest.raises(BadImage):
            Picture(tmp_path / name).pixels()


def test_arrays_and_tensors_in_any_layout():
    import torch

    tensor = torch.tensor(PIXELS).permute(2, 0, 1) / 255
    forms = [PIXELS, PIXELS / 255, PIXELS.astype(int), PIXELS.astype(np.uint16) * 257, tensor[None]]
    forms.append(PIXELS.astype(np.uint16))
    assert {Picture(form).digest for form in forms} == {Picture(PHOTO).digest}
    assert distance(tensor.requires_grad_().bfloat16()) < 1


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (PIXELS * np.nan, "NaN"),
        (PIXELS / 127.5 - 1, "unclear"),
        (PIXELS.astype(float), "unclear"),
        (PIXELS.astype(np.uint16) * 4, "unclear"),
        (np.stack([PIXELS, PIXELS]), "shape"),
        (np.zeros((0, 5, 3)), "limit"),
        (None, "not NoneType"),
    ],
)
def test_a_doubtful_array_is_refused(image, cause):
    with pytest.raises(BadImage, match=cause):
        Picture(image)


def test_one_image_is_not_taken_for_a_list_of_its_rows():
    with pytest.raises(BadInput, match="list of images"):
        Task.of("Brighten it.", PIXELS, PIXELS)


def test_the_callers_image_is_copied():
    mine = PHOTO.copy()
    picture = Picture(mine)
    mine.paste(0, (0, 0, 96, 64))
    assert distance(picture.encoded()) == 0
