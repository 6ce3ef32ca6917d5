"""An orchestrator that runs on the CPU takes turns in memory with the judge and the instruments' models."""

from collections.abc import Iterator
from contextlib import contextmanager

from editharness.instruments.loaded import unload_instruments
from editharness.judging.models import Models
from editharness.memory import return_freed_memory
from editharness.models.local import LocalModel


@contextmanager
def orchestrators_turn(models: Models) -> Iterator[None]:
    """Together they would take twice the memory. Each is loaded again, in seconds, when it is next needed."""
    judge, orchestrator = models.judge.model, models.orchestrator.model
    if not isinstance(orchestrator, LocalModel) or orchestrator is judge or not orchestrator.is_on_cpu:
        yield
        return
    if isinstance(judge, LocalModel) and judge.is_on_cpu:
        judge.unload()
    unload_instruments()
    return_freed_memory()
    try:
        yield
    finally:
        orchestrator.unload()
        return_freed_memory()
