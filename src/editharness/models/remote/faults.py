"""From an HTTP error to what should be done about it."""

import math
import re
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime

from editharness.errors import BadInput, Failure
from editharness.models.remote.addresses import Address

_NO_CREDIT = re.compile(r"insufficient_quota|credit balance", re.I)
_WRONG_KEY = re.compile(r"API_KEY_INVALID|API key not valid|API key expired", re.I)
_NO_IMAGES = re.compile(r"image input|multimodal", re.I)
_WRONG_MODEL = re.compile(r"model_not_found|invalid model|not a valid model|pinned to", re.I)


@dataclass
class HttpError(Exception):
    status: int
    body: object
    headers: Mapping[str, str]


class Rejected(Failure):
    """The server will not take this request, and would not take it again."""


class Transient(Exception):
    """Another try may work. `wait` is the pause in seconds that the server asked for."""

    def __init__(self, cause: str, wait: float | None = None) -> None:
        super().__init__(cause)
        self.wait = wait


class Throttled(Transient):
    """The server is there, and wants fewer requests."""


class Silent(Transient):
    """No answer came in time."""


class Unreachable(Transient):
    """No connection could be made, so the fault is not this request's."""


def diagnose(error: HttpError, name: str, address: Address) -> Exception:
    """The error to raise in place of `error`. It holds no key."""
    status, body = error.status, str(error.body)
    said = f"HTTP {status}: {address.redact(_message(error.body))[:300]}"
    if status == 402 or (status in (400, 429) and _NO_CREDIT.search(body)):
        return BadInput(f"the account for {name} is out of credit ({said})")
    if status in (401, 403) or (status == 400 and _WRONG_KEY.search(body)):
        return BadInput(f"{address.url} refused the key for {name}: check {address.key_variable} ({said})")
    # Of a text-only model, llama-server and Ollama say so with a 500, and some gateways with a 404.
    if status in (404, 500) and _NO_IMAGES.search(body):
        return Rejected(f"{name} takes no images ({said})")
    if status in (404, 405) or status < 400 or (status == 400 and _WRONG_MODEL.search(body)):
        return BadInput(f"{address.url} does not serve {name}: check the model's name and the URL ({said})")
    if status in (429, 529):
        return Throttled(said, _wait(error))
    if status in (408, 409) or status >= 500:
        return Transient(said, _wait(error))
    return Rejected(f"{name} rejected the request ({said})")


def _message(body: object) -> str:
    while isinstance(body, dict) and (
        inner := body.get("error") or body.get("message") or body.get("detail")
    ):
        body = inner
    return " ".join(str(body).split())


def _wait(error: HttpError) -> float | None:
    """Retry-After in milliseconds, in seconds or as a date, or the delay in the body of Gemini's error."""
    after = error.headers.get("retry-after", "")
    delay = re.search(r"retryDelay\W+([\d.]+)s", str(error.body))
    readers: tuple[Callable[[], float], ...] = (
        lambda: float(error.headers.get("retry-after-ms", "")) / 1000,
        lambda: float(delay[1] if delay else after),
        lambda: parsedate_to_datetime(after).timestamp() - time.time(),
    )
    for read in readers:
        with suppress(ValueError, OverflowError):
            if math.isfinite(seconds := read()):
                return max(seconds, 0)
    return None
