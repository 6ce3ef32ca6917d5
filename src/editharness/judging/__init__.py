"""The one scoring path: route, gather findings, weigh."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from editharness.judging.judgement import Finding, Judgement, Step, rank

if TYPE_CHECKING:
    from editharness.judging.harness import Harness

__all__ = ["Finding", "Harness", "Judgement", "Step", "rank"]


def __getattr__(name: str) -> Any:
    """Reading judgements that were made earlier needs none of what makes them."""
    if name == "Harness":
        return import_module("editharness.judging.harness").Harness
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
