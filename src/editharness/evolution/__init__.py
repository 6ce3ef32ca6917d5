"""From demos to a library: score, analyse, propose, gate, prune."""

from editharness.evolution.loop import evolve
from editharness.evolution.records import Disagreement, EntryChange, Result, Round, Trial
from editharness.evolution.run import Run
from editharness.evolution.settings import PRESETS, Settings

__all__ = ["PRESETS", "Disagreement", "EntryChange", "Result", "Round", "Run", "Settings", "Trial", "evolve"]
