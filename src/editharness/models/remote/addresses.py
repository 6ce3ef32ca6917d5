"""Where requests go, and which key may go with them."""

import os
import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from editharness.errors import BadInput


@dataclass(frozen=True)
class Home:
    """A provider's own API, and the variables that its SDK reads."""

    default_url: str
    url_variable: str
    key_variables: tuple[str, ...]
    takes_api_version: bool = False
    """Whether a URL may end as Azure's do, in `?api-version=DATE`."""

    @property
    def url(self) -> str:
        return os.environ.get(self.url_variable) or self.default_url


@dataclass(frozen=True)
class Address:
    """One endpoint. The provider's key goes to its home only; any other host has a variable of its own."""

    url: str
    home: Home

    def __post_init__(self) -> None:
        # The URL is never repeated here, since what is wrong with it may be a secret.
        if re.search(r"[@?#\s]", self.base if self.home.takes_api_version else self.url):
            raise BadInput("a model's URL takes no password, query or space; give a key in a variable")
        try:
            scheme, host, _ = _origin(self.url)
        except ValueError:
            scheme, host = "", None
        if scheme not in ("http", "https") or not host:
            raise BadInput("a model's URL must look like http://localhost:8000/v1")

    @property
    def base(self) -> str:
        """The URL without its API version."""
        return re.sub(r"\?api-version=[\w.-]{1,24}$", "", self.url)

    @property
    def is_providers_own(self) -> bool:
        return _origin(self.url) == _origin(self.home.default_url)

    @property
    def at_home(self) -> bool:
        """Only here may the key, the headers and the ids from the provider's variables go."""
        return self.is_providers_own or _origin(self.url) == _origin(self.home.url)

    @property
    def key_variable(self) -> str:
        if self.at_home:
            return next(filter(os.environ.get, self.home.key_variables), self.home.key_variables[0])
        return "EDITHARNESS_KEY_" + re.sub(r"[^A-Z0-9]", "_", str(_origin(self.url)[1]).upper())

    @property
    def key(self) -> str:
        key = os.environ.get(self.key_variable, "").strip()
        if not re.fullmatch(r"[!-~]*", key):
            raise BadInput(f"{self.key_variable} holds a character that no key has")
        return key

    def credential(self) -> str:
        """The key, or a word in its place: given nothing, an SDK would send the provider's key."""
        if not self.key and self.is_providers_own:
            raise BadInput(f"{self.url} needs a key: set {self.key_variable}")
        return self.key or "none"

    def redact(self, text: str) -> str:
        """A server's words without the credentials that it may have echoed."""
        return re.sub(r"Bearer \S{16,}", "[key]", text.replace(self.key, "[key]") if self.key else text)


def _origin(url: str) -> tuple[str, str | None, int | None]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, parts.port
