"""Which demos the orchestrator may see in a round."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from editharness.evolution.settings import Settings


@dataclass(frozen=True)
class Split:
    """Places in the list of demos."""

    training: list[int]
    validation: list[int]


def split_demos(sources: Sequence[int], settings: Settings, round: int) -> Split:
    """`sources` numbers each demo's source. Rotating, every source gets its turn at validation."""
    by_source = settings.split == "rotating sources"
    units = np.asarray(sources) if by_source else np.arange(len(sources))
    order = np.unique(units)
    if settings.split != "first rows":
        np.random.default_rng(settings.seed).shuffle(order)
    held = int(np.clip(np.rint(len(order) * (1 - settings.training_share)), 1, len(order) - 1))
    unseen = np.isin(units, np.roll(order, held * round if by_source else 0)[-held:])
    return Split(np.flatnonzero(~unseen).tolist(), np.flatnonzero(unseen).tolist())
