"""The instrument by which a library weighs a task's outside score."""

from typing import ClassVar

from editharness.data import Edit
from editharness.instruments.instrument import Instrument, Measure, Parameters, Reading

OUTSIDE, SCORE = "outside", "score"


class OutsideParameters(Parameters):
    name: str


class Outside(Instrument[OutsideParameters]):
    summary = "Reads a number that the task carries for each candidate, such as another reward model's."
    # Its scale and its better side are unknown until they are fitted.
    measures: ClassVar = {SCORE: Measure("the number that the task gives", 0, 0.2)}
    parameters = OutsideParameters

    def measure(self, edit: Edit, parameters: OutsideParameters) -> dict[str, Reading]:
        """Nothing: the number is the task's, and no part of the edit, so it must never be cached."""
        return {}
