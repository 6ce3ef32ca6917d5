"""Rewards for image edits, from a running `editharness serve`.

This file needs only Python 3.10 and Pillow. Copy it beside your trainer; the server hands it out at
/editharness_client.py.

    from editharness_client import rewards

    rewards("http://127.0.0.1:8000", instructions, sources, edits, scale=(0, 1))
"""

import base64
import http.client
import io
import json
import math
import os
import random
import threading
import time
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar
from urllib.parse import unquote, urlsplit

from PIL import Image, ImageOps

SCALE = (1, 5)
ASPECTS = ("instruction", "kept", "looks")
TIMEOUT_SECONDS = 3600
PATIENCE_SECONDS = 300

_CONNECT_SECONDS = 10
_CANDIDATES_IN_A_REQUEST = 64
_REQUESTS_IN_FLIGHT = 4
_RETRIED_STATUSES = {408, 429, 502, 503, 504}
# Resampling overshoots 0 and 1 by a little, which does not put the range in doubt.
_OVERSHOOT = 0.05
_CHANNELS = (1, 3, 4)
# Pillow reads an opened file on first use, and two threads must not do that to one image at once.
_LOADING = threading.Lock()
_Error = TypeVar("_Error", bound=Exception)


class RewardError(Exception):
    """There are no rewards, and the message says why."""


class BadCall(RewardError):
    """An argument, the URL or the token is wrong."""


class Unscored(RewardError):
    """An edit could not be judged."""


class _TooLarge(Unscored):
    """The server refused a request for its size."""


def rewards(
    url: str,
    instructions: Sequence[str],
    sources: Sequence[Any],
    edits: Sequence[Any],
    *,
    aspect: str | None = None,
    outside: Mapping[str, Sequence[float | None]] | None = None,
    scale: tuple[float, float] = SCALE,
    unscored: Literal["raise", "nan"] = "raise",
    token: str | None = None,
    timeout: float = TIMEOUT_SECONDS,
    patience: float = PATIENCE_SECONDS,
) -> list[float]:
    """A reward for each edit, on `scale`. Each edit has its own instruction, and its source or list of them.

    An image is a PIL image, an array, a tensor, a path or a file's bytes. `sources` and `edits` may each be
    one N×3×H×W tensor. An edit that cannot be judged raises `Unscored`, or is NaN if you ask for that.
    One of `ASPECTS` as `aspect` is rewarded in place of the score. `outside` has, by name, a number for each
    edit, for a library that weighs other reward models.
    `token` defaults to EDITHARNESS_TOKEN. An answer may take `timeout` seconds, and a server that is busy,
    away or without its judge is tried again for `patience` seconds. Safe from several threads.
    """
    if sources is None or isinstance(instructions, str):
        raise BadCall("give a list of instructions and a list of sources, with an item for each edit")
    if not len(instructions) == len(sources) == len(edits):
        raise BadCall(
            f"there are {len(instructions)} instructions, {len(sources)} sources and {len(edits)} edits"
        )
    if aspect not in (None, *ASPECTS):
        raise BadCall(f"the aspects are {', '.join(ASPECTS)}, not {aspect!r}")
    outside = outside or {}
    if any(len(numbers) != len(edits) for numbers in outside.values()):
        raise BadCall(f"each outside score needs a number for each of the {len(edits)} edits")
    client = _client(url, token or os.environ.get("EDITHARNESS_TOKEN"), timeout, patience)
    with ThreadPoolExecutor(_REQUESTS_IN_FLIGHT) as pool:
        files = list(pool.map(_source_files, sources))
    outcomes: dict[int, float | Exception] = {
        place: fault for place, fault in enumerate(files) if isinstance(fault, Exception)
    }
    prompts = {
        place: (instructions[place], own) for place, own in enumerate(files) if not isinstance(own, Exception)
    }
    groups = group_places(prompts)
    tasks = []
    for places in groups:
        own = {name: [numbers[place] for place in places] for name, numbers in outside.items()}
        tasks.append(Task(*prompts[places[0]], [edits[place] for place in places], outside=own))
    for places, judgement in zip(groups, client.judge(tasks), strict=True):
        outcomes.update(zip(places, outcomes_of(judgement, aspect, Unscored), strict=True))
    return as_numbers([outcomes[place] for place in range(len(edits))], scale, unscored)


