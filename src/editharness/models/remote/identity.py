"""Which model is behind an address, so that the cache never answers for another."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from pydantic import TypeAdapter

from editharness.models.cache import Cache
from editharness.models.remote.abilities import Abilities, Send, plain_call
from editharness.models.remote.adapter import Call, Completion
from editharness.models.remote.faults import Rejected

# An open question, on whose first word two models seldom agree.
_ANY_WORD = "Write one word, chosen at random."
_FINGERPRINT = Call((_ANY_WORD,), 1, temperature=0, logprobs=True)
# The share of probability that may move between tokens. Rounding in another batch moves far less.
_MOST_DRIFT = 0.2


@dataclass(frozen=True)
class Sighting:
    """What one cheap look at an endpoint shows of its model."""

    name: str
    """The server's own name for it, which often carries a date or a file name."""
    weights: str
    """What the server's list of models says of it."""
    first_word: dict[str, float]

    def answers_like(self, other: "Sighting") -> bool:
        """As replicas do, which may keep the same weights in different places."""
        ours, theirs = self.first_word, other.first_word
        drift = sum(abs(ours.get(token, 0) - theirs.get(token, 0)) for token in ours | theirs) / 2
        return self.name == other.name and bool(ours) == bool(theirs) and drift <= _MOST_DRIFT

    def is_same(self, other: "Sighting") -> bool:
        return self.weights == other.weights and self.answers_like(other)


def look(send: Send, describe: Callable[[Completion], str], *, hosted: bool) -> Sighting:
    """A provider's name for a model can be trusted. On a user's server, any weights can have any name."""
    if hosted:
        return Sighting(plain_call(send, _ANY_WORD, hosted=True)[1].model, "", {})
    reply = _fingerprint(send)
    first_word = {token: math.exp(min(logprob, 0)) for token, logprob in reply.logprobs}
    return Sighting(reply.model, describe(reply), first_word)


def _fingerprint(send: Send) -> Completion:
    for call in (replace(_FINGERPRINT, thinking="off in the template"), _FINGERPRINT):
        with suppress(Rejected):
            return send(call)
    return plain_call(send, _ANY_WORD, hosted=False)[1]


@dataclass(frozen=True)
class Served:
    """A model, with how it first looked at each URL."""

    revision: str
    abilities: Abilities
    sightings: dict[str, Sighting]

    def explains(self, url: str, sighting: Sighting) -> bool:
        if url in self.sightings:
            return self.sightings[url].is_same(sighting)
        return any(sighting.answers_like(known) for known in self.sightings.values())


_STORED = TypeAdapter(list[Served])


class History:
    """The models that have been served under one name and settings, the latest first."""

    def __init__(self, cache: Cache, *settings: object) -> None:
        self._cache = cache
        self._key = Cache.key("served-v1", *settings)

    def last_at(self, urls: Sequence[str]) -> Served | None:
        return next((served for served in self._read() if served.sightings.keys() & set(urls)), None)

    def find(self, sightings: Mapping[str, Sighting]) -> Served | None:
        """It must share a URL with them: a light fine-tune elsewhere could look the same."""
        for served in self._read():
            shared = served.sightings.keys() & sightings.keys()
            if shared and all(served.explains(url, sighting) for url, sighting in sightings.items()):
                return served
        return None

    def new_revision(self, sightings: Mapping[str, Sighting]) -> str:
        """Coarse, so that it comes out the same without a cache, and numbered, so that it is never reused."""
        url, seen = min(sightings.items())
        likely = sorted((token, round(p, 1)) for token, p in seen.first_word.items() if p > 0.1)
        stem = f"{seen.name} {Cache.key(self._key.hex(), url, seen.weights, likely).hex()[:8]}"
        return f"{stem}.{sum(served.revision.startswith(stem) for served in self._read())}"

    def keep(self, served: Served) -> None:
        known = self._read()
        if known[:1] != [served]:
            others = [each for each in known if each.revision != served.revision]
            self._cache.put(self._key, _STORED.dump_python([served, *others]))

    def _read(self) -> list[Served]:
        return _STORED.validate_python(self._cache.get(self._key) or [])
