"""Streaming tasks through a function of batches: in order, several at once, and in bounded memory."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from editharness.data import Task
from editharness.models import Model
from editharness.models.local import LocalModel
from editharness.support.threads import in_order

T = TypeVar("T")
_CANDIDATES_A_BATCH = 8


def in_batches(work: Callable[[Sequence[Task]], list[T]], tasks: Iterable[Task], judge: Model) -> Iterator[T]:
    for results in in_order(work, batches(tasks, candidates_a_batch(judge)), judge.concurrency):
        yield from results


def candidates_a_batch(judge: Model) -> int:
    """A server is kept busy by many tasks in flight; a model in this process, by several in one batch."""
    return _CANDIDATES_A_BATCH if judge.concurrency == 1 or isinstance(judge, LocalModel) else 1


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
