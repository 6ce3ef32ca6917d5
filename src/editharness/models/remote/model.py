"""The `Model` protocol over a pool of endpoints."""

import logging
import math
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

from editharness.data import Picture
from editharness.editharness_client import group_places
from editharness.errors import BadInput, Failure, Outage
from editharness.models.probes import LEAST_ANSWER_MASS
from editharness.models.protocol import Outcome, Part, Profile, Question, Reply, Request
from editharness.models.remote.abilities import THINKING_TOKENS, masses
from editharness.models.remote.adapter import CUT_OFF, Call, Completion
from editharness.models.remote.batch import Batch
from editharness.models.remote.faults import Rejected
from editharness.models.remote.images import DEFAULT_RESOLUTION, upload
from editharness.models.remote.prompts import blocks, escape, shared_blocks, through_image
from editharness.models.remote.schemas import restore_case
from editharness.models.remote.service import Service
from editharness.models.remote.truncation import Truncation

T = TypeVar("T")
_SAMPLING_TEMPERATURE = 0.7
_SIBLINGS_AT_ONCE = 8
_REQUESTS_PER_TASK = 4
_log = logging.getLogger(__name__)


class RemoteModel:
    """Only Ollama is checked for cutting prompts short, unless `check_truncation` asks it of any server."""

    def __init__(self, service: Service, resolution: int, *, check_truncation: bool = False) -> None:
        self.service = service
        self.name = service.name if resolution == DEFAULT_RESOLUTION else f"{service.name}@{resolution}"
        self._resolution = resolution
        self.usage = self.service.billing.usage
        self._width = self.service.limits.concurrency * len(self.service.urls)
        self._truncation = Truncation(self._resolution)
        self._check_truncation = check_truncation
        self._rejected_schemas: set[type[Reply]] = set()

    @property
    def profile(self) -> Profile:
        """The first use checks which model is served, and may raise `BadInput` or `Outage`."""
        served = self.service.served
        return Profile(
            self.name,
            sees=served.abilities.sees,
            reading="probabilities" if served.abilities.logprobs else "stated",
            binds_schemas=served.abilities.schemas,
            resolution=self._resolution,
            revision=served.revision,
        )

    @property
    def concurrency(self) -> int:
        return max(self._width // _REQUESTS_PER_TASK, 1)

    def ask(self, questions: Sequence[Question]) -> list[Outcome[list[float]]]:
        # Questions under different rubrics still share all their images.
        groups = group_places(
            {index: through_image(each.context, -1) for index, each in enumerate(questions)}
        )
        return self._first_then_siblings(
            groups, lambda batch, index: self._ask(batch, questions[index]), same_images=True
        )

    def generate(self, requests: Sequence[Request[Reply]]) -> list[Outcome[str]]:
        # Waiting for a whole first reply is worth it only where the provider's cache saves money.
        if self.service.hosted:
            # The schema comes before the prompt, so it is part of the cached start.
            starts = ((through_image(request.parts, 0), request.schema) for request in requests)
            groups = group_places(dict(enumerate(starts)))
        else:
            groups = [[index] for index in range(len(requests))]
        shared: dict[int, int] = {}
        for group in groups:
            count = shared_blocks([requests[index].parts for index in group]) if len(group) > 1 else 0
            shared |= dict.fromkeys(group, count)
        return self._first_then_siblings(
            groups,
            lambda batch, index: self._generate(batch, requests[index], shared[index]),
            same_images=False,
        )

    def dollars(self, input_tokens: int, output_tokens: int) -> float:
        """The list price of so many tokens, or 0 when it has none that is known."""
        # Priced by the thousand, since a single huge prompt would have a higher rate.
        price = self.service.billing.price
        reading, writing = Completion(text="", input_tokens=1000), Completion(text="", output_tokens=1000)
        return (input_tokens * price(reading) + output_tokens * price(writing)) / 1000

    def examined_at(self, url: str) -> "RemoteModel":
        """The model at one of its endpoints, asked afresh what it can do."""
        service = self.service.examined_at(url)
        return RemoteModel(service, self._resolution, check_truncation=not self.service.hosted)

    def _first_then_siblings(
        self, groups: list[list[int]], work: Callable[[Batch, int], T], *, same_images: bool
    ) -> list[Outcome[T]]:
        """Requests sent together would each miss the server's prefix cache; a group's first one fills it."""
        batch = Batch()
        outcomes: dict[int, Outcome[T]] = {}

        def answer(index: int) -> None:
            outcomes[index] = batch.outcome(partial(work, batch), index)

        def answer_all(group: list[int]) -> None:
            first, *siblings = group
            answer(first)
            # Images that broke the server once would only break it again.
            if same_images and isinstance(outcomes[first], Outage):
                outcomes.update(dict.fromkeys(siblings, outcomes[first]))
            else:
                batch.each(answer, siblings, _SIBLINGS_AT_ONCE if same_images else self._width)

        batch.each(answer_all, groups, self._width)
        return [outcomes[index] for index in range(len(outcomes))]

    def _ask(self, batch: Batch, question: Question) -> list[float]:
        abilities = self.service.served.abilities
        parts = (*question.context, question.text)
        # Given no temperature, SGLang applies the checkpoint's own before it reports the probabilities.
        call = replace(
            self._call(parts, 1),
            logprobs=True,
            temperature=1 if abilities.temperature else None,
            thinking=abilities.for_questions,
        )
        return self._probabilities(self._complete(batch, parts, call), question.answers)

    def _probabilities(self, completion: Completion, answers: Sequence[str]) -> list[float]:
        found = masses(completion, answers)
        if all(found) or sum(found) >= LEAST_ANSWER_MASS:
            # An answer that is not among the likeliest tokens is unlikely, but not impossible.
            listed = [math.exp(min(logprob, 0)) for _, logprob in completion.logprobs]
            unlisted = min(*listed, 1 - max(listed))
            found = [mass or unlisted for mass in found]
            return [mass / sum(found) for mass in found]
        if completion.problem not in (None, CUT_OFF):
            raise Failure(completion.problem)
        if not completion.logprobs:
            raise Failure(f"{self.name} gave no log-probabilities; run editharness doctor to ask it afresh")
        likeliest = ", ".join(repr(token) for token, _ in completion.logprobs[:3])
        raise Failure(f"no answer token ({'/'.join(answers)}) among the likeliest: {likeliest}")

    def _generate(self, batch: Batch, request: Request[Reply], shared: int) -> str:
        abilities = self.service.served.abilities
        temperature = 0 if request.seed is None else _SAMPLING_TEMPERATURE
        is_bound = abilities.schemas and request.schema not in self._rejected_schemas
        call = replace(
            self._call(request.parts, request.max_tokens + abilities.thinks * THINKING_TOKENS),
            schema=request.schema if is_bound else None,
            temperature=temperature if abilities.temperature else None,
            seed=request.seed % 2**31 if abilities.seed and request.seed is not None else None,
            thinking=abilities.for_replies,
            caching=abilities.caching,
            shared=shared,
        )
        try:
            completion = self._complete(batch, request.parts, call)
        except Rejected as error:
            if not call.schema or not re.search("schema|grammar", str(error), re.I):
                raise
            # Providers cap a schema's size and depth. The prompt describes the reply too.
            _log.warning("%s; going on without that schema.", error)
            self._rejected_schemas.add(call.schema)
            completion = self._complete(batch, request.parts, replace(call, schema=None))
        if completion.problem or not completion.text.strip():
            raise Failure(completion.problem or "the reply was empty")
        return restore_case(completion.text, request.schema) if request.schema else completion.text

    def _call(self, parts: Sequence[Part], max_tokens: int) -> Call:
        source = next((part for part in parts if isinstance(part, Picture)), None)
        if source and not self.service.served.abilities.sees:
            raise BadInput(f"{self.name} does not see images; editharness doctor says how to mend that")
        content = tuple(map(self._encoded, blocks(parts)))
        return Call(content, max_tokens, session=source.digest[:32] if source else None)

    def _encoded(self, part: Part) -> str | bytes:
        if isinstance(part, Picture):
            return upload(part, self._resolution)
        # The providers' own APIs never read text as control tokens.
        return part if self.service.is_providers_own else escape(part)

    def _complete(self, batch: Batch, parts: Sequence[Part], call: Call) -> Completion:
        send = partial(self.service.send, check=batch.check)
        completion = send(call)
        if completion.from_ollama or self._check_truncation:
            self._truncation.check(parts, call, completion, send)
        return completion
