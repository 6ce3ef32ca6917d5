"""How much the server takes on, and how long it waits."""

from dataclasses import dataclass

from starlette.exceptions import HTTPException

MIB = 2**20


@dataclass(frozen=True)
class ServerLimits:
    body_bytes: int = 256 * MIB
    """Of one request."""
    candidates: int = 4096
    """Waiting or being scored, over all requests. Only our own route is refused past it."""
    pixels: int = 128_000_000
    """Of the tasks being scored. A small file can hold a huge image, so bytes do not bound memory."""
    json_values: int = 1_000_000
    """Of one request. Parsed, a body of tiny values is twenty times its size."""
    silence_seconds: float = 60
    """How long an upload may stall. Without this, one lost client would hold up a drain for good."""
    outage_seconds: float = 300
    """How long a trainer's request waits for a judge that is out of reach."""
    heartbeat_seconds: float = 10
    """The longest silence that a waiting trainer hears."""

    @property
    def held_bytes(self) -> int:
        """Of all unanswered requests together."""
        return 4 * self.body_bytes


def too_large(cause: str) -> HTTPException:
    return HTTPException(413, f"{cause}; send fewer images in a request")


def try_again(cause: str) -> HTTPException:
    return HTTPException(503, cause, headers={"Retry-After": "1"})
