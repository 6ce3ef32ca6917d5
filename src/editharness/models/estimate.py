"""What some work would cost, before it is done."""

from dataclasses import dataclass

from editharness.data import Picture
from editharness.models.cache import Cache
from editharness.models.probes import QUESTION, SHORT_REPLY
from editharness.models.protocol import Model, Request


@dataclass
class Work:
    """The totals of some requests."""

    images: int = 0
    text_tokens: int = 0
    reply_tokens: int = 0

    def add(self, requests: int, *, images: int, text_tokens: int, reply_tokens: int) -> None:
        self.images += requests * images
        self.text_tokens += requests * text_tokens
        self.reply_tokens += requests * reply_tokens


def is_paid(model: Model) -> bool:
    """Whether it is billed, at a price that is known."""
    # Not `isinstance`: importing the remote model needs an extra.
    return hasattr(model, "dollars") and model.dollars(1, 1) > 0


def dollars_for(model: Model, work: Work, typical: Picture, cache: Cache) -> float:
    """Of a paid model. Providers count an image's tokens very differently, so one image is really sent."""
    from editharness.models.remote.model import RemoteModel

    assert isinstance(model, RemoteModel)

    def measure() -> int:
        before = model.usage.input_tokens
        [reply] = model.generate([Request((typical, QUESTION), max_tokens=SHORT_REPLY)])
        if isinstance(reply, Exception) and model.usage.input_tokens == before:
            raise reply
        return model.usage.input_tokens - before

    key = Cache.key("image tokens", model.profile, typical.pixels().size)
    image_tokens = cache.remember(key, measure) if model.profile.sees else 0
    return model.dollars(work.images * image_tokens + work.text_tokens, work.reply_tokens)
