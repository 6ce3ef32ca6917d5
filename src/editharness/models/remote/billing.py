"""What each request costs, and the limit on their sum."""

import logging
import os
from contextlib import suppress
from functools import cached_property

import genai_prices
from genai_prices.data_snapshot import get_snapshot
from pydantic import NonNegativeFloat, TypeAdapter, ValidationError

from editharness.errors import BadInput, explain
from editharness.models.remote.adapter import Completion
from editharness.models.usage import Budget, Usage

_PRICES = "EDITHARNESS_PRICES"
_log = logging.getLogger(__name__)


class Billing:
    """Prices a model as the user says, else by the host that serves it, else by its name."""

    def __init__(self, name: str, url: str, budget: Budget | None) -> None:
        self.usage = Usage()
        self._name = name
        self._provider, _, self._model = name.partition(":")
        self._budget = budget
        self._given = _given_prices().get(name)
        self._known_host = False
        with suppress(LookupError):
            self._provider = get_snapshot().find_provider(None, None, url).id
            self._known_host = True

    @cached_property
    def billed(self) -> bool:
        """Whether someone charges for each request, even at a price that is not known."""
        return any(self._given) if self._given else self._known_host or self._priced

    def check(self) -> None:
        """Raise unless another request may be paid for."""
        if self._budget and self._limited:
            self._budget.check()

    def price(self, completion: Completion) -> float:
        return self._price(completion) if self._priced else 0.0

    def record(self, completion: Completion, seconds: float) -> None:
        dollars = self.price(completion)
        self.usage.add(Usage(1, completion.input_tokens, completion.output_tokens, seconds, dollars))
        if self._budget and self._limited:
            self._budget.charge(dollars)
            if completion.text and not completion.input_tokens:
                raise BadInput(f"--max-cost cannot work: the server of {self._name} counts no tokens")

    @cached_property
    def _limited(self) -> bool:
        if not self._priced:
            how = f"""{_PRICES}='{{"{self._name}": [INPUT, OUTPUT]}}', in dollars a million tokens"""
            if self.billed:
                raise BadInput(f"--max-cost needs the price of {self._name}, which is not known: set {how}")
            _log.warning("--max-cost counts %s as free. If it has a price, set %s.", self._name, how)
        return self.billed

    @cached_property
    def _priced(self) -> bool:
        try:
            self._price(Completion(text=""))
        except LookupError:
            return False
        return True

    def _price(self, completion: Completion) -> float:
        if self._given:
            reading, writing = self._given
            return (completion.input_tokens * reading + completion.output_tokens * writing) / 1e6
        tokens = genai_prices.Usage(
            input_tokens=completion.input_tokens,
            cache_read_tokens=min(completion.cached_tokens, completion.input_tokens),
            cache_write_tokens=completion.written_tokens,
            output_tokens=completion.output_tokens,
        )
        return float(genai_prices.calc_price(tokens, self._model, provider_id=self._provider).total_price)


def _given_prices() -> dict[str, tuple[float, float]]:
    table = TypeAdapter(dict[str, tuple[NonNegativeFloat, NonNegativeFloat]])
    try:
        return table.validate_json(os.environ.get(_PRICES) or "{}")
    except ValidationError as error:
        raise BadInput(f"{_PRICES}: {explain(error)}") from None
