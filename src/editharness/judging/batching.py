"""Streaming tasks through a function of batches: in order, several at once, and in bounded memory."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from editharness.data import Task
from editharness.support.threads import in_order

T = TypeVar("T")
_CANDIDATES_A_BATCH = 8


def in_batches(
    work: Callable[[Sequence[Task]], list[T]], tasks: Iterable[Task], concurrency: int
) -> Iterator[T]:
    """A server is kept busy by many tasks in flight; a model in this process, by several in one batch."""
    grouped = batches(tasks, _CANDIDATES_A_BATCH if concurrency == 1 else 1)
    for results in in_order(work, grouped, concurrency):
        yield from results


def batches(tasks: Iterable[Task], candidates: int) -> Iterator[list[Task]]:
    """Whole tasks, until a batch has so many candidates."""
    batch: list[Task] = []
    held = 0
    for task in tasks:
        batch.append(task)
        if (held := held + len(task.candidates)) >= candidates:
            yield batch
            batch, held = [], 0
    if batch:
        yield batch
