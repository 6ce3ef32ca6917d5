"""An image in any form that users hold it, identified by content and decoded on demand."""

import hashlib
import io
import os
import threading
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from cachetools import LRUCache, cached
from PIL import Image, ImageOps

from editharness.errors import BadImage

# A path, encoded bytes, a PIL image, or an array or tensor.
ImageLike: TypeAlias = "Picture | str | os.PathLike[str] | bytes | Image.Image | Any"

_DECODED_PIXELS_KEPT = 100_000_000


class Picture:
    """One image. A file is not read until its digest or its pixels are needed."""

    def __init__(self, image: ImageLike, name: str | None = None) -> None:
        self._origin: Path | bytes | Image.Image
        if isinstance(image, str | os.PathLike):
            self._origin = Path(image)
        elif isinstance(image, bytes):
            self._origin = image
        elif isinstance(image, Image.Image):
            self._origin = _to_rgb(image)
        else:
            self._origin = _from_array(image)
        self.name = name or (str(self._origin) if self.path else "an image in memory")

    @classmethod
    def of(cls, image: ImageLike) -> "Picture":
        return image if isinstance(image, Picture) else cls(image)

    def __repr__(self) -> str:
        return f"Picture({self.name!r})"

    @property
    def path(self) -> Path | None:
        return self._origin if isinstance(self._origin, Path) else None

    @cached_property
    def digest(self) -> str:
        """A hash of the content: of the encoded bytes when there are any, so that it needs no decoding."""
        if isinstance(self._origin, Image.Image):
            return hashlib.sha256(repr(self._origin.size).encode() + self._origin.tobytes()).hexdigest()
        return hashlib.sha256(self._encoded()).hexdigest()

    def pixels(self) -> Image.Image:
        """The upright 8-bit RGB image. It is shared between callers: copy it before drawing on it."""
        return self._origin if isinstance(self._origin, Image.Image) else self._decoded()

    @cached(
        LRUCache(_DECODED_PIXELS_KEPT, getsizeof=lambda image: image.width * image.height),
        key=lambda self: self.digest,
        lock=threading.Lock(),
    )
    def _decoded(self) -> Image.Image:
        try:
            return _to_rgb(Image.open(io.BytesIO(self._encoded())))
        except Image.UnidentifiedImageError as error:
            raise BadImage(f"{self.name} is not an image") from error
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
            raise BadImage(f"{self.name} is a broken image: {error}") from error

    def _encoded(self) -> bytes:
        if isinstance(self._origin, bytes):
            return self._origin
        assert isinstance(self._origin, Path)
        try:
            return self._origin.read_bytes()
        except OSError as error:
            raise BadImage(f"cannot read the image {self.name}: {error.strerror}") from error


def _to_rgb(image: Image.Image) -> Image.Image:
    return ImageOps.exif_transpose(image).convert("RGB")


def _from_array(array: Any) -> Image.Image:
    if hasattr(array, "detach"):
        array = array.detach().cpu()
        array = (array.float() if array.is_floating_point() else array).numpy()
    array = np.asarray(array)
    if array.ndim == 3 and array.shape[0] in (1, 3, 4) and array.shape[2] not in (1, 3, 4):
        array = array.transpose(1, 2, 0)
    if array.dtype.kind == "f":
        array = (array.clip(0, 1) * 255).round().astype(np.uint8)
    return _to_rgb(Image.fromarray(array.squeeze()))
