"""From files, PIL images, arrays and tensors to what a viewer would show: upright, 8-bit sRGB on white."""

import io
from functools import lru_cache
from typing import Any

import numpy as np
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from editharness.editharness_client import image_of_array
from editharness.errors import BadImage

MAX_PIXELS = 64_000_000
# Naming the formats keeps a file from reaching the decoders that start other programs.
FORMATS = ("PNG", "JPEG", "WEBP", "TIFF", "AVIF", "BMP", "GIF")
SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff", ".avif", ".bmp", ".gif")
# Where a decoded image keeps the alpha channel that it was flattened with.
OPACITY = "editharness opacity"


def decode(image: bytes | Image.Image, name: str) -> Image.Image:
    """A new RGB image without metadata. One past the pixel limit is refused from its header."""
    try:
        opened = Image.open(io.BytesIO(image), formats=FORMATS) if isinstance(image, bytes) else image
        _check_size(*opened.size, name)
        return _as_shown(opened if isinstance(image, bytes) else opened.copy(), name)
    except UnidentifiedImageError as error:
        raise BadImage(f"{name} is not an image in a known format ({', '.join(FORMATS)})") from error
    except Image.DecompressionBombError as error:
        raise BadImage(f"{name} has far more than the limit of {MAX_PIXELS:,} pixels") from error
    except BadImage:
        raise
    except Exception as error:  # A damaged file can make a decoder raise nearly anything.
        raise BadImage(f"{name} is a broken image: {error}") from error


def from_array(array: Any, name: str) -> Image.Image:
    """An array or a tensor, read by the same rules as in the reward server's client."""
    image = _eight_bit_image(array, name)
    _check_size(*image.size, name)
    return _as_shown(image, name)


def _eight_bit_image(array: Any, name: str) -> Image.Image:
    try:
        return image_of_array(array, name)
    except ValueError as error:
        raise BadImage(str(error)) from error


def with_opacity(image: Image.Image) -> Image.Image:
    """A decoded image with its transparency back, if it had any."""
    if not (alpha := image.info.get(OPACITY)):
        return image
    share = np.asarray(alpha, np.float32)[..., None] / 255
    colours = 255 - (255 - np.asarray(image, np.float32)) / share.clip(1 / 255)
    return Image.fromarray(np.dstack([colours.round().clip(0, 255).astype(np.uint8), alpha]))


def _check_size(width: int, height: int, name: str) -> None:
    if not 0 < width * height <= MAX_PIXELS:
        raise BadImage(f"{name} is {width:,} × {height:,}; the limit is 1 to {MAX_PIXELS:,} pixels")


def _as_shown(image: Image.Image, name: str) -> Image.Image:
    image.load()
    ImageOps.exif_transpose(image, in_place=True)
    profile = image.info.get("icc_profile")
    if image.mode[0] in "IF":
        values = np.asarray(image)
        fills_sixteen_bits = image.mode == "I" and values.min() >= 0 and 255 < values.max() < 2**16
        image = _eight_bit_image(values / 65535 if "16" in image.mode or fills_sixteen_bits else values, name)
    alpha = None
    if image.has_transparency_data:
        image = image.convert("LA" if image.mode in ("L", "LA", "La") else "RGBA")
        alpha, image = image.getchannel("A"), image.convert(image.mode[:-1])
    if image.mode not in ("RGB", "L", "CMYK"):
        image = image.convert("RGB")
    if profile and (transform := _to_srgb(profile, image.mode)):
        image = transform.apply(image)
    if image.mode != "RGB":
        image = image.convert("RGB")
    if alpha:
        image = Image.composite(image, Image.new("RGB", image.size, "white"), alpha)
    # An image that still knew its file or profile would be converted again when saved and read.
    image = image if type(image) is Image.Image else image._new(image.im)
    image.info.clear()
    if alpha and alpha.getextrema() != (255, 255):
        alpha.info.clear()
        image.info[OPACITY] = alpha
    return image


@lru_cache(maxsize=16)
def _to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None when there is nothing to convert. Like browsers, we pass over a profile that does not fit."""
    try:
        embedded = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if ImageCms.getProfileDescription(embedded).startswith(("sRGB IEC61966", "sRGB built-in")):
            return None
        # Without its one-pixel cache, a transform can be shared between threads.
        return ImageCms.buildTransform(
            embedded, ImageCms.createProfile("sRGB"), mode, "RGB", flags=ImageCms.Flags.NOCACHE
        )
    except (OSError, ImageCms.PyCMSError):
        return None
