"""Measurements that ship with the product. A tool names one and gives its parameters."""

from editharness.instruments.instrument import Instrument, Learner, Measure, Parameters, Reading
from editharness.instruments.registry import Instruments, instrument_names

__all__ = ["Instrument", "Instruments", "Learner", "Measure", "Parameters", "Reading", "instrument_names"]
