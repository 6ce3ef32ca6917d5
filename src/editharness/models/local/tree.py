"""Attention over a tree of prompt segments, so that prompts pay once for the start that they share.

Segments are packed into one sequence for the linear layers. In attention, each sees its ancestors and
itself, laid out exactly as in its own plain prompt. An answer therefore does not depend on what else
is in the pass, or on which ancestors were kept from an earlier one: on a CPU, not even in its rounding.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from transformers import AttentionInterface

from editharness.models.local.kernels import attend
from editharness.models.local.vision import Encoded

ATTENTION = "editharness_tree"
# Kernels round by the number of keys, so a segment is batched only with those that pad to the same number.
_KEY_BLOCK = 64


@dataclass(eq=False)
class Segment:
    """A run of tokens that continues `parent`."""

    parent: "Segment | None"
    tokens: tuple[int, ...]
    positions: torch.Tensor
    image: Encoded | None
    shared: bool
    """Other segments may continue it, so its keys and values are kept."""
    states: list[torch.Tensor] = field(default_factory=list)
    """For each layer, the keys and values: 2 × tokens × heads × width."""

    @property
    def path(self) -> list["Segment"]:
        return [*(self.parent.path if self.parent else []), self]

    @property
    def end(self) -> int:
        """The length of the prompt so far."""
        return len(self.tokens) + (self.parent.end if self.parent else 0)


@dataclass(frozen=True)
class _Level:
    """Segments of one depth and a like length, padded into a batch."""

    queries: torch.Tensor
    keys: torch.Tensor
    mask: torch.Tensor
    real: torch.Tensor

    def to(self, device: torch.device) -> "_Level":
        return _Level(*(tensor.to(device) for tensor in vars(self).values()))


class Pass:
    """One forward pass over `segments`, parents first, whose other ancestors have been run before."""

    def __init__(self, segments: Sequence[Segment], like: torch.Tensor) -> None:
        """`like` gives the device and the number type."""
        fresh = set(segments)
        self._earlier = list({a: None for segment in segments for a in segment.path if a not in fresh})
        self.spans: dict[Segment, torch.Tensor] = {}
        """Where each segment's tokens lie: those of this pass first."""
        end = 0
        for segment in (*segments, *self._earlier):
            self.spans[segment] = torch.arange(end, end := end + len(segment.tokens))
        alike = defaultdict(list)
        for segment in segments:
            alike[len(segment.path), -segment.end // _KEY_BLOCK].append(segment)
        self._levels = [self._level(level, like) for level in alike.values()]
        self._kept: dict[Segment, list[torch.Tensor]] = {s: [] for s in segments if s.shared}
        self._starts = {segment: int(self.spans[segment][0]) for segment in self._kept}

    def attend(self, layer: int, query: torch.Tensor, states: torch.Tensor, scale: float) -> torch.Tensor:
        """`query` is tokens × heads × width, and so is the result."""
        for segment, kept in self._kept.items():
            kept.append(states.narrow(1, self._starts[segment], len(segment.tokens)).clone())
        states = torch.cat([states, *(segment.states[layer] for segment in self._earlier)], dim=1)
        result = torch.empty_like(query, memory_format=torch.contiguous_format)
        # The layers of a large model may lie on several devices.
        if self._levels[0].mask.device != query.device:
            self._levels = [level.to(query.device) for level in self._levels]
        for level in self._levels:
            count = len(level.queries)
            keys, values = states.index_select(1, level.keys).unflatten(1, (count, -1)).transpose(2, 3)
            mixed = attend(query[level.queries].transpose(1, 2), keys, values, level.mask, scale)
            mixed = mixed.transpose(1, 2).flatten(0, 1)
            result[level.queries.flatten()[level.real]] = mixed[level.real]
        return result

    def finish(self) -> None:
        """Only now, so that an interrupted pass leaves no segment half run."""
        for segment, kept in self._kept.items():
            segment.states = kept

    def _level(self, segments: list[Segment], like: torch.Tensor) -> _Level:
        seen = [torch.cat([self.spans[ancestor] for ancestor in segment.path]) for segment in segments]
        lengths = torch.tensor([len(segment.tokens) for segment in segments])
        totals = torch.tensor([segment.end for segment in segments])
        queries = torch.nn.utils.rnn.pad_sequence([self.spans[s] for s in segments], batch_first=True)
        keys = torch.nn.utils.rnn.pad_sequence(seen, batch_first=True)
        keys = torch.nn.functional.pad(keys, (0, -keys.shape[1] % _KEY_BLOCK))
        steps = torch.arange(queries.shape[1])
        last_visible = ((totals - lengths)[:, None] + steps).to(like.device)
        hidden = torch.arange(keys.shape[1], device=like.device) > last_visible[:, None, :, None]
        return _Level(
            queries=queries.to(like.device),
            keys=keys.flatten().to(like.device),
            mask=like.new_zeros(hidden.shape).masked_fill_(hidden, -torch.inf),
            real=(steps < lengths[:, None]).flatten().nonzero()[:, 0].to(like.device),
        )


def _attention(
    module: Any, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, mask: None, **given: Any
) -> tuple[torch.Tensor, None]:
    states = torch.stack([key[0].transpose(0, 1), value[0].transpose(0, 1)])
    mixed = given["tree"].attend(module.layer_idx, query[0].transpose(0, 1), states, given["scaling"])
    return mixed[None], None


AttentionInterface.register(ATTENTION, _attention)
