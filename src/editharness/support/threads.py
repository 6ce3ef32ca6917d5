"""Work on daemon threads. An executor's would hold up Ctrl-C for as long as a server stays silent."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from functools import partial
from queue import SimpleQueue
from typing import TypeVar

T = TypeVar("T")
U = TypeVar("U")

_MOST_CORES = 8
CORES = threading.Semaphore(min(os.cpu_count() or 1, _MOST_CORES))
"""Held while an image is worked on. Every task in flight has a thread, and a large image in each of them
would take gigabytes for no gain."""

# The inboxes of threads that wait for more work. OpenCV keeps a kilobyte of every thread that ever called it.
_resting: list[SimpleQueue[Callable[[], None]]] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_resting.clear)


def in_background(work: Callable[[], T], *, reuse: bool = True) -> Future[T]:
    """Start `work` at once. Without `reuse`, its thread is a new one that ends with it."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    if reuse:
        _free_inbox().put(run)
    else:
        threading.Thread(target=run, daemon=True).start()
    return future


def in_order(work: Callable[[T], U], items: Iterable[T], width: int) -> Iterator[U]:
    """As `map`, with `width` items in flight. No more than that are ever held."""
    if width == 1:
        yield from map(work, items)
        return
    flying: deque[Future[U]] = deque()
    try:
        for item in items:
            flying.append(in_background(partial(work, item)))
            while flying and (len(flying) >= width or flying[0].done()):
                yield flying.popleft().result()
        while flying:
            yield flying.popleft().result()
    except Exception:
        # Let the work that is being paid for reach the cache.
        wait(flying)
        raise


def _free_inbox() -> SimpleQueue[Callable[[], None]]:
    def serve() -> None:
        while True:
            inbox.get()()
            _resting.append(inbox)

    try:
        return _resting.pop()
    except IndexError:
        inbox: SimpleQueue[Callable[[], None]] = SimpleQueue()
        threading.Thread(target=serve, daemon=True).start()
        return inbox
