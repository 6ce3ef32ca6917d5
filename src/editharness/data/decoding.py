"""From files, PIL images, arrays and tensors to what a viewer would show: upright, 8-bit sRGB on white."""

import io
from functools import lru_cache
from typing import Any

import numpy as np
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from editharness.errors import BadImage

MAX_PIXELS = 64_000_000
# Naming the formats keeps a file from reaching the decoders that start other programs.
FORMATS = ("PNG", "JPEG", "WEBP", "TIFF", "AVIF", "BMP", "GIF")
SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff", ".avif", ".bmp", ".gif")

# Resampling overshoots 0 and 1 by a little, which does not put the range in doubt.
_OVERSHOOT = 0.05
_CHANNELS = (1, 3, 4)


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
    """Grey, RGB or RGBA, with channels first or last: integers to 255, `uint16`, or floats from 0 to 1."""
    if hasattr(array, "detach"):
        array = array.detach().cpu()
        array = (array.float() if array.is_floating_point() else array).numpy()
    if not hasattr(array, "__array__") or np.asarray(array).dtype.kind not in "buif":
        raise BadImage(
            f"an image is a path, bytes, a PIL image, an array or a tensor, not {type(array).__name__}"
        )
    values = _channels_last(np.asarray(array), name)
    _check_size(values.shape[1], values.shape[0], name)
    return _as_shown(Image.fromarray(_eight_bits(values, name)), name)


def _check_size(width: int, height: int, name: str) -> None:
    if not 0 < width * height <= MAX_PIXELS:
        raise BadImage(f"{name} is {width:,} × {height:,}; the limit is 1 to {MAX_PIXELS:,} pixels")


def _as_shown(image: Image.Image, name: str) -> Image.Image:
    image.load()
    ImageOps.exif_transpose(image, in_place=True)
    profile = image.info.get("icc_profile")
    if image.mode[0] in "IF":
        values = np.asarray(image)
        sixteen_bits = image.mode == "I" and values.min() >= 0 and 255 < values.max() < 2**16
        image = Image.fromarray(_eight_bits(values.astype(np.uint16) if sixteen_bits else values, name))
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
    image = image if type(image) is Image.Image else image.copy()
    image.info.clear()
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


def _channels_last(values: np.ndarray, name: str) -> np.ndarray:
    shape = values.shape
    if values.ndim == 4 and len(values) == 1:
        values = values[0]
    if values.ndim == 3 and values.shape[0] in _CHANNELS and values.shape[2] not in _CHANNELS:
        values = values.transpose(1, 2, 0)
    if values.ndim != 2 and (values.ndim != 3 or values.shape[2] not in _CHANNELS):
        raise BadImage(f"{name} has the shape {shape}, not that of one image with 1, 3 or 4 channels")
    return values[..., 0] if values.shape[2:] == (1,) else values


def _eight_bits(values: np.ndarray, name: str) -> np.ndarray:
    if values.dtype == np.uint8:
        return values
    if values.dtype.kind == "u" and values.dtype.itemsize == 2:
        return np.asarray((values.astype(np.uint32) + 128) // 257, np.uint8)
    low, high = float(values.min()), float(values.max())
    if not np.isfinite([low, high]).all():
        raise BadImage(f"{name} holds NaN or infinite values")
    if values.dtype.kind in "fb" and low >= -_OVERSHOOT and high <= 1 + _OVERSHOOT:
        return np.asarray((values.astype(np.float32).clip(0, 1) * 255).round(), np.uint8)
    if values.dtype.kind in "iu" and low >= 0 and high <= 255:
        return values.astype(np.uint8)
    raise BadImage(
        f"{name} has {values.dtype} values from {low:g} to {high:g}, so its black and white are unclear: "
        "give floats from 0 to 1 (for -1 to 1, use x / 2 + 0.5) or integers from 0 to 255"
    )
