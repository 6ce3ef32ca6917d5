"""How one library did on the demos."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from editharness.evolution.records import Worth
from editharness.judging.gathering import Gathered
from editharness.judging.labels import Labels, Mask
from editharness.judging.score_model import ScoreModel
from editharness.judging.terms import Floats
from editharness.library import Library


@dataclass(frozen=True)
class Assessment:
    library: Library
    """As it would ship."""
    asked: Library
    aliases: dict[str, str]
    """With `asked`, where its findings came from."""
    gathered: dict[int, Gathered]
    model: ScoreModel
    values: Floats
    scores: Floats
    """For each candidate, by weights that never saw its source. NaN when it is unscored."""
    labels: Labels

    @property
    def rows(self) -> Mask:
        """The labels whose candidates were all scored."""
        return self.labels.among(~np.isnan(self.scores))

    def worths(self, demos: Sequence[int], entries: Collection[str] | None = None) -> list[Worth]:
        """Each finding's weight, and its agreement with people on some of the demos."""
        labels = self.labels[self.rows & np.isin(self.labels.demo, demos)]
        return [
            Worth(entry=entry, name=name, weight=term.weight, agreement=labels.agreement(column))
            for ((entry, name), term), column in zip(self.model.terms.items(), self.values.T, strict=True)
            if (entries is None or entry in entries) and not np.isnan(column).all()
        ]
