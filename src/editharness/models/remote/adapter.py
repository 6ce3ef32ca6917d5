"""What the core asks of a provider's SDK."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Literal, TypeAlias

import httpx2
from pydantic import BaseModel, NonNegativeInt

from editharness.models.protocol import Reply, Thinking
from editharness.models.remote.addresses import Address, Home

Switch: TypeAlias = Thinking | Literal["off in the template"]
# How a provider is asked to keep the start of a prompt.
Caching: TypeAlias = Literal["breakpoints", "cache key"]

REFUSED = "the model refused"
FILTERED = "the provider's content filter blocked the reply"
CUT_OFF = "the reply was cut off at its token limit"


@dataclass(frozen=True)
class Call:
    """One user turn. A parameter that is None is not sent."""

    parts: tuple[str | bytes, ...]
    """Text, and JPEG files in base 64."""
    max_tokens: int
    schema: type[Reply] | None = None
    temperature: float | None = None
    seed: int | None = None
    logprobs: bool = False
    session: str | None = None
    """Names the source image, for a router that keeps a session on one worker."""
    thinking: Switch | None = None
    caching: Caching | None = None
    shared: int = 0
    """How many of the first parts other calls are about to repeat."""

    @property
    def breakpoint(self) -> int | None:
        """The last part to be cached. Writing to a cache costs extra, so a lone call has none."""
        return self.shared - 1 if self.shared and self.caching == "breakpoints" else None


class Completion(BaseModel):
    """What came back, in one shape for every provider."""

    text: str
    problem: str | None = None
    """Why the text is not a whole answer."""
    logprobs: list[tuple[str, float]] = []
    """The likeliest first tokens."""
    thought: bool = False
    """Whether the model reasoned before it answered."""
    model: str = ""
    from_ollama: bool = False
    input_tokens: NonNegativeInt = 0
    cached_tokens: NonNegativeInt = 0
    """The part of the input that the provider bills at its cache rate."""
    written_tokens: NonNegativeInt = 0
    """The part that it bills for writing to its cache."""
    output_tokens: NonNegativeInt = 0


class Adapter(ABC):
    """One model at one address. It sends each call once: retries belong to the pool."""

    home: ClassVar[Home]
    options: ClassVar[frozenset[str]]
    """Which of `temperature`, `seed`, `logprobs` and the ways of caching the API has. A model may differ."""
    always_hosted: ClassVar[bool] = True
    """False for a format that is also spoken by servers that users run themselves."""

    @abstractmethod
    def __init__(self, model: str, address: Address, http: httpx2.Client, *, hosted: bool) -> None:
        """`hosted` is false for a server that the user runs."""

    @abstractmethod
    def send(self, call: Call) -> Completion:
        """Raises `HttpError` for an error status, and the HTTP client's own error for no response."""

    def describe(self, reply: Completion) -> str:
        """What the server that gave `reply` lists about its weights, if it lists anything."""
        return ""