def outcomes_of(
    judgement: Mapping[str, Any], aspect: str | None, failure: Callable[[str], _Error]
) -> list[float | _Error]:
    """Each candidate's score, or its value for `aspect`, or why it has none."""
    values = judgement["scores"]
    if aspect:
        values = [each and each[aspect] for each in judgement.get("aspects") or [None] * len(values)]
    cause = judgement["error"] or f"the library asks nothing about the aspect {aspect}"
    return [failure(cause) if value is None else value for value in values]


def group_places(keys: Mapping[int, Hashable]) -> list[list[int]]:
    """The places that share each key. Edits of one instruction and source are judged as one task."""
    groups: dict[Hashable, list[int]] = {}
    for place, key in keys.items():
        groups.setdefault(key, []).append(place)
    return list(groups.values())


def as_numbers(
    outcomes: Iterable[float | Exception], scale: tuple[float, float], unscored: Literal["raise", "nan"]
) -> list[float]:
    """Scores from 1 to 5 as rewards on `scale`. A failure never becomes one."""
    stretch = (scale[1] - scale[0]) / (SCALE[1] - SCALE[0])
    numbers = []
    for index, outcome in enumerate(outcomes):
        if not isinstance(outcome, Exception):
            numbers.append(scale[0] + (outcome - SCALE[0]) * stretch)
        elif unscored == "nan":
            numbers.append(math.nan)
        else:
            raise Unscored(f"image {index} has no reward: {outcome}")
    return numbers


def image_file(image: Any) -> bytes:
    """An image in any form as a file's bytes, without loss."""
    if isinstance(image, bytes | bytearray | memoryview):
        return bytes(image)
    if isinstance(image, str | os.PathLike):
        return Path(image).read_bytes()
    if not isinstance(image, Image.Image):
        image = image_of_array(image, "the image")
    with _LOADING:
        image.load()
    image = ImageOps.exif_transpose(image)
    file = io.BytesIO()
    # PNG cannot hold these three, and the server knows how to show them.
    if image.mode in ("CMYK", "F", "I"):
        image.save(file, "TIFF")
    elif image.mode in ("1", "L", "LA", "I;16", "I;16B", "P", "RGB"):
        image.save(file, "PNG", compress_level=1)
    else:
        image.convert("RGBA").save(file, "PNG", compress_level=1)
    return file.getvalue()


def image_of_array(array: Any, name: str) -> Image.Image:
    """Grey, RGB or RGBA, with channels first or last: integers to 255, `uint16`, or floats from 0 to 1."""
    if hasattr(array, "detach"):
        array = array.detach().cpu()
        array = (array.float() if array.is_floating_point() else array).numpy()
    if not hasattr(array, "__array__") or array.__array__().dtype.kind not in "buif":
        raise ValueError(
            f"an image is a path, bytes, a PIL image, an array or a tensor, not {type(array).__name__}"
        )
    return Image.fromarray(_eight_bits(_channels_last(array.__array__(), name), name))


def _channels_last(values: Any, name: str) -> Any:
    shape = values.shape
    if values.ndim == 4 and len(values) == 1:
        values = values[0]
    if values.ndim == 3 and values.shape[0] in _CHANNELS and values.shape[2] not in _CHANNELS:
        values = values.transpose(1, 2, 0)
    if values.ndim != 2 and (values.ndim != 3 or values.shape[2] not in _CHANNELS):
        raise ValueError(f"{name} has the shape {shape}, not that of one image with 1, 3 or 4 channels")
    if not values.size:
        raise ValueError(f"{name} has the shape {shape}, which is under the limit of one pixel")
    return values[..., 0] if values.shape[2:] == (1,) else values


