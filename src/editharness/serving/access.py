"""Who may use the server: the holder of its token or, without one, a program on this machine."""

import base64
import hmac
import ipaddress
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException

from editharness.errors import BadInput

_SHORTEST_TOKEN = 8


def check_address(host: str, token: str | None) -> None:
    """Refuse to start open to the network, or with a token that is none."""
    if token is None and not is_loopback(host):
        raise BadInput(f"listening on {host} needs a token: set EDITHARNESS_TOKEN, or pass --token")
    if token is not None and (len(token) < _SHORTEST_TOKEN or not all("!" <= c <= "~" for c in token)):
        raise BadInput(f"the token must be {_SHORTEST_TOKEN} or more ASCII characters, with no spaces")


def check_caller(headers: Headers, token: str | None) -> None:
    host = headers.get("host", "")
    # Any page in a browser can post to loopback, but it has to say where it came from...
    if (origin := headers.get("origin")) and origin.partition("://")[2] != host:
        raise HTTPException(403, "requests from another site's pages are refused")
    if token is None:
        # ...and one that points its own name at loopback (DNS rebinding) still asks for that name.
        if not is_loopback(_name_of(host)):
            raise HTTPException(403, "without a token, this server answers only to a loopback address")
    elif not hmac.compare_digest(_credential(headers.get("authorization", "")), token.encode()):
        raise HTTPException(
            401,
            "the token is missing or wrong: send it as a bearer token, or as the password in the URL",
            headers={"WWW-Authenticate": 'Basic realm="editharness"'},
        )


def is_loopback(host: str) -> bool:
    """By its spelling alone: what a name resolves to is up to whoever owns the name."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _name_of(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


def _credential(authorization: str) -> bytes:
    scheme, _, value = authorization.partition(" ")
    # Flow-Factory and UniRL take only a URL, and turn its `user:password@` into Basic.
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return base64.b64decode(value).partition(b":")[2]
    return value.encode() if scheme.lower() == "bearer" else b""
