"""Streaming tasks through a function of batches: in order, several at once, and in bounded memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, wait
from functools import partial
from typing import TypeVar

from editharness.data import Task
from editharness.threads import in_background

T = TypeVar("T")
_CANDIDATES_A_BATCH = 8


def in_batches(
    work: Callable[[Sequence[Task]], list[T]], tasks: Iterable[Task], concurrency: int
) -> Iterator[T]:
    """A server is kept busy by many tasks in flight; a model in this process, by several in one batch."""
    if concurrency == 1:
        for batch in batches(tasks, _CANDIDATES_A_BATCH):
            yield from work(batch)
        return
    flying: deque[Future[list[T]]] = deque()
    try:
        for task in tasks:
            flying.append(in_background(partial(work, [task])))
            while flying and (len(flying) >= concurrency or flying[0].done()):
                yield from flying.popleft().result()
        while flying:
            yield from flying.popleft().result()
    except Exception:
        # Let the requests that are being paid for reach the cache.
        wait(flying)
        raise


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
