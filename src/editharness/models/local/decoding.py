"""Choosing tokens: within a reply's schema, and with randomness that belongs to its own request."""

from collections.abc import Sequence

import numpy as np
import torch
from llguidance import LLMatcher, LLTokenizer
from transformers import LogitsProcessor

from editharness.errors import BadInput
from editharness.models.protocol import Reply, Request

_TEMPERATURE = 0.7
# A sample leaves out tokens that are less than a twentieth as likely as the best.
_LEAST_LOG_RATIO = -3.0


class Steering(LogitsProcessor):
    """Rewrites each row's logits so that taking the largest does what its request asks."""

    def __init__(
        self, requests: Sequence[Request[Reply]], vocabulary: LLTokenizer, ends: Sequence[int]
    ) -> None:
        self._matchers = [_matcher(r.schema, vocabulary) if r.schema else None for r in requests]
        self._noise = [None if r.seed is None else np.random.default_rng(r.seed) for r in requests]
        self._ends = ends
        self._ended = [False] * len(requests)
        self._started = False

    def __call__(self, input_ids: torch.LongTensor, scores: torch.FloatTensor) -> torch.FloatTensor:
        for row, last in enumerate(input_ids[:, -1].tolist()):
            self._ended[row] |= self._started and last in self._ends
            if self._ended[row]:
                continue
            logits = scores[row]
            if matcher := self._matchers[row]:
                if self._started:
                    matcher.consume_token(last)
                allowed = torch.frombuffer(bytearray(matcher.compute_logit_bias()), dtype=torch.uint8)
                logits.masked_fill_(allowed[: len(logits)].to(logits.device) == 0, -torch.inf)
            if noise := self._noise[row]:
                logits /= _TEMPERATURE
                logits.masked_fill_(logits < logits.max() + _LEAST_LOG_RATIO, -torch.inf)
                logits += torch.from_numpy(noise.gumbel(size=len(logits)).astype(np.float32)).to(
                    logits.device
                )
        self._started = True
        return scores


def _matcher(schema: type[Reply], vocabulary: LLTokenizer) -> LLMatcher:
    grammar = LLMatcher.grammar_from_json_schema(
        schema.model_json_schema(),
        defaults={
            "whitespace_flexible": False,
            "item_separator": ", ",
            "key_separator": ": ",
            "lenient": True,
        },
    )
    matcher = LLMatcher(vocabulary, grammar, log_level=0)
    if matcher.is_error():
        raise BadInput(f"cannot bind replies to the schema {schema.__name__}: {matcher.get_error()}")
    return matcher
