"""An image as it is sent: of bounded size, and encoded once for all the requests that show it."""

import base64
import io
import threading

from cachetools import LRUCache, cached
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

from editharness.data import Picture
from editharness.data.encoding import encode, shrunk
from editharness.support.threads import on_a_core

DEFAULT_RESOLUTION = 1024
# The header that every plain JPEG has, at its length without a thumbnail.
_JFIF = ("APP0", 14)
_BYTES_KEPT = 64_000_000
# So that a stream of tiny images cannot fill memory with entries.
_LEAST_BYTES_COUNTED = 64_000


@cached(
    LRUCache(_BYTES_KEPT, getsizeof=lambda encoded: max(len(encoded), _LEAST_BYTES_COUNTED)),
    key=lambda picture, side: (picture.digest, side),
    condition=threading.Condition(),
)
def upload(picture: Picture, side: int) -> bytes:
    """A JPEG in base 64, with no side longer than `side`."""
    return base64.b64encode(jpeg(picture, side))


def jpeg(picture: Picture, side: int) -> bytes:
    """A JPEG file without metadata, and with no side longer than `side`."""
    return on_a_core(lambda: _jpeg(picture, side))


def _jpeg(picture: Picture, side: int) -> bytes:
    image = picture.pixels()
    if max(image.size) > side:
        image = image.resize(shrunk(image.size, side), Image.Resampling.LANCZOS, reducing_gap=3)
    elif picture.is_encoded and _is_bare_jpeg(content := picture.encoded()):
        return content
    # The judge looks for artifacts, so add few: high quality, and colour at full resolution.
    return encode(image, "JPEG", quality=95, subsampling=0, comment=b"")


def _is_bare_jpeg(content: bytes) -> bool:
    """Whether a file holds one RGB picture and nothing else: no rotation, profile, location or comment."""
    if not content.startswith(b"\xff\xd8") or content.find(b"\xff\xd9") != len(content) - 2:
        return False
    header = JpegImageFile(io.BytesIO(content))
    segments = [(name, len(body)) for name, body in header.applist]
    return header.mode == "RGB" and segments == [_JFIF] and "progressive" not in header.info