def _eight_bits(values: Any, name: str) -> Any:
    if values.dtype == "uint8":
        return values
    # With fewer bits than its type holds, an image would be scaled to black.
    if values.dtype.kind == "u" and values.dtype.itemsize == 2 and values.max() >= 2**12:
        return ((values.astype("uint32") + 128) // 257).astype("uint8")
    low, high = float(values.min()), float(values.max())
    if not (math.isfinite(low) and math.isfinite(high)):
        raise ValueError(f"{name} holds NaN or infinite values")
    if values.dtype.kind in "fb" and low >= -_OVERSHOOT and high <= 1 + _OVERSHOOT:
        return (values.astype("float32").clip(0, 1) * 255).round().astype("uint8")
    if values.dtype.kind in "iu" and low >= 0 and high <= 255:
        return values.astype("uint8")
    raise ValueError(
        f"{name} has {values.dtype} values from {low:g} to {high:g}, so its black and white are unclear: "
        "give floats from 0 to 1 (for -1 to 1, use x / 2 + 0.5) or integers from 0 to 255"
    )


def _source_files(source: Any) -> tuple[bytes, ...] | Exception:
    try:
        return tuple(map(image_file, source if isinstance(source, list | tuple) else [source]))
    except Exception as error:  # A damaged image can make Pillow raise nearly anything.
        return Unscored(f"its source cannot be read: {error}")


class Task(NamedTuple):
    instruction: str
    sources: Sequence[Any]
    candidates: Sequence[Any]
    id: str = ""
    outside: Mapping[str, Sequence[float | None]] = {}


class Client:
    """Whole judgements from one server, as the dictionaries of `POST /v1/score`.

    It connects directly, and follows no proxy setting and no redirect: the token reaches no other host.
    """

    def __init__(
        self,
        url: str,
        token: str | None = None,
        timeout: float = TIMEOUT_SECONDS,
        patience: float = PATIENCE_SECONDS,
        encode: Callable[[Any], bytes] = image_file,
    ) -> None:
        try:
            address = urlsplit(url)
            is_valid = address.scheme in ("http", "https") and address.hostname and address.port != 0
        except ValueError:
            is_valid = False
        if not is_valid or " " in url:
            raise BadCall("the reward server's URL must look like http://127.0.0.1:8000")
        token = (token or "").strip()
        if not (token.isascii() and token.isprintable()):
            raise BadCall("the token must be printable ASCII")
        credentials, _, self._host = address.netloc.rpartition("@")
        self._path = address.path.rstrip("/")
        self._connect = (
            http.client.HTTPSConnection if address.scheme == "https" else http.client.HTTPConnection
        )
        self._headers = {"Content-Type": "application/json"}
        if credentials:
            self._headers["Authorization"] = f"Basic {_base64(unquote(credentials).encode())}"
        elif token:
            self._headers["Authorization"] = f"Bearer {token}"
        self._timeout, self._patience, self._encode = timeout, patience, encode
        self.url = f"{address.scheme}://{self._host}{self._path}"
        self.library: str | None = None
        """The hash of the library behind the first answer. An answer from another one is an error."""

    def check(self) -> None:
        """Raise `BadCall` now for a wrong address or token."""
        try:
            self._post([], patience=0)
        except Unscored as error:
            raise BadCall(str(error)) from error

    def judge(self, tasks: Sequence[Task]) -> list[dict[str, Any]]:
        """A judgement for each task. A candidate with no score has None, and its cause in `error`."""
        widest = max([1, *(len(task.candidates) for task in tasks)])
        size = max(1, _CANDIDATES_IN_A_REQUEST // widest)
        parts = [tasks[start : start + size] for start in range(0, len(tasks), size)]
        with ThreadPoolExecutor(_REQUESTS_IN_FLIGHT) as pool:
            return [judgement for part in pool.map(self._judge_part, parts) for judgement in part]

    def _judge_part(self, tasks: Sequence[Task]) -> list[dict[str, Any]]:
        bodies, unread = zip(*map(self._body, tasks), strict=True)
        try:
            judgements = self._post(bodies, self._patience)
        except Unscored as error:
            if isinstance(error, _TooLarge) and (half := len(tasks) // 2):
                return self._judge_part(tasks[:half]) + self._judge_part(tasks[half:])
            return [{"scores": [None] * len(task.candidates), "error": str(error)} for task in tasks]
        for judgement, causes in zip(judgements, unread, strict=True):
            judgement["error"] = "; ".join(filter(None, [*causes, judgement["error"]])) or None
        return judgements

    def _body(self, task: Task) -> tuple[dict[str, Any], list[str]]:
        """A task as JSON, and why any image could not be read. That one is sent empty, and fails alone."""
        causes = []

        def text(image: Any) -> str:
            try:
                return _base64(self._encode(image))
            except Exception as error:
                causes.append(str(error))
                return ""

        images = {"source": list(map(text, task.sources)), "candidates": list(map(text, task.candidates))}
        outside = {name: [x if x is None else float(x) for x in own] for name, own in task.outside.items()}
        return {"id": task.id, "instruction": task.instruction, "outside": outside, **images}, causes

    def _post(self, tasks: Sequence[dict[str, Any]], patience: float) -> list[dict[str, Any]]:
        """The only retry loop. Patience counts from the first fault, however long that took to come."""
        body, deadline = json.dumps({"tasks": tasks}).encode(), math.inf
        while True:
            judgements, pause = None, ""
            try:
                status, pause, content = self._send(body)
            except (OSError, http.client.HTTPException) as error:
                cause = str(error) or type(error).__name__
            else:
                cause = f"{status} {content[:300].decode(errors='replace')}"
                if status not in _RETRIED_STATUSES:
                    judgements, outage = self._read(status, content, cause)
                    if not outage:
                        return judgements
            deadline = min(deadline, time.monotonic() + patience)
            if (left := deadline - time.monotonic()) <= 0:
                if judgements is None:
                    raise Unscored(f"no answer from the reward server at {self.url}: {cause}")
                return judgements
            # Jitter, so that the ranks of a trainer do not all come back at once.
            time.sleep(min(left, (int(pause) if pause.isdecimal() else 1) * random.uniform(1, 1.5)))

    def _send(self, body: bytes) -> tuple[int, str, bytes]:
        """The answer's status, its Retry-After and its content."""
        with closing(self._connect(self._host, timeout=_CONNECT_SECONDS)) as connection:
            connection.connect()
            connection.sock.settimeout(self._timeout)
            connection.request("POST", f"{self._path}/v1/score", body, self._headers)
            response = connection.getresponse()
            return response.status, response.getheader("Retry-After", ""), response.read()

    def _read(self, status: int, content: bytes, summary: str) -> tuple[list[dict[str, Any]], bool]:
        """The judgements, and whether some lack a score only because the judge was out of reach."""
        if status != 200:
            cause = f"the reward server at {self.url} answered {summary}"
            if status == 413:
                raise _TooLarge(cause)
            raise BadCall(cause) if status < 500 else RewardError(cause)
        try:
            answer = json.loads(content)
            library, judgements = answer["library"], answer["judgements"]
        except (ValueError, KeyError, TypeError) as error:
            raise BadCall(f"{self.url} is not an editharness server") from error
        self.library = self.library or library
        if library != self.library:
            raise BadCall(
                f"{self.url} answered from library {self.library} and now from {library}, whose scores "
                "are on another scale; keep one library, on every replica, for as long as this program runs"
            )
        return judgements, answer.get("outage", False)


# Kept between calls of `rewards`, so that a change of library in the middle of a run is noticed.
_client = cache(Client)


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
