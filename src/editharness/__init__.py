"""Evolve a readable judge of image edits from about 100 human preferences."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from editharness.data import Demo, Task, read_demos, read_tasks
    from editharness.errors import BadInput, EditHarnessError
    from editharness.evolution import Run, Settings, evolve
    from editharness.judging import Finding, Harness, Judgement
    from editharness.library import Library, read_library
    from editharness.models import open_model

__all__ = [
    "BadInput",
    "Demo",
    "EditHarnessError",
    "Finding",
    "Harness",
    "Judgement",
    "Library",
    "Run",
    "Settings",
    "Task",
    "evolve",
    "open_model",
    "read_demos",
    "read_library",
    "read_tasks",
]

_LAYERS = ("errors", "data", "models", "library", "judging", "evaluation", "evolution")


def __getattr__(name: str) -> Any:
    """Import on first use, lowest layer first, so that the command line starts at once."""
    if name in __all__:
        for layer in _LAYERS:
            module = import_module(f"editharness.{layer}")
            if hasattr(module, name):
                return getattr(module, name)
    raise AttributeError(f"module 'editharness' has no attribute {name!r}")
