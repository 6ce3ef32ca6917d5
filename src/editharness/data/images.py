"""An image in any form that users hold it, identified by content and decoded on demand."""

import hashlib
import os
import stat
import threading
from pathlib import Path
from typing import Any, TypeAlias

from cachetools import LRUCache, cached
from PIL import Image

from editharness.data.decoding import OPACITY, decode, from_array, with_opacity
from editharness.data.encoding import encode
from editharness.errors import BadImage

# A path, encoded bytes, a PIL image, or an array or tensor.
ImageLike: TypeAlias = "Picture | str | os.PathLike[str] | bytes | Image.Image | Any"

MAX_FILE_BYTES = 512 * 2**20
_DECODED_PIXELS_KEPT = 100_000_000
# Each kept image counts for at least this, so that a stream of tiny ones cannot fill memory with entries.
_LEAST_PIXELS_COUNTED = 100_000


class Picture:
    """One image. A file is not read until its digest or its pixels are needed.

    From then on it stands for that content, so no answer about a newer file is kept under the old digest.
    """

    def __init__(self, image: ImageLike, name: str | None = None) -> None:
        self._origin: Path | bytes | Image.Image
        self._digest: str | None = None
        self.name = name or "an image in memory"
        if isinstance(image, str | os.PathLike):
            self._origin = Path(image)
            self.name = name or str(self._origin)
        elif isinstance(image, bytes | bytearray | memoryview):
            self._origin = bytes(image)
        elif isinstance(image, Image.Image):
            self._origin = decode(image, self.name)
        else:
            self._origin = from_array(image, self.name)

    @classmethod
    def of(cls, image: ImageLike) -> "Picture":
        return image if isinstance(image, Picture) else cls(image)

    def current(self) -> "Picture":
        """The image that its file holds now."""
        return Picture(self.path, self.name) if self.path and self._digest else self

    def __repr__(self) -> str:
        return f"Picture({self.name!r})"

    @property
    def path(self) -> Path | None:
        return self._origin if isinstance(self._origin, Path) else None

    @property
    def is_encoded(self) -> bool:
        """Whether it came as a file or a file's bytes, so that `encoded` costs nothing."""
        return not isinstance(self._origin, Image.Image)

    @property
    def digest(self) -> str:
        """A hash of the content: of the encoded bytes when there are any, so that it needs no decoding."""
        # Not a cached_property, which before Python 3.12 lets only one thread hash at a time.
        if self._digest is None:
            image = self._origin
            if isinstance(image, Image.Image):
                content = b"%r" % (image.size,) + image.tobytes()
                content += self.opacity.tobytes() if self.opacity else b""
            else:
                content = image if isinstance(image, bytes) else self._read(image)
            self._digest = hashlib.sha256(content).hexdigest()
        return self._digest

    @property
    def identity(self) -> str:
        """The digest, or the name of an image that cannot be read."""
        try:
            return self.digest
        except BadImage:
            return self.name

    def pixels(self) -> Image.Image:
        """The upright 8-bit RGB image. It is shared between callers: copy it before drawing on it."""
        return self._origin if isinstance(self._origin, Image.Image) else self._decoded()

    @property
    def opacity(self) -> Image.Image | None:
        """The alpha channel that `pixels` was flattened onto white with. None for an opaque image."""
        return self.pixels().info.get(OPACITY)

    def encoded(self) -> bytes:
        """The file's own bytes, unchecked; for an image that never was a file, a PNG."""
        if isinstance(self._origin, Image.Image):
            return encode(with_opacity(self._origin), "PNG", compress_level=1)
        if isinstance(self._origin, bytes):
            return self._origin
        content = self._read(self._origin)
        if self._digest and self._digest != hashlib.sha256(content).hexdigest():
            raise BadImage(f"the image {self.name} changed while it was in use; run this again")
        return content

    @cached(
        LRUCache(_DECODED_PIXELS_KEPT, lambda image: max(image.width * image.height, _LEAST_PIXELS_COUNTED)),
        key=lambda self: self.digest,
        lock=threading.Lock(),
    )
    def _decoded(self) -> Image.Image:
        return decode(self.encoded(), self.name)

    def _read(self, path: Path) -> bytes:
        try:
            status = path.stat()
            if not stat.S_ISREG(status.st_mode):
                raise BadImage(f"the image {self.name} is not a file")
            if status.st_size > MAX_FILE_BYTES:
                raise BadImage(f"the image {self.name} is larger than {MAX_FILE_BYTES >> 20} MiB")
            return path.read_bytes()
        except (OSError, ValueError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise BadImage(f"cannot read the image {self.name}: {cause}") from error


class Embedded(Picture):
    """An image that a table holds, with the name of the file that it once was."""

    def __init__(self, content: bytes, name: str, file_name: str | None) -> None:
        super().__init__(content, name)
        self.file_name = file_name
