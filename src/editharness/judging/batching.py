"""Streaming tasks through a function of batches: in order, several at once, and in bounded memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from editharness.data import Task

T = TypeVar("T")
_CANDIDATES_A_BATCH = 8


def in_batches(
    work: Callable[[Sequence[Task]], list[T]], tasks: Iterable[Task], concurrency: int
) -> Iterator[T]:
    """A server is kept busy by many tasks in flight; a model in this process, by several in one batch."""
    if concurrency == 1:
        for batch in _batches(tasks):
            yield from work(batch)
        return
    pool = ThreadPoolExecutor(concurrency, thread_name_prefix="editharness")
    flying: deque[Future[list[T]]] = deque()
    try:
        for task in tasks:
            flying.append(pool.submit(work, [task]))
            while flying and (len(flying) >= 2 * concurrency or flying[0].done()):
                yield from flying.popleft().result()
        while flying:
            yield from flying.popleft().result()
    except Exception:
        # Let the requests that are being paid for reach the cache.
        pool.shutdown(cancel_futures=True)
        raise
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _batches(tasks: Iterable[Task]) -> Iterator[list[Task]]:
    batch: list[Task] = []
    for task in tasks:
        batch.append(task)
        if sum(len(each.candidates) for each in batch) >= _CANDIDATES_A_BATCH:
            yield batch
            batch = []
    if batch:
        yield batch
