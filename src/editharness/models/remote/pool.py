"""Several servers of one model, and the only retry loop."""

import hashlib
import random
import time
from collections import Counter
from collections.abc import Callable, Sequence
from typing import TypeVar

from editharness.errors import Outage
from editharness.models.remote.endpoint import Endpoint
from editharness.models.remote.faults import Throttled, Transient
from editharness.models.remote.limits import RequestLimits

T = TypeVar("T")


class Pool:
    def __init__(self, name: str, urls: Sequence[str], limits: RequestLimits) -> None:
        self.endpoints = [Endpoint(url, limits) for url in urls]
        self._name = name
        self._limits = limits

    def run(self, attempt: Callable[[str], T], session: str | None = None) -> T:
        """Call `attempt(url)` until it raises no `Transient`. Raises `Outage` when the tries are spent."""
        tried = Counter[Endpoint]()
        faults: dict[Endpoint, Transient] = {}
        tries_left = float(self._limits.retries + len(self.endpoints))
        while tries_left > 0 and (endpoint := self._choose(session, tried)):
            if endpoint in faults and faults[endpoint].wait is None:
                time.sleep(self._limits.pause(tried[endpoint] - 1) * random.uniform(0.75, 1.25))
            tried[endpoint] += 1
            try:
                with endpoint.slot():
                    return attempt(endpoint.url)
            except Transient as fault:
                faults[endpoint] = fault
                # Rate limits are counted by the minute, so they get the tries to outlast one.
                tries_left -= 0.5 if isinstance(fault, Throttled) and self._limits.retries else 1
        for endpoint, last in faults.items():
            endpoint.give_up(last)
        causes = "; ".join(f"{each.url}: {each.last_fault}" for each in self.endpoints if each.last_fault)
        raise Outage(f"{self._name} is out of reach ({causes})")

    def _choose(self, session: str | None, tried: Counter[Endpoint]) -> Endpoint | None:
        """The session's own endpoint if it works, else the next; None when all are known to be dead."""

        def rank(endpoint: Endpoint) -> tuple[int, bytes | int]:
            # Rendezvous hashing: when an endpoint leaves or returns, only its own sessions move.
            place = hashlib.sha256(f"{session} {endpoint.url}".encode()).digest()
            return tried[endpoint], place if session else endpoint.in_flight

        ranked = sorted(self.endpoints, key=rank)
        working = next((endpoint for endpoint in ranked if endpoint.admit()), None)
        return working or next((endpoint for endpoint in ranked if not endpoint.dead), None)
