"""Instruments by name, ours and other packages' alike, and their readings through the cache."""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

import numpy as np
from pydantic import ValidationError

from editharness.data import Edit
from editharness.errors import BadInput, Failure, explain
from editharness.instruments.instrument import Instrument, Learner, Parameters, Reading
from editharness.instruments.outside import OUTSIDE
from editharness.models import Cache

ENTRY_POINT_GROUP = "editharness.instruments"
_BUILT_IN = (
    "change",
    "colour",
    "sharpness",
    "structure",
    "phrases",
    "expected",
    "resemblance",
    "objects",
    "text",
    OUTSIDE,
)


@cache
def _entry_points() -> dict[str, EntryPoint]:
    ours = [EntryPoint(name, f"{__package__}.{name}:{name.title()}", ENTRY_POINT_GROUP) for name in _BUILT_IN]
    return {point.name: point for point in [*entry_points(group=ENTRY_POINT_GROUP), *ours]}


def instrument_names() -> list[str]:
    """Those that measure images."""
    return sorted(_entry_points().keys() - {OUTSIDE})


class Instruments:
    """The instruments of one harness, each made when first named."""

    def __init__(self, cache: Cache) -> None:
        self.cache = cache
        self._made: dict[str, Instrument[Any]] = {}

    def __getitem__(self, name: str) -> Instrument[Any]:
        if name not in self._made:
            if name not in _entry_points():
                raise BadInput(f"no instrument is named {name!r}; installed: {', '.join(instrument_names())}")
            self._made.setdefault(name, _entry_points()[name].load()(self.cache))
        return self._made[name]

    def check(self, name: str, parameters: Mapping[str, Any]) -> Parameters:
        try:
            return self[name].parameters.model_validate(parameters)
        except ValidationError as error:
            raise BadInput(f"wrong parameters for the instrument {name}: {explain(error)}") from error

    def read(
        self, name: str, parameters: Mapping[str, Any], edit: Edit, vector: Sequence[float] | None = None
    ) -> dict[str, Reading]:
        instrument = self[name]
        if isinstance(instrument, Learner) and vector is not None:
            embedding = instrument.embed(edit)
            if len(vector) != len(embedding):
                raise BadInput(f"the instrument {name} needs a vector of {len(embedding)} numbers")
            return {
                measure: Reading(float(embedding @ np.asarray(vector))) for measure in instrument.measures
            }
        return read_cached(instrument, self.check(name, parameters), edit)


def read_cached(instrument: Instrument[Any], parameters: Parameters, edit: Edit) -> dict[str, Reading]:
    """An instrument's readings, checked, and measured only once."""
    kind = type(instrument)

    def measure() -> dict[str, list[Any]]:
        readings = instrument.measure(edit, parameters)
        for name, reading in readings.items():
            if name not in kind.measures or not math.isfinite(reading.value):
                raise Failure(f"the instrument {kind.__name__} gave {name} = {reading.value}")
        return {name: [float(reading.value), reading.evidence] for name, reading in readings.items()}

    key = Cache.key(kind.__module__, kind.__name__, kind.version, parameters.model_dump(mode="json"), edit)
    return {name: Reading(*stored) for name, stored in instrument.cache.remember(key, measure).items()}
