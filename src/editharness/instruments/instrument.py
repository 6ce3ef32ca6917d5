"""What an instrument is."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import ConfigDict

from editharness.data import Edit
from editharness.models import Cache, Reply


@dataclass(frozen=True)
class Measure:
    """One number that an instrument reports."""

    meaning: str
    """A few words that follow "higher" or "lower": `share of the image that changed`."""
    centre: float
    """A typical value over ordinary edits."""
    spread: float
    """A typical distance from the centre."""
    direction: int = 0
    """1 when more is better whatever the taste, -1 when it is worse, and 0 when only the demos can tell."""


@dataclass(frozen=True)
class Reading:
    """A measure's value for one candidate, and a few words on what was seen."""

    value: float
    evidence: str = ""


class Parameters(Reply):
    """What a tool tells its instrument. It is also the schema that the orchestrator fills in."""

    model_config = ConfigDict(extra="forbid")


P = TypeVar("P", bound=Parameters)


class Instrument(ABC, Generic[P]):
    """A measurement of one candidate. Its readings are cached, so they may depend on nothing else."""

    summary: ClassVar[str]
    """One sentence, which describes its tool."""
    measures: ClassVar[Mapping[str, Measure]]
    parameters: ClassVar[type[Parameters]] = Parameters
    version: ClassVar[int] = 1
    """Raise it when the readings change, to retire the cached ones."""

    def __init__(self, cache: Cache) -> None:
        """Load nothing here. `cache` is for costly steps that several readings share."""
        self.cache = cache

    @abstractmethod
    def measure(self, edit: Edit, parameters: P) -> Mapping[str, Reading]:
        """A reading for each measure that has something to say. Raise `Failure` when it cannot measure."""


class Learner(Instrument[Parameters]):
    """An instrument with one measure: a candidate's embedding along a direction learned from the demos."""

    @abstractmethod
    def embed(self, edit: Edit) -> NDArray[np.float64]: ...

    @abstractmethod
    def learn(self, differences: NDArray[np.float64], weights: NDArray[np.float64]) -> NDArray[np.float64]:
        """The direction, from a row for each pair: the preferred embedding minus the rejected one."""

    def measure(self, edit: Edit, parameters: Parameters) -> Mapping[str, Reading]:
        """Nothing: a learner reads only along its tool's vector."""
        return {}
