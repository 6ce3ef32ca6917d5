"""The endpoints of one model: which model is behind them, what it can do, and one call to it."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from editharness.errors import BadInput, EditHarnessError, Failure, Outage
from editharness.models.cache import Cache
from editharness.models.protocol import Thinking
from editharness.models.remote.abilities import Abilities, discover
from editharness.models.remote.adapter import Adapter, Call, Completion
from editharness.models.remote.addresses import Address
from editharness.models.remote.billing import Billing
from editharness.models.remote.connection import Connection
from editharness.models.remote.identity import History, Served, Sighting, look
from editharness.models.remote.limits import RequestLimits
from editharness.models.remote.pool import Pool
from editharness.models.usage import Budget
from editharness.support.threads import in_order


class Service:
    """Identifies its model once. If no endpoint answers, it assumes the model that the cache last saw."""

    def __init__(
        self,
        adapter: type[Adapter],
        name: str,
        urls: Sequence[str],
        cache: Cache,
        budget: Budget | None,
        thinking: Thinking | None,
    ) -> None:
        self.name = name
        self._reopen = partial(Service, adapter, name, cache=cache, budget=budget, thinking=thinking)
        self.urls = sorted({url.rstrip("/") for url in urls or [adapter.home.url]})
        addresses = [Address(url, adapter.home) for url in self.urls]
        self.limits = RequestLimits.from_environment()
        self.billing = Billing(name, self.urls[0], budget)
        self.hosted = self.billing.billed or adapter.always_hosted
        self.is_providers_own = all(address.is_providers_own for address in addresses)
        self._connections = {
            address.url: Connection(adapter, name, address, self.limits, hosted=self.hosted)
            for address in addresses
        }
        self._pool = Pool(name, self.urls, self.limits)
        self._options = adapter.options
        self._thinking = thinking
        self._history = History(cache, name, self.hosted, thinking)
        self._looking = threading.Lock()
        self._served: Served | None = None
        self._confirmed = False

    @property
    def served(self) -> Served:
        """May raise `BadInput` or `Outage`, unless the cache knows these URLs."""
        with self._looking:
            if self._served is None:
                self._served = self._recognise()
            return self._served

    def examined_at(self, url: str) -> "Service":
        """One endpoint alone, with at most one retry, and asked afresh what it can do."""
        alone = self._reopen([url])
        alone._pool = alone._impatient([url])
        alone._served = alone._remember(alone._look_anywhere(), afresh=True)
        return alone

    def send(self, call: Call, check: Callable[[], None]) -> Completion:
        """`check` is called before each try, and may raise to prevent it."""
        served = self.served
        self._confirm(served)
        known_names = {sighting.name for sighting in served.sightings.values()}

        def attempt(url: str) -> Completion:
            check()
            self.billing.check()
            completion = self._send_to(url, call)
            if not self.hosted and completion.model not in known_names:
                raise self._changed(url)
            return completion

        return self._pool.run(attempt, call.session)

    def _recognise(self) -> Served:
        last = self._history.last_at(self.urls)
        sightings = self._look_everywhere() if last or len(self.urls) > 1 else {}
        if last and not sightings:
            return last
        return self._remember(sightings or self._look_anywhere())

    def _remember(self, sightings: dict[str, Sighting], *, afresh: bool = False) -> Served:
        (first, seen), *others = sorted(sightings.items())
        if other := next((url for url, sighting in others if not sighting.answers_like(seen)), None):
            raise BadInput(f"{first} and {other} serve different models as {self.name}")
        served = self._history.find(sightings)
        if served is None:
            by_name_alone = self.is_providers_own and not self._thinking
            revision = seen.name if by_name_alone else self._history.new_revision(sightings)
            served = Served(revision, self._discover(), sightings)
        elif afresh:
            served = replace(served, abilities=self._discover())
        served = replace(served, sightings=sightings | served.sightings)
        self._history.keep(served)
        self._confirmed = True
        return served

    def _confirm(self, served: Served) -> None:
        """A server that was away at the start may have come back with another model."""
        with self._looking:
            if not self._confirmed:
                [(url, sighting)] = self._look_anywhere().items()
                if not served.explains(url, sighting):
                    raise self._changed(url)
                self._confirmed = True

    def _look_everywhere(self) -> dict[str, Sighting]:
        def visit(url: str) -> dict[str, Sighting]:
            try:
                return self._impatient([url]).run(self._look_at)
            except EditHarnessError:
                # A warm cache needs no server, key or budget. The first real request raises what is wrong.
                return {}

        visits = in_order(visit, self.urls, len(self.urls))
        return {url: sighting for found in visits for url, sighting in found.items()}

    def _look_anywhere(self) -> dict[str, Sighting]:
        try:
            return self._pool.run(self._look_at)
        except Outage:
            raise
        except Failure as error:
            raise BadInput(str(error)) from None

    def _look_at(self, url: str) -> dict[str, Sighting]:
        self.billing.check()
        return {url: look(partial(self._send_to, url), self._connections[url].describe, hosted=self.hosted)}

    def _discover(self) -> Abilities:
        # The budget is not checked: one that ran out between the probes would have them paid for again.
        def send(call: Call) -> Completion:
            return self._pool.run(lambda url: self._send_to(url, call))

        return discover(send, self._options, hosted=self.hosted, thinking=self._thinking)

    def _send_to(self, url: str, call: Call) -> Completion:
        started = time.monotonic()
        completion = self._connections[url].send(call)
        self.billing.record(completion, time.monotonic() - started)
        return completion

    def _impatient(self, urls: Sequence[str]) -> Pool:
        return Pool(self.name, urls, self.limits.model_copy(update={"retries": min(self.limits.retries, 1)}))

    def _changed(self, url: str) -> BadInput:
        return BadInput(f"the model at {url} has changed since this command began; run the command again")
