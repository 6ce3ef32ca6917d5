"""What an endpoint can do, found by asking it a few tiny questions."""

import math
from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass, replace
from typing import Any

from editharness.errors import BadInput, Failure, Outage
from editharness.models.probes import QUESTION, SHORT_REPLY, Password, holds_password, snow
from editharness.models.protocol import YES_NO, spellings
from editharness.models.remote.adapter import Call, Completion
from editharness.models.remote.faults import Rejected
from editharness.models.remote.images import upload

# Reasoning counts against a reply's token limit, which was set for the answer alone.
THINKING_TOKENS = 8192

_LONG_REPLY = THINKING_TOKENS + 4096
_LEAST_IMAGE_TOKENS = 16
_LEAST_ANSWER_MASS = 0.05


@dataclass(frozen=True)
class Abilities:
    sees: bool
    logprobs: bool
    schemas: bool
    temperature: bool
    seed: bool
    thinks: bool
    revision: str
    """The server's own name for the model, which often carries a date or a file name."""


def discover(send: Callable[[Call], Completion], options: Set[str], *, hosted: bool) -> Abilities:
    """Send one plain call, then the same call with each feature in turn."""
    call = Call((QUESTION,), SHORT_REPLY)
    try:
        plain = send(call)
    except Outage:
        raise
    except Failure as error:
        raise BadInput(str(error)) from None

    def accepted(**feature: Any) -> Completion | None:
        try:
            return send(replace(call, **feature))
        except Rejected:
            return None

    # A hosted model may decide afresh for each request whether to reason.
    thinks = (hosted or plain.thought) and accepted(max_tokens=_LONG_REPLY) is not None
    call = replace(call, max_tokens=_LONG_REPLY if thinks else SHORT_REPLY)
    shown = accepted(parts=(upload(snow(), 224), QUESTION))
    bound = accepted(schema=Password)
    first = accepted(logprobs=True, max_tokens=1) if "logprobs" in options and not hosted else None
    return Abilities(
        # Some servers drop an image without a word, and only the count of tokens shows it.
        sees=shown is not None
        and (not plain.input_tokens or shown.input_tokens >= plain.input_tokens + _LEAST_IMAGE_TOKENS),
        # A model that opens with its reasoning has log-probabilities, but not of the answer.
        logprobs=first is not None and sum(masses(first, YES_NO)) >= _LEAST_ANSWER_MASS,
        schemas=bound is not None and holds_password(bound.text),
        temperature="temperature" in options and accepted(temperature=0) is not None,
        seed="seed" in options and accepted(seed=1) is not None,
        thinks=thinks,
        revision=plain.model,
    )


def masses(completion: Completion, answers: Sequence[str]) -> list[float]:
    """The probability of each answer as the first token, over all its spellings."""
    return [
        sum(math.exp(min(logprob, 0)) for token, logprob in completion.logprobs if token in tokens)
        for tokens in map(spellings, answers)
    ]
