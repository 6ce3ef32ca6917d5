"""An image as it is sent: of bounded size, and encoded once for all the requests that show it."""

import base64
import io
import threading

from cachetools import LRUCache, cached
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

from editharness.data import Picture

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
def encode(picture: Picture, side: int) -> bytes:
    """A JPEG in base 64, with no side longer than `side`."""
    image = picture.pixels()
    if max(image.size) <= side and picture.is_encoded and _is_bare_jpeg(content := picture.encoded()):
        return base64.b64encode(content)
    if max(image.size) > side:
        width, height = (max(round(length * side / max(image.size)), 1) for length in image.size)
        image = image.resize((width, height), Image.Resampling.LANCZOS)
    file = io.BytesIO()
    # The judge looks for artifacts, so add as few as possible: high quality, and colour at full resolution.
    image.save(file, "JPEG", quality=95, subsampling=0, comment=b"")
    return base64.b64encode(file.getvalue())


def _is_bare_jpeg(content: bytes) -> bool:
    """Whether a file holds one RGB picture and nothing else: no rotation, profile, location or comment."""
    if not content.startswith(b"\xff\xd8") or content.find(b"\xff\xd9") != len(content) - 2:
        return False
    header = JpegImageFile(io.BytesIO(content))
    segments = [(name, len(body)) for name, body in header.applist]
    return header.mode == "RGB" and segments == [_JFIF] and "progressive" not in header.info
