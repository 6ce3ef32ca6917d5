"""The `Model` protocol over a pool of endpoints."""

import logging
import re
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import partial

from editharness.data import Picture
from editharness.errors import BadInput, Failure, Outage
from editharness.models.cache import Cache
from editharness.models.protocol import Outcome, Part, Profile, Question, Reply, Request, split_resolution
from editharness.models.remote.abilities import THINKING_TOKENS, Abilities, discover, masses
from editharness.models.remote.adapter import CUT_OFF, Adapter, Call, Completion
from editharness.models.remote.addresses import Address
from editharness.models.remote.batch import Batch
from editharness.models.remote.billing import Meter
from editharness.models.remote.connection import Connection
from editharness.models.remote.faults import Rejected
from editharness.models.remote.images import DEFAULT_RESOLUTION, upload
from editharness.models.remote.limits import Limits
from editharness.models.remote.pool import Pool
from editharness.models.usage import Budget

_SAMPLING_TEMPERATURE = 0.7
_SIBLINGS_AT_ONCE = 8
_REQUESTS_PER_TASK = 4
_log = logging.getLogger(__name__)


class RemoteModel:
    def __init__(
        self, adapter: type[Adapter], name: str, urls: Sequence[str], cache: Cache, budget: Budget | None
    ) -> None:
        name, self._resolution = split_resolution(name, DEFAULT_RESOLUTION)
        self.name = name if self._resolution == DEFAULT_RESOLUTION else f"{name}@{self._resolution}"
        self.urls = sorted({url.rstrip("/") for url in urls or [adapter.home.url]})
        addresses = [Address(url, adapter.home) for url in self.urls]
        self._limits = Limits.from_environment()
        self._meter = Meter(name, self.urls[0], budget)
        self.usage = self._meter.usage
        self.hosted = self._meter.billed or adapter.always_hosted
        self._connections = {
            address.url: Connection(adapter, name, address, self._limits, hosted=self.hosted)
            for address in addresses
        }
        self._pool = Pool(name, self.urls, self._limits)
        self._width = self._limits.concurrency * len(self.urls)
        self._options = adapter.options
        self._cache = cache
        self._cache_key = Cache.key("abilities-v1", name, self.urls, self.hosted)
        self._discovering = threading.Lock()
        self._known: Abilities | None = None
        self._rejected_schemas: set[type[Reply]] = set()

    @property
    def profile(self) -> Profile:
        """From the cache, or else by asking, which may raise `BadInput` or `Outage`."""
        abilities = self._abilities
        return Profile(
            self.name,
            sees=abilities.sees,
            reading="probabilities" if abilities.logprobs else "stated",
            binds_schemas=abilities.schemas,
            resolution=self._resolution,
            revision=abilities.revision,
        )

    @property
    def concurrency(self) -> int:
        return max(self._width // _REQUESTS_PER_TASK, 1)

    def ask(self, questions: Sequence[Question]) -> list[Outcome[list[float]]]:
        batch = Batch()
        outcomes: dict[int, Outcome[list[float]]] = {}
        contexts: dict[tuple[Part, ...], list[int]] = defaultdict(list)
        for index, question in enumerate(questions):
            contexts[_costly_prefix(question.context)].append(index)

        def answer(index: int) -> None:
            outcomes[index] = batch.outcome(partial(self._ask, batch), questions[index])

        def answer_all(indices: list[int]) -> None:
            # Questions sent together would each miss the server's prefix cache; the first one fills it.
            first, *siblings = indices
            answer(first)
            if isinstance(outcomes[first], Outage):
                outcomes.update(dict.fromkeys(siblings, outcomes[first]))
            else:
                batch.each(answer, siblings, _SIBLINGS_AT_ONCE)

        batch.each(answer_all, contexts.values(), self._width)
        return [outcomes[index] for index in range(len(questions))]

    def generate(self, requests: Sequence[Request[Reply]]) -> list[Outcome[str]]:
        batch = Batch()
        outcomes: dict[int, Outcome[str]] = {}

        def answer(index: int) -> None:
            outcomes[index] = batch.outcome(partial(self._generate, batch), requests[index])

        batch.each(answer, range(len(requests)), self._width)
        return [outcomes[index] for index in range(len(requests))]

    def examine(self, url: str) -> Abilities:
        """Ask one endpoint afresh what it can do, with little patience, and keep the answer."""
        limits = self._limits.model_copy(update={"retries": min(self._limits.retries, 1)})
        self._known = self._discover(Pool(self.name, [url], limits))
        self._cache.put(self._cache_key, asdict(self._known))
        return self._known

    @property
    def _abilities(self) -> Abilities:
        with self._discovering:
            if self._known is None:
                kept = self._cache.remember(self._cache_key, lambda: asdict(self._discover(self._pool)))
                self._known = Abilities(**kept)
            return self._known

    def _discover(self, pool: Pool) -> Abilities:
        # Checked once: a budget that ran out between the probes would have them paid for again.
        self._meter.check()
        send = partial(self._send, pool=pool, check=lambda: None)
        return discover(send, self._options, hosted=self.hosted)

    def _ask(self, batch: Batch, question: Question) -> list[float]:
        # No temperature: some servers report probabilities after it is applied, and 0 would flatten them.
        call = replace(self._call((*question.context, question.text), 1), logprobs=True)
        completion = self._complete(batch, call)
        found = masses(completion, question.answers)
        if sum(found) > 0:
            return [mass / sum(found) for mass in found]
        if completion.problem not in (None, CUT_OFF):
            raise Failure(completion.problem)
        if not completion.logprobs:
            raise Failure(f"{self.name} gave no log-probabilities; run editharness doctor to ask it afresh")
        likeliest = ", ".join(repr(token) for token, _ in completion.logprobs[:3])
        raise Failure(f"no answer token ({'/'.join(question.answers)}) among the likeliest: {likeliest}")

    def _generate(self, batch: Batch, request: Request[Reply]) -> str:
        able = self._abilities
        temperature = 0 if request.seed is None else _SAMPLING_TEMPERATURE
        call = replace(
            self._call(request.parts, request.max_tokens + able.thinks * THINKING_TOKENS),
            schema=request.schema if able.schemas and request.schema not in self._rejected_schemas else None,
            temperature=temperature if able.temperature else None,
            seed=request.seed % 2**31 if able.seed and request.seed is not None else None,
        )
        try:
            completion = self._complete(batch, call)
        except Rejected as error:
            if not call.schema or not re.search("schema|grammar", str(error), re.I):
                raise
            # Providers cap a schema's size and depth. The prompt describes the reply too.
            _log.warning("%s; going on without that schema.", error)
            self._rejected_schemas.add(call.schema)
            completion = self._complete(batch, replace(call, schema=None))
        if completion.problem or not completion.text.strip():
            raise Failure(completion.problem or "the reply was empty")
        return completion.text

    def _call(self, parts: Sequence[Part], max_tokens: int) -> Call:
        source = next((part for part in parts if isinstance(part, Picture)), None)
        if source and not self._abilities.sees:
            raise BadInput(f"{self.name} does not see images; editharness doctor says how to mend that")
        content = (part if isinstance(part, str) else upload(part, self._resolution) for part in parts)
        # Anthropic rejects a blank block of text.
        kept = tuple(part for part in content if part.strip())
        return Call(kept, max_tokens, session=source.digest[:32] if source else None)

    def _complete(self, batch: Batch, call: Call) -> Completion:
        def check() -> None:
            batch.check()
            self._meter.check()

        return self._send(call, self._pool, check)

    def _send(self, call: Call, pool: Pool, check: Callable[[], None]) -> Completion:
        def attempt(url: str) -> Completion:
            check()
            started = time.monotonic()
            completion = self._connections[url].send(call)
            self._meter.record(completion, time.monotonic() - started)
            return completion

        return pool.run(attempt, call.session)


def _costly_prefix(context: tuple[Part, ...]) -> tuple[Part, ...]:
    """A context up to its last image, which questions under different rubrics still share."""
    ends = (index + 1 for index, part in enumerate(context) if isinstance(part, Picture))
    return context[: max(ends, default=len(context))]
