"""Resemblance to the preferred examples, by SigLIP 2."""

from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from editharness.data import Edit
from editharness.instruments.embeddings import embed_change
from editharness.instruments.instrument import Learner, Measure


class Resemblance(Learner):
    summary = (
        "Measures how much the edit looks like those that people preferred, rather than those they rejected."
    )
    measures: ClassVar = {
        "resemblance": Measure("resemblance to the preferred examples", 0, 0.05, direction=1)
    }

    def embed(self, edit: Edit) -> NDArray[np.float64]:
        return embed_change(edit, self.cache)

    def learn(self, differences: NDArray[np.float64], weights: NDArray[np.float64]) -> NDArray[np.float64]:
        """The mean direction, one vote a pair. With a hundred pairs, a fitted one generalises worse."""
        direction = weights @ _unit(differences)
        return _unit(direction)


def _unit(vectors: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-12))
