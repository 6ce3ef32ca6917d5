"""The figures of an epoch, each a mean over what every process saw."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import torch

if TYPE_CHECKING:
    from accelerate import Accelerator

_NAMES = (
    "reward",
    "reward_spread",
    "unscored",
    "unchanged",
    "flat_groups",
    "ratio_error",
    "clipped",
    "kl",
    "gradient_norm",
)
_SHOWN = {
    "reward": "reward {:.3f}",
    "unchanged": "returned its input {:.0%}",
    "unscored": "unscored {:.0%}",
    "flat_groups": "flat groups {:.0%}",
    "held_out/reward": "held-out reward {:.3f}",
    "seconds": "{:.0f} s",
}


class Means:
    def __init__(self, accelerator: "Accelerator") -> None:
        self._accelerator = accelerator
        self._totals = torch.zeros(len(_NAMES), 2)

    def add(self, name: str, values: Sequence[float]) -> None:
        self._totals[_NAMES.index(name)] += torch.tensor([sum(values), len(values)])

    def gathered(self) -> dict[str, float]:
        """Every process must call this together. A figure that none of them saw is left out."""
        totals = self._accelerator.reduce(self._totals.to(self._accelerator.device)).tolist()
        return {name: total / count for name, (total, count) in zip(_NAMES, totals, strict=True) if count}


def summary(figures: Mapping[str, float]) -> str:
    return ", ".join(text.format(figures[name]) for name, text in _SHOWN.items() if name in figures)
