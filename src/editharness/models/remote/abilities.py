"""What an endpoint can do, found by asking it a few tiny questions."""

import math
from collections.abc import Callable, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from editharness.errors import BadInput
from editharness.models.probes import LEAST_ANSWER_MASS, QUESTION, SHORT_REPLY, Password, holds_password, snow
from editharness.models.protocol import YES_NO, Thinking, spellings
from editharness.models.remote.adapter import Caching, Call, Completion, Switch
from editharness.models.remote.faults import Rejected
from editharness.models.remote.images import upload

Send: TypeAlias = Callable[[Call], Completion]

# Reasoning counts against a reply's token limit, which was set for the answer alone.
THINKING_TOKENS = 8192

_LONG_REPLY = THINKING_TOKENS + 4096
_LEAST_IMAGE_TOKENS = 16
# vLLM, SGLang and llama-server pass the first to the chat template. Ollama knows only the second.
_WAYS_TO_STOP_THINKING: tuple[Switch, ...] = ("off in the template", "off")
_WAYS_TO_CACHE: tuple[Caching, ...] = ("breakpoints", "cache key")


@dataclass(frozen=True)
class Abilities:
    sees: bool
    logprobs: bool
    schemas: bool
    temperature: bool
    seed: bool
    thinks: bool
    """Whether a written reply needs room for reasoning."""
    for_questions: Switch | None
    """What makes the first token the answer."""
    for_replies: Switch | None
    """What gives the thinking that the user chose."""
    caching: Caching | None


def discover(send: Send, options: Set[str], *, hosted: bool, thinking: Thinking | None) -> Abilities:
    """Send one plain call, then the same call with each feature in turn."""
    call, plain = plain_call(send, QUESTION, hosted=hosted)

    def accepted(**feature: Any) -> Completion | None:
        try:
            return send(replace(call, **feature))
        except Rejected:
            return None

    if thinking:
        call = replace(call, thinking=_switch_for(thinking, send, call, hosted=hosted))
    temperature = "temperature" in options and accepted(temperature=0) is not None

    logprobs, for_questions = False, None
    may_have_logprobs = "logprobs" in options and not hosted
    for switch in (None, *_WAYS_TO_STOP_THINKING) if may_have_logprobs else ():
        first = accepted(logprobs=True, max_tokens=1, temperature=1 if temperature else None, thinking=switch)
        # A model that opens with its reasoning has log-probabilities, but not of the answer.
        if first and sum(masses(first, YES_NO)) >= LEAST_ANSWER_MASS:
            logprobs, for_questions = True, switch
            break
        may_be_reasoning = switch or plain.thought or (first and first.logprobs)
        if not may_be_reasoning:
            break

    # A hosted model may decide afresh for each request whether to reason.
    may_think = thinking != "off" and bool(hosted or thinking or plain.thought or for_questions)
    if may_think and not hosted and accepted(max_tokens=_LONG_REPLY):
        call = replace(call, max_tokens=_LONG_REPLY)
    shown = accepted(parts=(upload(snow(), 224), QUESTION))
    # Some servers drop an image without a word, and only the count of tokens shows it.
    least_tokens = plain.input_tokens + _LEAST_IMAGE_TOKENS if plain.input_tokens else 0
    bound = accepted(schema=Password)
    ways = [way for way in _WAYS_TO_CACHE if hosted and way in options]
    return Abilities(
        sees=shown is not None and shown.input_tokens >= least_tokens,
        logprobs=logprobs,
        schemas=bound is not None and holds_password(bound.text),
        temperature=temperature,
        seed="seed" in options and accepted(seed=1) is not None,
        thinks=thinking != "off" and call.max_tokens == _LONG_REPLY,
        for_questions=for_questions,
        for_replies=call.thinking,
        caching=next((way for way in ways if accepted(caching=way, shared=1, session="probe")), None),
    )


def plain_call(send: Send, text: str, *, hosted: bool) -> tuple[Call, Completion]:
    """The plainest call that is answered. GPT-5 may refuse a small token limit, and others a large one."""
    short, long = Call((text,), SHORT_REPLY), Call((text,), _LONG_REPLY)
    first, second = (long, short) if hosted else (short, long)
    with suppress(Rejected):
        return first, send(first)
    return second, send(second)


def masses(completion: Completion, answers: Sequence[str]) -> list[float]:
    """The probability of each answer as the first token, over all its spellings."""
    return [
        sum(math.exp(min(logprob, 0)) for token, logprob in completion.logprobs if token in tokens)
        for tokens in map(spellings, answers)
    ]


def _switch_for(thinking: Thinking, send: Send, call: Call, *, hosted: bool) -> Switch:
    cause = "the model goes on thinking"
    for switch in _WAYS_TO_STOP_THINKING if thinking == "off" and not hosted else (thinking,):
        try:
            if not send(replace(call, thinking=switch)).thought or thinking != "off":
                return switch
        except Rejected as error:
            cause = str(error)
    raise BadInput(f"cannot set thinking to {thinking}: {cause}")
