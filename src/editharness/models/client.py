"""A model as the rest of the product calls it: through the cache, with its replies checked."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, TypeVar

from pydantic import ValidationError

from editharness.errors import EditHarnessError, Failure, explain
from editharness.models.cache import Cache
from editharness.models.folder import FolderModel
from editharness.models.protocol import Model, Outcome, Question, Reply, Request

T = TypeVar("T")
R = TypeVar("R", bound=Reply)


class Client:
    """Pays for each distinct request once. Failures are returned and not kept; other errors are raised."""

    def __init__(self, model: Model, cache: Cache) -> None:
        self.model = model
        self._cache = cache

    def ask(self, questions: Sequence[Question]) -> list[list[float] | Failure]:
        keys = [Cache.key(self.model.profile, question) for question in questions]
        return self._through_cache(keys, questions, self.model.ask)

    def generate(self, requests: Sequence[Request[R]]) -> list[R | Failure]:
        """Each reply as an instance of its request's schema."""
        return [
            text if isinstance(text, Failure) else _parse(request, text)
            for request, text in zip(requests, self.write(requests), strict=True)
        ]

    def write(self, requests: Sequence[Request[Reply]]) -> list[str | Failure]:
        """Each reply as text."""
        keys = [
            Cache.key(self.model.profile, r.parts, r.schema and _json_schema(r.schema), r.max_tokens, r.seed)
            for r in requests
        ]
        return self._through_cache(keys, requests, self._generate_readable)

    def _generate_readable(self, requests: Sequence[Request[Reply]]) -> list[Outcome[str]]:
        outcomes = list(self.model.generate(requests))
        for index, (request, text) in enumerate(zip(requests, outcomes, strict=True)):
            if request.schema and isinstance(text, str):
                try:
                    _parse(request, text)
                except ValidationError as error:
                    outcomes[index] = Failure(f"unreadable reply ({explain(error)}): {text[:120]!r}")
        return outcomes

    def _through_cache(
        self, keys: list[bytes], items: Sequence[T], call: Callable[[Sequence[T]], Sequence[Any]]
    ) -> list[Any]:
        if isinstance(self.model, FolderModel):
            # Its files are the only record, so that an answer can be corrected and the folder handed on.
            return _unless_fatal(list(call(items)))
        found = {key: self._cache.get(key) for key in keys}
        if missing := {key: item for key, item in zip(keys, items, strict=True) if found[key] is None}:
            for key, outcome in zip(missing, call(list(missing.values())), strict=True):
                found[key] = outcome
                if not isinstance(outcome, EditHarnessError):
                    self._cache.put(key, outcome)
        # Only now, when all that was paid for is stored.
        return _unless_fatal([found[key] for key in keys])


def _unless_fatal(outcomes: list[T]) -> list[T]:
    for outcome in outcomes:
        if isinstance(outcome, EditHarnessError) and not isinstance(outcome, Failure):
            raise outcome
    return outcomes


@lru_cache(maxsize=256)
def _json_schema(schema: type[Reply]) -> dict[str, Any]:
    return schema.model_json_schema()


def _parse(request: Request[R], text: str) -> R:
    assert request.schema
    # A model that no schema binds tends to wrap its JSON in a fence or a sentence.
    return request.schema.model_validate_json(text[max(text.find("{"), 0) : text.rfind("}") + 1] or text)
